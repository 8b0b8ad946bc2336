import type { DataSource, EntityMetadata, EntitySchema } from 'typeorm';
import { tableTag, type Tag } from '../change-log/index.js';
import { digest, type Migration } from '../common/index.js';
import { atStart, type Database, type Sql } from '../database/index.js';
import { mentioned, sourcesOf } from './statements.js';

export interface Schema {
  /** For each table and view, in lower case: all that a write to it can change, itself included. */
  reach: Map<string, Set<string>>;
  migrations: string[];
}

/** Asks the database, since migrations can add cascades and triggers that no entity declares. */
export async function readSchema({ control, dialect, migrations }: Database): Promise<Schema> {
  const { catalogue } = dialect;
  const rowsOf = (query: Sql) =>
    atStart(() => control.read<{ name: string; text?: string | null }>(query));
  const tables = (await rowsOf(catalogue.tables)).map(({ name }) => name.toLowerCase());
  const reach = new Map(tables.map((table) => [table, new Set([table])]));

  for (const kind of ['cascades', 'triggers', 'views'] as const) {
    for (const { name, text } of await rowsOf(catalogue[kind])) {
      // A body that is hidden from this user, or that calls a procedure, may touch any table.
      for (const other of !text || /\bcall\b/i.test(text) ? tables : mentioned(text, tables)) {
        reach.get(name.toLowerCase())?.add(other);
        if (kind === 'views') reach.get(other)?.add(name.toLowerCase());
      }
    }
  }
  // A set's iterator also visits what is added meanwhile.
  for (const reached of reach.values()) {
    for (const table of reached) for (const next of reach.get(table) ?? []) reached.add(next);
  }
  return { reach, migrations };
}

export type Entity = (abstract new (...args: never[]) => unknown) | EntitySchema;

export const REGISTRATION = Symbol('registration');

export interface Registration {
  entities: Entity[];
  /** Run at start, by one instance at a time. */
  migrations?: Migration[];
  /** For entities that `Committer` writes too: tags of which each such write names one. */
  writerTags?: Tag[];
}

export interface Dependency {
  tables: string[];
  tags: Tag[];
}

/** The registered entities: what a read of each depends on, and what a statement changes. */
export class Registry {
  /** Changes with the schema, so that two releases never share a value of different shapes. */
  shape = '';
  /** The prototypes that every instance knows, by a name that they all agree on. */
  readonly prototypes = new Map<string, object>();
  readonly names = new Map<object, string>();

  private readonly dependencies = new Map<Entity, Dependency>();
  /** Only tables whose writes reach a registered one. */
  private readonly tagsByTable = new Map<string, Tag[]>();
  private readonly contended = new Set<Tag>();

  constructor(
    private readonly registrations: Registration[],
    private readonly schema: Schema,
  ) {}

  /** Call it once TypeORM has built its metadata. */
  learn(source: DataSource): void {
    const all = this.registrations.flatMap(({ entities, writerTags = [] }) =>
      entities.map((entity) => ({
        entity,
        writerTags,
        tables: tablesOf(source.getMetadata(entity)),
      })),
    );
    for (const { entity, tables, writerTags } of all) {
      if (writerTags.length > 0) for (const table of tables) this.contended.add(tableTag(table));
      const writers = all.filter((other) =>
        other.tables.some((from) => this.reaches(from, tables)),
      );
      const tags = [...tables.map(tableTag), ...writers.flatMap((other) => other.writerTags)];
      this.dependencies.set(entity, { tables, tags });
    }
    const registered = new Set(all.flatMap(({ tables }) => tables));
    for (const table of [...this.schema.reach.keys(), ...registered]) {
      const reached = [...registered].filter((other) => this.reaches(table, [other]));
      if (reached.length > 0) this.tagsByTable.set(table, reached.map(tableTag));
    }
    for (const metadata of source.entityMetadatas) this.learnClasses(metadata);
    const shapes = source.entityMetadatas.map(shapeOf).sort();
    this.shape = digest(JSON.stringify([this.schema.migrations, shapes]));
  }

  dependencyOf(entity: Entity): Dependency {
    const dependency = this.dependencies.get(entity);
    if (dependency) return dependency;
    const name = typeof entity === 'function' ? entity.name : entity.options.name;
    throw new Error(
      `${name} is not registered, so its writes would leave the cache stale. Import EntitiesModule.forFeature([${name}]).`,
    );
  }

  /** What the statement invalidates if it is a write. */
  tagsOf(statement: string): Tag[] {
    const tables = mentioned(statement, this.tagsByTable.keys());
    return tables.flatMap((table) => this.tagsByTable.get(table) ?? []);
  }

  /** Whether the service's own writes may have to wait for rows of these tables. */
  isContended(tags: Tag[]): boolean {
    return tags.some((tag) => this.contended.has(tag));
  }

  tablesReadBy(statement: string): string[] {
    return sourcesOf(statement).filter((name) => this.schema.reach.has(name));
  }

  private reaches(from: string, tables: string[]): boolean {
    return tables.some((table) => table === from || this.schema.reach.get(from)?.has(table));
  }

  private learnClasses({ tableName, name, target, allEmbeddeds }: EntityMetadata): void {
    for (const { type, propertyPath } of [{ type: target, propertyPath: '' }, ...allEmbeddeds]) {
      if (typeof type !== 'function') continue;
      const label = `${tableName}/${name}/${propertyPath}`;
      this.prototypes.set(label, type.prototype as object);
      this.names.set(type.prototype as object, label);
    }
  }
}

/** An entity's links to others are rows of tables that have no entity of their own. */
function tablesOf(metadata: EntityMetadata): string[] {
  const junctions = metadata.manyToManyRelations.map((link) => link.junctionEntityMetadata);
  const closure = metadata.closureJunctionTable as EntityMetadata | undefined;
  return [metadata, closure, ...junctions].flatMap((each) => each?.tableName.toLowerCase() ?? []);
}

function shapeOf({ tableName, columns, relations }: EntityMetadata): string {
  return JSON.stringify([
    tableName,
    columns.map((it) => [it.propertyPath, it.databaseName, String(it.type), it.isSelect]),
    relations.map((it) => [it.propertyPath, it.isEager]),
  ]);
}
