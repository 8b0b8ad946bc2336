import type { Tag } from '../change-log/index.js';
import { digest } from '../common/index.js';
import {
  CATALOGUES,
  triggerVisibility,
  type Catalogue,
  type Database,
  type Reader,
} from '../database/index.js';
import { mentioned } from './sql/index.js';

export interface Column {
  name: string;
  type: string;
  isFilled: boolean;
  isDerived: boolean;
  isCounter: boolean;
  /** It leads an index or is a foreign key, so rows are likely to be looked up by it. */
  isIndexed?: boolean;
  /** A change to it cascades. */
  isReferenced?: boolean;
}

/** Or a view. All names are in lower case. */
export class Table {
  /** Whether its writes are logged, so that what is read from it can be cached. */
  isTracked = false;
  /** For a table that is also written without TypeORM: each such write names one of these. */
  writerTags: Tag[] = [];
  readonly columns = new Map<string, Column>();
  primaryKey: Column[] = [];
  readonly uniqueKeys: Column[][] = [];
  /** What a delete from it may change. */
  readonly children = new Set<Table>();
  /** What any write to it may change, in rows that the statement does not name. */
  readonly triggered = new Set<Table>();
  /** The views that show it. */
  readonly views = new Set<Table>();
  /** A view's SQL. */
  definition?: string;

  constructor(
    readonly name: string,
    readonly isSound: boolean,
  ) {}
}

/** The tables as the database has them: migrations add what no entity declares. */
export class Schema {
  readonly tables = new Map<string, Table>();
  /** Stored functions, which may write to any table. */
  readonly functions: string[];
  readonly digest: string;
  /** Matches, among others, every write that may change a tracked table. */
  suspects = /^/;

  constructor(
    catalogue: Catalogue,
    /** The name by which SQL may qualify these tables. */
    readonly database: string,
  ) {
    const rows = Object.values(catalogue).flat() as object[];
    this.digest = digest(
      rows
        .map((row) => Object.values(row).join())
        .sort()
        .join(),
    );
    this.functions = catalogue.functions.map(({ name }) => name.toLowerCase());
    for (const { owner, isSound } of catalogue.tables) {
      const name = owner.toLowerCase();
      // MySQL can have two tables whose names differ only in case.
      this.tables.set(name, new Table(name, !!isSound && !this.tables.has(name)));
    }
    this.addColumns(catalogue);
    this.addReach(catalogue);
  }

  get tracked(): Table[] {
    return [...this.tables.values()].filter((table) => table.isTracked);
  }

  /** `name` may be `database.table`. */
  find(name: string): Table | undefined {
    const prefix = `${this.database.toLowerCase()}.`;
    return this.tables.get(name.toLowerCase().slice(name.startsWith(prefix) ? prefix.length : 0));
  }

  mentionedIn(text: string): Table[] {
    return mentioned(text, this.tables.keys()).flatMap((name) => this.find(name) ?? []);
  }

  /** Takes the names of tables, each with its `writerTags`. A view brings its tables. */
  track(names: Map<string, Tag[]>): this {
    const all = [...this.tables.values()];
    for (const [name, writerTags] of names) {
      const table = this.find(name);
      if (!table) continue;
      const shown = (view: Table) => this.mentionedIn(view.definition ?? '');
      for (const each of closureOf([table], shown)) each.isTracked = each.isSound;
      if (writerTags.length > 0) for (const each of reachOf([table])) each.writerTags = writerTags;
    }
    const reaching = closureOf(this.tracked, (table) =>
      all.filter(({ children, triggered }) => children.has(table) || triggered.has(table)),
    );
    const words = [...reaching.map(({ name }) => name), ...this.functions].map(
      (name) => /\w+/.exec(name)?.[0] ?? '',
    );
    // mysql2 puts a parameter's name in the place of ??.
    this.suspects = new RegExp(
      ['\\?\\?', ...words.map((it) => it && `\\b${it}\\b`)].join('|'),
      'i',
    );
    return this;
  }

  private addColumns({ columns, indexes, foreignKeys }: Catalogue): void {
    const columnOf = (owner: string, name: string | null) =>
      this.find(owner)?.columns.get(String(name).toLowerCase());
    for (const { owner, name, type, isFilled, isDerived, isCounter } of columns) {
      const column = {
        name: name.toLowerCase(),
        type,
        isFilled: !!isFilled,
        isDerived: !!isDerived,
        isCounter: !!isCounter,
      };
      this.find(owner)?.columns.set(column.name, column);
    }
    const keys = new Map<string, Catalogue['indexes'][number] & { key: (Column | undefined)[] }>();
    for (const part of indexes) {
      const id = JSON.stringify([part.owner, part.label]);
      keys.set(id, {
        ...part,
        key: [...(keys.get(id)?.key ?? []), columnOf(part.owner, part.name)],
      });
    }
    for (const { owner, label, isUnique, key } of keys.values()) {
      const table = this.find(owner);
      if (key[0]) key[0].isIndexed = true;
      if (!table || !isUnique || !key.every((column) => column !== undefined)) continue;
      table.uniqueKeys.push(key);
      if (label === 'PRIMARY') table.primaryKey = key;
    }
    for (const { owner, name, parent, referenced, cascades } of foreignKeys) {
      const [own, other] = [columnOf(owner, name), columnOf(parent, referenced)];
      if (own) own.isIndexed = true;
      if (other && cascades) other.isReferenced = true;
    }
  }

  private addReach({ foreignKeys, triggers, views }: Catalogue): void {
    for (const { owner, parent, cascades } of foreignKeys) {
      const child = this.find(owner);
      if (child && cascades) this.find(parent)?.children.add(child);
    }
    for (const { owner, body } of [...triggers, ...views]) {
      // What is hidden, or calls stored code, may touch any table.
      const isOpaque = !body || mentioned(body, ['call', ...this.functions]).length > 0;
      const table = this.find(owner);
      for (const other of isOpaque ? this.tables.values() : this.mentionedIn(`${owner} ${body}`)) {
        table?.triggered.add(other);
      }
    }
    for (const { owner, body } of views) {
      const view = this.find(owner);
      if (!view) continue;
      view.definition = body ?? '';
      for (const table of view.triggered) table.views.add(view);
    }
  }
}

export function closureOf(
  start: Iterable<Table>,
  next: (table: Table) => Iterable<Table>,
): Table[] {
  const all = new Set(start);
  // A set's iterator also visits what is added meanwhile.
  for (const table of all) for (const other of next(table)) all.add(other);
  return [...all];
}

/** All that any write to these tables may change, themselves included. */
export const reachOf = (tables: Iterable<Table>) =>
  closureOf(tables, ({ children, triggered }) => [...children, ...triggered]);

export async function readSchema({ control, location }: Database) {
  const read: Reader = (statement) => control.read(statement);
  const parts = Object.entries(CATALOGUES[location.engine]);
  const catalogue = {} as Catalogue;
  for (const [part, query] of parts) catalogue[part as keyof Catalogue] = await read<never>(query);
  if (location.engine === 'sqlite') return { schema: new Schema(catalogue, 'main'), hidden: [] };

  const seesTriggersOf = await triggerVisibility(read);
  const hidden = catalogue.tables.map(({ owner }) => owner).filter((it) => !seesTriggersOf(it));
  catalogue.triggers.push(...hidden.map((owner) => ({ owner, body: null })));
  return { schema: new Schema(catalogue, location.database), hidden };
}
