import { readFileSync } from 'node:fs';
import {
  describeWith,
  eventually,
  increment,
  keyPath,
  mariadbStack,
  readCounter,
  setCounter,
  sql,
  startEdge,
  startInstance,
  startPeers,
  startProxy,
  statusOf,
  warmEdge,
  type Edge,
  type Instance,
  type TcpProxy,
} from '../../support/index.js';

const childrenOf = (pid: unknown) =>
  readFileSync(`/proc/${String(pid)}/task/${String(pid)}/children`, 'utf8').match(/\d+/g) ?? [];

describeWith(
  'mariadb',
  'redis',
  'nginx',
)('an edge among failures', () => {
  let env, a: Instance, b: Instance, toRedis: TcpProxy, edge: Edge;

  beforeAll(async () => {
    env = await mariadbStack.create();
    toRedis = await startProxy(env.REDIS_URL);
    [a, b] = await startPeers({ ...env, REDIS_URL: toRedis.url }, env);
  });
  afterEach(() => edge.stop());

  const members = (count: number) => eventually(async () => (await statusOf(b)).members === count);
  const evictions = async () =>
    (await sql(env.DATABASE_URL, 'SELECT evictions FROM change_clock'))[0].evictions;

  async function warmed(upstreams: { url: string }[], key: string) {
    edge = await startEdge(upstreams);
    await setCounter(b, key, 0);
    await warmEdge(edge, keyPath(key));
  }

  it('retries a read, but never a write that may have been applied', async () => {
    const wires = [await startProxy(a.url), await startProxy(b.url)];
    await warmed(wires, 'once');
    const loseOneReply = (pattern: RegExp) => {
      const lost = wires.map((wire) => wire.dropReply(pattern));
      void Promise.race(lost).then(() => wires.forEach((wire) => wire.restore()));
    };
    for (const write of [() => increment(edge, 'once'), () => setCounter(edge, 'twice', 1)]) {
      loseOneReply(/(POST|PUT) \/v1\/num-infos/);
      const { status, body, headers } = await write();
      expect([status, body.code, headers['retry-after']]).toEqual([503, 'outcome_unknown', '1']);
    }
    loseOneReply(/GET \/v1\/num-infos/);
    expect((await readCounter(edge, 'once')).body.info_num).toBe(1);
  });

  it('says that nothing was applied when no instance listens', async () => {
    const { port } = await startInstance(env).then(async (gone) => (await gone.stop(), gone));
    edge = await startEdge([{ url: `http://127.0.0.1:${port}` }]);
    expect((await increment(edge, 'x')).body).toMatchObject({ status: 503, code: 'not_applied' });
    expect((await readCounter(edge, 'x')).body).toMatchObject({ status: 503, code: 'unavailable' });
    await eventually(() => edge.output.includes('is out: connection refused'));
    expect(edge.output).not.toContain('[error]');
  });

  it('serves nothing old once it is cut off from its upstream', async () => {
    const wire = await startProxy(a.url);
    await warmed([wire], 'cut');
    wire.hold();
    await increment(b, 'cut');
    const read = readCounter(edge, 'cut');
    await members(2);
    wire.restore();
    expect((await read).body.info_num).not.toBe(0);
    expect((await warmEdge(edge, keyPath('cut'))).body.info_num).toBe(1);
  });

  it('is evicted while frozen, and wakes up fresh', async () => {
    await warmed([a], 'frozen');
    edge.freeze();
    await increment(b, 'frozen');
    const queued = readCounter(edge, 'frozen');
    await members(2);
    edge.thaw();
    expect((await queued).body.info_num).toBe(1);
    await members(3);
  });

  it('leaves when it is stopped, so that nobody has to evict it', async () => {
    await warmed([a], 'stopped');
    await members(3);
    const before = await evictions();
    expect(await edge.stop()).toBe(0);
    expect(await sql(env.DATABASE_URL, 'SELECT id FROM change_member')).toHaveLength(2);
    expect(await evictions()).toBe(before);
  });

  it('leaves and proxies while its upstream cannot announce revisions', async () => {
    await warmed([a], 'silent');
    toRedis.blackHole();
    await eventually(() => edge.output.includes('cannot reach Redis'));
    await members(1);
    expect((await readCounter(edge, 'silent')).headers['cache-status']).toMatch(/fwd=bypass$/);
    toRedis.restore();
    await warmEdge(edge, keyPath('silent'));
  });

  it('outlives its workers', async () => {
    await warmed([a], 'crash');
    for (const pid of childrenOf(childrenOf(edge.pid)[0])) process.kill(Number(pid), 'SIGKILL');
    await increment(b, 'crash');
    const close = { connection: 'close' };
    const { body } = await eventually(() => edge.http.get(keyPath('crash'), close));
    expect(body.info_num).toBe(1);
    await warmEdge(edge, keyPath('crash'));
  });

  it('drops all that it has when the log is no longer its own', async () => {
    await warmed([a], 'restored');
    await sql(env.DATABASE_URL, "UPDATE num_info SET info_num = 5 WHERE info_key = 'restored'");
    await sql(env.DATABASE_URL, 'UPDATE change_log SET token = token + 1');
    await eventually(async () => (await warmEdge(edge, keyPath('restored'))).body.info_num === 5);
    await increment(b, 'restored');
    expect((await readCounter(edge, 'restored')).body.info_num).toBe(6);
  });
});
