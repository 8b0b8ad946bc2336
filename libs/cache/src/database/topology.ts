import { SERVER_RUN } from './dialect.js';
import { sql, type Sql } from './sql.js';

/** Runs one statement on the server in question. */
export type Ask = <Row>(statement: Sql) => Promise<Row[]>;

/** What a connection is for. Only `serve` refuses a cluster, so that its data can be moved out. */
export type Purpose = 'serve' | 'migrate' | 'read';

export interface Server {
  /** Names the server and its start. */
  run: string;
  /** The name of its replication group. */
  group?: string;
  /** Why it must not be used. */
  objection?: string;
}

export const READ_ONLY = 'the server is read-only, so it is not the primary';

const MEMBERS = sql`performance_schema.replication_group_members`;
const ONLINE_PRIMARY = sql`member_id = @@server_uuid AND member_state = 'ONLINE' AND member_role = 'PRIMARY'`;

/** A member that has left its group waits for nobody, and may still be writable. */
export const LEADS_GROUP = sql`EXISTS (SELECT 1 FROM ${MEMBERS} WHERE ${ONLINE_PRIMARY})`;

/**
 * Each transaction then begins with a message through the majority, and waits for all that came
 * before it. A primary that was replaced while cut off or frozen cannot tell in any other way.
 */
const WAIT_FOR_GROUP = sql`SET group_replication_consistency =
  IF(@@group_replication_consistency LIKE '%AFTER', 'BEFORE_AND_AFTER', 'BEFORE')`;

const WAY_OUT = 'Use one server or a single-primary MySQL group; `numinfo copy` moves the data';

/** Judges a server, and readies the session for its kind of cluster. */
export async function examine(ask: Ask, purpose: Purpose, isListed: boolean): Promise<Server> {
  const { run, group, isReadOnly, isMultiPrimary, galeraNodes } = await factsOf(ask);
  const verdict = (objection?: string) => ({ run, group, objection });
  const hasManyWriters = galeraNodes > 1 || isMultiPrimary;
  if (hasManyWriters && purpose === 'serve') {
    const cluster = isMultiPrimary
      ? 'a multi-primary group'
      : `a Galera cluster of ${galeraNodes} nodes`;
    return verdict(
      `the server is in ${cluster}, where a lock on one node does not hold on the others, so writes could be lost and reads stale. ${WAY_OUT}`,
    );
  }
  if (group) await ask(WAIT_FOR_GROUP);
  if (galeraNodes > 1) await ask(sql`SET wsrep_sync_wait = 1`);
  if (purpose === 'read' && !isListed) return verdict();

  if (isListed && !group && !hasManyWriters) {
    return verdict('the server is in no replication group, so it cannot be one of a list');
  }
  if (isReadOnly) return verdict(READ_ONLY);
  return verdict(group && !isMultiPrimary ? await objectionAsPrimary(ask) : undefined);
}

/** SHOW gives no row for what a server lacks, where a SELECT would fail. */
async function factsOf(ask: Ask) {
  const shown = async (statement: Sql) => {
    const rows = await ask<{ Variable_name: string; Value: string }>(statement);
    return new Map(rows.map((row) => [row.Variable_name, row.Value]));
  };
  const [server] = await ask<{ read_only: unknown; run: unknown }>(
    sql`SELECT @@read_only AS read_only, ${SERVER_RUN} AS run`,
  );
  const settings = await shown(sql`SHOW GLOBAL VARIABLES WHERE variable_name IN
    ('group_replication_group_name', 'group_replication_single_primary_mode', 'wsrep_provider')`);
  const hasGalera = (settings.get('wsrep_provider') ?? 'none') !== 'none';
  const status = hasGalera ? await shown(sql`SHOW STATUS LIKE 'wsrep_cluster_size'`) : undefined;
  const name = settings.get('group_replication_group_name');
  const group = name === '' ? undefined : name;
  return {
    run: String(server?.run),
    group,
    isReadOnly: Number(server?.read_only) !== 0,
    isMultiPrimary: !!group && settings.get('group_replication_single_primary_mode') === 'OFF',
    galeraNodes: Number(status?.get('wsrep_cluster_size') ?? 0),
  };
}

const ER_TABLEACCESS_DENIED = 1142;

async function objectionAsPrimary(ask: Ask): Promise<string | undefined> {
  const members = await ask<{ state: string; leads: unknown }>(
    sql`SELECT member_state AS state, ${ONLINE_PRIMARY} AS leads FROM ${MEMBERS}`,
  ).catch((error: unknown) => {
    const { errno } = Object((error as Error).cause) as { errno?: number };
    if (errno !== ER_TABLEACCESS_DENIED) throw error;
  });
  if (!members) return `in a replication group, the user needs SELECT on ${MEMBERS.text}`;
  if (!members.some(({ leads }) => Number(leads) === 1)) {
    return 'the server has a group_replication_group_name, but is not the primary of a running group';
  }
  if (members.filter(({ state }) => state === 'UNREACHABLE').length * 2 >= members.length) {
    return 'the server is cut off from the majority of its group';
  }
  // It counts as a transaction, so it returns once the group agrees and the backlog is applied.
  await ask(sql`ROLLBACK`);
  return undefined;
}
