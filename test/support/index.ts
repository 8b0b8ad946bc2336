/**
 * Throwaway servers and clients for tests. Each listens on a free loopback port and ends by itself
 * with the test file that started it.
 *
 *     describe.each(stacks)('on $name', (stack) => {
 *       it('creates a counter', async () => {
 *         const { http } = await startInstance(await stack.create());
 *         expect((await http.put(keyPath('a'), { info_num: 1 })).status).toBe(201);
 *       });
 *     });
 */
export { connectAny } from './any-sql.js';
export { cleanUp, defer, scratchDirectory } from './cleanup.js';
export { increment, readCounter, setCounter, startPeers, warm } from './counters.js';
export { Daemon, run, runOrThrow } from './daemon.js';
export { concurrently } from './concurrently.js';
export { Edge, EDGE_SCRIPT, startEdge, warmEdge } from './edge.js';
export { eventually } from './eventually.js';
export { startGalera } from './galera.js';
export { HttpClient, keyPath, type Reply } from './http.js';
export { Instance, MAIN, runCli, startInstance, type Env } from './instance.js';
export {
  connectSql,
  createDatabase,
  databaseOf,
  MysqlServer,
  sql,
  startMysql,
  type Engine,
} from './mysql.js';
export * from './mysql-faults.js';
export { MysqlGroup, startGroup, type Member } from './mysql-group.js';
export { metricsOf } from './metrics.js';
export { freePort, isListening, LOOPBACK } from './ports.js';
export { statusOf, untilLeased } from './status.js';
export { describeWith, findProgram, has, pathOf } from './programs.js';
export { COMMIT, startProxy, TcpProxy } from './proxy.js';
export {
  makeCertificate,
  RedisServer,
  startRedis,
  startRedisCluster,
  startRedisSentinel,
  startTlsRedis,
} from './redis.js';
export { mariadbStack, sqliteStack, stacks, type Stack } from './stacks.js';
