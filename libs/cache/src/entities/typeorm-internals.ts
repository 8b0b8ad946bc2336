import type { Pool } from 'mysql2';
import {
  DataSource,
  EntityManager,
  EntitySchema,
  QueryBuilder,
  type QueryResult,
  type QueryRunner,
} from 'typeorm';
import { currentLoad, transactions } from './scopes.js';
import type { Statement } from './sql/index.js';

// All that patches TypeORM, 0.3 and 1 alike. Prototypes are patched once, and act only for a
// DataSource that has hooks, so repositories that exist already are covered.

/** TypeORM's own `query`. */
export type Send = (text: string, parameters: unknown) => Promise<QueryResult>;
type Work = () => Promise<unknown>;

export interface Hooks {
  readonly isClosed: boolean;
  /** Whether the statement can go straight to TypeORM. */
  ignores(runner: QueryRunner, statement: Statement): boolean;
  query(runner: QueryRunner, statement: Statement, send: Send): Promise<QueryResult>;
  /** Comes before the stream is opened. */
  stream(runner: QueryRunner, statement: Statement, send: Send): Promise<void>;
  commit(runner: QueryRunner, commit: Work): Promise<unknown>;
  /** Comes before the runner is released. */
  release(runner: QueryRunner): Promise<void> | undefined;
  clear(runner: QueryRunner, clear: Work): Promise<void>;
  tracks(entity: unknown): boolean;
  persist(runner: QueryRunner, persist: Work): Promise<unknown>;
}

type Method = (...args: unknown[]) => unknown;
type Runner = QueryRunner & {
  driver: object;
  databaseConnection?: { release(): void };
  databaseConnectionPromise?: unknown;
};

const hooksByDriver = new WeakMap<object, Hooks>();
const patched = new WeakSet<object>();
/** Runners that TypeORM made for one call. Nobody can rely on their session. */
const borrowed = new WeakSet<QueryRunner>();
/** Whether the next runner to be made is such a one. */
let isBorrowing = false;

const FOREIGN = 'it used another DataSource';

export function intercept(source: DataSource, hooks: Hooks): void {
  if (hooksByDriver.get(source.driver)?.isClosed === false)
    throw new Error('This DataSource has a cache already.');
  once(DataSource.prototype, patchCallers);
  once(Object.getPrototypeOf(source.createQueryRunner()) as Runner, patchRunner);
  if (source.queryResultCache) {
    around(source.queryResultCache, 'getFromCache', (self, original, args) => {
      currentLoad()?.bypass("it used TypeORM's own query cache");
      return original.apply(self, args);
    });
  }
  hooksByDriver.set(source.driver, hooks);
}

/** Returns a borrowed runner's connection to the pool, if it has one. It would take another. */
export function giveBack(runner: QueryRunner): boolean {
  const own = runner as Runner;
  if (!borrowed.has(runner) || !own.databaseConnectionPromise) return false;
  own.databaseConnection?.release();
  own.databaseConnection = own.databaseConnectionPromise = undefined;
  return true;
}

export const handleOf = ({ driver }: DataSource): unknown =>
  (driver as { databaseConnection?: unknown }).databaseConnection;

/** mysql2's pool for the primary. */
export function poolOf({ driver }: DataSource): Pool | undefined {
  const { pool, poolCluster } = driver as {
    pool?: Pool;
    poolCluster?: { _nodes: Partial<Record<string, { pool: Pool }>> };
  };
  return pool ?? poolCluster?._nodes.MASTER?.pool;
}

/** What TypeORM gives mysql2 for the primary. */
export function mysqlOptionsOf({ driver, options }: DataSource): Record<string, unknown> {
  const { replication } = options as { replication?: { master: object } };
  const { createConnectionOptions } = driver as unknown as Record<string, Method>;
  return createConnectionOptions?.call(driver, options, replication?.master ?? options) as never;
}

