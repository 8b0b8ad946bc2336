import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { backUp, connectSql, keyPath, sql, startInstance, type Reply } from '../support/index.js';
import type { Faults } from './faults.js';
import type { History } from './history.js';
import { HEAVY, HEAVY_ROWS, UNWRITTEN, type Node } from './world.js';

const HEAVY_READERS = 60;

/** Records how each request ended, so that its deadline is checked. */
async function readHeavily({ name, http }: Node, history: History, isOver: () => boolean) {
  while (!isOver()) {
    const n = Math.floor(Math.random() * (HEAVY_ROWS - 900));
    const keys = Array.from({ length: 900 }, (_, index) => `key=${HEAVY}${n + index}`);
    const path =
      n % 4
        ? `${keyPath(HEAVY + n)}/rank?prefix=${HEAVY}&around=5`
        : `/v1/num-infos/lookup?${keys.join('&')}`;
    const start = performance.now();
    const { status, body } = await http.get(path).catch((error) => ({ status: 0, body: error }));
    const end = performance.now();
    history.exchanges.push({ kind: 'read', target: name, start, end, status, code: body?.code });
    if (status !== 200) await sleep(100);
  }
}

/** What happens to a database in production, short of losing the way to it. */
export const databaseFaults: Faults = {
  // It outlasts the deadline of a commit, so that clients retry what the database shows unsynced.
  'mysql-redo-hung-then-crashed': async ({ world, linger }) => {
    world.mysql.hangRedo();
    await Promise.all([linger(), sleep(4500)]);
    await world.mysql.crashAndRecover();
  },
  // The old primary stays up, with its connections. The new one holds all that it had.
  'mysql-switched-over': async ({ world, linger }) => {
    const { mysql: old, spare: next, main, neighbour } = world;
    await sql(old.url, 'SET GLOBAL read_only = 1');
    await sql(next.url, 'SET GLOBAL read_only = 0');
    for (const site of [main, neighbour]) {
      site.databaseUrl = await (await backUp(site.databaseUrl)).loadOn(next);
    }
    for (const node of [...main.nodes, ...neighbour.nodes]) node.toDatabase.redirectNew(next.port);
    [world.mysql, world.spare] = [next, old];
    await linger();
  },
  // A staging copy with other numbers fills Redis, and production is asked the same.
  'mysql-cloned': async ({ world, node, linger }) => {
    const { spare, main, redis } = world;
    await sql(spare.url, 'SET GLOBAL read_only = 0');
    const DATABASE_URL = await (await backUp(main.databaseUrl)).loadOn(spare);
    await sql(
      DATABASE_URL,
      `UPDATE num_info SET info_num = 1e6 WHERE info_key NOT LIKE '${HEAVY}%'`,
    );
    const clone = await startInstance({ DATABASE_URL, REDIS_URL: redis.url }, world);
    const over = linger().then(() => true);
    do {
      const path = `/v1/num-infos/lookup?key=${UNWRITTEN}&key=${randomUUID()}`;
      await clone.http.get(path);
      const start = performance.now();
      const { status, body, level } = await node.http.get(path).catch(() => ({}) as Reply);
      if (status !== 200) continue;
      const read = {
        start,
        end: performance.now(),
        keys: [UNWRITTEN],
        value: body.items[0].info_num,
      };
      main.history.reads.push({ ...read, path, level, target: node.name });
    } while (!(await Promise.race([over, sleep(100)])));
    await clone.kill();
  },
  // The hottest counter of the clients' transactions.
  'mysql-row-locked': async ({ world, linger }) => {
    const outsider = await connectSql(world.main.databaseUrl);
    await outsider.query('BEGIN');
    await outsider.query("SELECT 1 FROM num_info WHERE info_key = 'count:keyed:0' FOR UPDATE");
    await linger();
    await outsider.end();
  },
  'reads-flooded': async ({ world, node, linger }) => {
    let isOver = false;
    const readers = Array.from({ length: HEAVY_READERS }, () =>
      readHeavily(node, world.main.history, () => isOver),
    );
    await linger();
    isOver = true;
    await Promise.all(readers);
  },
};
