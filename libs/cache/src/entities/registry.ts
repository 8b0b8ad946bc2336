import { Injectable, Logger } from '@nestjs/common';
import type { DataSource, EntityMetadata, EntitySchema } from 'typeorm';
import { Follower, PendingChanges, type Tag } from '../change-log/index.js';
import { Batcher, Chores, CoreOptions, digest } from '../common/index.js';
import { atStart, Database, Sql } from '../database/index.js';
import { reachOf, readSchema, type Schema } from './schema.js';
import { SCHEMA } from './tags.js';
import { allTagsOf } from './write-tags.js';

export type Entity = (abstract new (...args: never[]) => unknown) | EntitySchema;

export interface Registration {
  entities: Entity[];
  /** For entities that `Committer` writes too: tags of which each such write names one. */
  writerTags?: Tag[];
}

/** The registered entities, and the schema that they are in. All instances keep to the latest. */
@Injectable()
export class Registry {
  schema!: Schema;
  /** Changes with the schema, so that two releases never share a value of different shapes. */
  shape = '';
  /** The prototypes that every instance knows, by a name that they all agree on. */
  readonly prototypes = new Map<string, object>();
  readonly names = new Map<object, string>();

  private readonly tables = new Map<Entity | string, string[]>();
  private readonly writerTags = new Map<string, Tag[]>();
  private entityShapes: string[] = [];
  /** The shape at the start, which is the one that this process's code was written for. */
  private release?: string;
  private migrationTables: string[] = [];
  /** How often the schema has been in doubt, and how many of those doubts a read has followed. */
  private doubts = 1;
  private followed = 0;
  /** Whether a write may have passed unnoted, by a trigger or cascade that was not yet known. */
  private mayHaveMissed = false;
  private readonly reads = new Batcher<never, undefined>(() => this.read());

  constructor(
    private readonly options: CoreOptions,
    private readonly database: Database,
    private readonly follower: Follower,
    private readonly pending: PendingChanges,
    private readonly chores: Chores,
  ) {}

  get isCurrent(): boolean {
    return this.followed === this.doubts;
  }

  async learn(source: DataSource, registrations: Registration[]): Promise<void> {
    for (const { entities, writerTags = [] } of registrations) {
      for (const entity of entities) {
        const metadata = source.getMetadata(entity);
        const tables = tablesOf(metadata);
        this.tables.set(metadata.target as Entity | string, tables);
        for (const table of tables) {
          this.writerTags.set(table, [...writerTags, ...(this.writerTags.get(table) ?? [])]);
        }
      }
    }
    for (const metadata of source.entityMetadatas) this.learnClasses(metadata);
    this.entityShapes = source.entityMetadatas.map(shapeOf).sort();
    this.migrationTables = [
      source.options.migrationsTableName ?? 'migrations',
      ...this.options.migrationTables,
    ];

    await atStart(() => this.follower.poll());
    this.follower.on('reset', () => this.doubts++);
    this.follower.on('applied', ({ tags }) => (this.doubts += Number(tags.includes(SCHEMA))));
    if (registrations.some(({ writerTags }) => !writerTags)) {
      // A start often follows a migration, of which running instances know nothing.
      await atStart(() => this.pending.log(new Set([SCHEMA])));
      await atStart(() => this.follower.poll());
      this.chores.every(this.database.leaseMs / 4, 'pending changes', () => this.sweep());
    }
    await atStart(() => this.refresh());
  }

  /** Reads the schema again if the log has put it in doubt. */
  async refresh(): Promise<void> {
    while (!this.isCurrent) await this.reads.ask();
  }

  /** If not, the statement surely has nothing to do with the cache. */
  mayConcern(statement: string): boolean {
    return !this.isCurrent || this.schema.suspects.test(statement);
  }

  /** Undefined unless the entity is registered. */
  tablesOf(entity: Entity): string[] | undefined {
    // An EntitySchema goes by its class, or else by its name.
    const { target, name } =
      typeof entity === 'function' ? { target: entity, name: '' } : entity.options;
    return this.tables.get((target as Entity | undefined) ?? name);
  }

  /** Logs what no writer has: the changes of one that died, or that went by an old schema. */
  private async sweep(): Promise<void> {
    await this.pending.sweep();
    await this.refresh();
    if (!this.mayHaveMissed) return;
    const { schema } = this;
    await this.pending.log(allTagsOf(schema));
    this.mayHaveMissed = this.schema !== schema;
  }

  private async read(): Promise<undefined> {
    if (this.isCurrent) return;
    const { doubts } = this;
    const { schema, hidden } = await readSchema(this.database);
    // A migration may have changed rows alone.
    const migrations = [];
    for (const name of this.migrationTables.filter((table) => schema.find(table))) {
      const quoted = `\`${name.replaceAll('`', '``')}\``;
      migrations.push(await this.database.control.read(new Sql(`SELECT COUNT(*) FROM ${quoted}`)));
    }
    if (!this.release && hidden.length > 0 && this.tables.size > 1) {
      new Logger('Cache').warn(
        `This user cannot see the triggers of ${hidden.slice(0, 3).join(', ')} and the like, so each write there invalidates all entities. Run GRANT TRIGGER ON \`${schema.database}\`.* TO this user`,
      );
    }
    schema.track(this.writerTags);
    if (this.release) this.mayHaveMissed ||= reachesFurther(schema, this.schema);
    this.schema = schema;
    const found = JSON.stringify([schema.digest, migrations, this.entityShapes]);
    this.shape = digest((this.release ??= found) + found);
    this.followed = doubts;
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

/** Whether a table that is not tracked has gained a trigger or cascade that leads to one that is. */
function reachesFurther(schema: Schema, before: Schema): boolean {
  const leadsOf = ({ tables }: Schema) =>
    [...tables.values()]
      .filter(({ isTracked }) => !isTracked)
      .flatMap((table) =>
        [table.children, table.triggered].flatMap((next, kind) =>
          reachOf(next).some(({ isTracked }) => isTracked) ? `${kind} ${table.name}` : [],
        ),
      );
  const known = new Set(leadsOf(before));
  return leadsOf(schema).some((lead) => !known.has(lead));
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