function patchCallers(): void {
  around(DataSource.prototype, 'createQueryRunner', (self, original, [mode]) => {
    const [load, isBorrowed] = [currentLoad(), isBorrowing];
    isBorrowing = false;
    const isOurs = hooksByDriver.has(self.driver);
    if (!isOurs && load?.isRecorded) load.bypass(FOREIGN);
    // A replica may be behind the log.
    const runner = original.call(self, isOurs && load ? 'master' : mode) as QueryRunner;
    if (isBorrowed) borrowed.add(runner);
    return runner;
  });
  around(DataSource.prototype, 'query', (self, original, args) =>
    borrowing(!args[2], () => original.apply(self, args)),
  );
  around(QueryBuilder.prototype, 'obtainQueryRunner', (self, original) =>
    borrowing(true, () => original.call(self)),
  );
  around(EntityManager.prototype, 'transaction', (self, original, args) => {
    if (!hooksByDriver.has(sourceOf(self).driver)) return original.apply(self, args);
    const scoped = (work: Method) => (inner: EntityManager) =>
      transactions.run(inner.queryRunner, () => work(inner));
    const given = args.map((arg) => (typeof arg === 'function' ? scoped(arg as Method) : arg));
    return borrowing(!self.queryRunner, () => original.apply(self, given));
  });
  for (const method of ['save', 'remove', 'softRemove', 'recover']) {
    around(EntityManager.prototype, method, (self, original, args) => {
      const hooks = hooksByDriver.get(sourceOf(self).driver);

      const persist = (manager: EntityManager) => original.apply(manager, args) as Promise<unknown>;
      if (!hooks?.tracks(entityOf(args[0]))) return persist(self);
      if (self.queryRunner) return hooks.persist(self.queryRunner, () => persist(self));
      const runner = borrowing(true, () => sourceOf(self).createQueryRunner());
      return hooks.persist(runner, () => persist(runner.manager)).finally(() => runner.release());
    });
  }
}

function patchRunner(prototype: Runner): void {
  const query = Reflect.get(prototype, 'query') as Method;
  const sender = (runner: Runner) => (text: string, parameters: unknown) =>
    query.call(runner, text, parameters, true) as Promise<QueryResult>;
  const hooked = (
    name: string,
    run: (hooks: Hooks, runner: Runner, original: Work, args: unknown[]) => Promise<unknown>,
  ) =>
    around(prototype, name, (runner, original, args) => {
      const hooks = runner.isReleased ? undefined : hooksByDriver.get(runner.driver);
      const proceed = () => original.apply(runner, args) as Promise<unknown>;
      const load = hooks ? undefined : currentLoad();
      if (load?.isRecorded && name !== 'release') load.bypass(FOREIGN);
      return hooks ? run(hooks, runner, proceed, args) : proceed();
    });

  hooked('query', (hooks, runner, original, [text, parameters, isStructured]) => {
    const statement = { text: String(text), parameters };
    if (hooks.ignores(runner, statement)) return original();
    const result = hooks.query(runner, statement, sender(runner));
    return isStructured ? result : result.then(({ raw }): unknown => raw);
  });
  hooked('stream', (hooks, runner, stream, [text, parameters]) =>
    hooks.stream(runner, { text: String(text), parameters }, sender(runner)).then(stream),
  );
  hooked('commitTransaction', (hooks, runner, commit) => hooks.commit(runner, commit));
  hooked('clearDatabase', (hooks, runner, clear) => hooks.clear(runner, clear));
  hooked('release', (hooks, runner, release) => hooks.release(runner)?.then(release) ?? release());
}

/** `save` and its like take an entity first, or else its instances. */
function entityOf(first: unknown): unknown {
  if (typeof first !== 'object' || first instanceof EntitySchema) return first;
  return (Object(Array.isArray(first) ? first[0] : first) as object).constructor;
}

/** TypeORM 0.3 calls it `connection`. */
function sourceOf(manager: EntityManager): DataSource {
  const { dataSource, connection } = manager as {
    dataSource?: DataSource;
    connection?: DataSource;
  };
  return (dataSource ?? connection) as DataSource;
}

function borrowing<Result>(is: boolean, work: () => Result): Result {
  isBorrowing = is;
  try {
    return work();
  } finally {
    isBorrowing = false;
  }
}

function once<Target extends object>(target: Target, patch: (target: Target) => void): void {
  if (!patched.has(target)) patch(target);
  patched.add(target);
}

function around<Self extends object>(
  target: Self,
  name: string,
  replacement: (self: Self, original: Method, args: unknown[]) => unknown,
): void {
  const original = Reflect.get(target, name) as Method;
  function method(this: Self, ...args: unknown[]) {
    return replacement(this, original, args);
  }
  // typeorm-transactional checks the number of parameters.
  Reflect.set(target, name, Object.defineProperty(method, 'length', { value: original.length }));
}
