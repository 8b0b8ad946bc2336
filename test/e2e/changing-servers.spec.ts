import { setTimeout as sleep } from 'node:timers/promises';
import {
  backUp,
  describeWith,
  eventually,
  increment,
  readCounter,
  runCli,
  setCounter,
  sql,
  startHangableMysql,
  startMysql,
  startPeers,
  startProxy,
  startRedis,
  untilLeased,
  warm,
} from '../support/index.js';

const SUM = '/v1/num-infos/sum?prefix=n:';
const TALLY = '/v1/tallies/online';
const valueOf = async (instance, key) => (await readCounter(instance, key)).body.info_num;
const sumOn = async ({ http }) => (await http.get(SUM)).body.sum;

describeWith(
  'mariadb',
  'redis',
  'cc',
)('when the server changes under an instance', () => {
  let first, second, REDIS_URL;

  beforeAll(async () => {
    [first, second] = await Promise.all([startHangableMysql(), startMysql()]);
    REDIS_URL = (await startRedis()).url;
  });

  it('acknowledges and shows nothing that rests on a commit which is not synced', async () => {
    const DATABASE_URL = await first.createDatabase();
    const peers = await startPeers(...Array(3).fill({ DATABASE_URL }));
    const [a, b, c] = peers;
    await setCounter(a, 'n', 0);
    const keyed = { 'idempotency-key': 'five' };
    const acquire = ({ http }) => http.post('/v1/locks/job', { ttl_ms: 60_000 }, keyed);

    first.hangRedo();
    const attempts = [increment(a, 'n', { by: 5 }, keyed), acquire(a)];
    await eventually(
      async () => (await sql(DATABASE_URL, 'SELECT 1 FROM num_info WHERE info_num = 5')).length > 0,
    );
    await eventually(async () => (await sql(DATABASE_URL, 'SELECT 1 FROM lock_grant')).length > 0);
    attempts.push(
      readCounter(b, 'n'),
      increment(b, 'n', { by: 5 }, keyed),
      setCounter(c, 'n', 5),
      acquire(b),
    );
    expect((await Promise.all(attempts)).map(({ status }) => status)).toEqual(Array(6).fill(503));
    expect((await a.http.get('/health/ready')).status).toBe(503);

    await first.crashAndRecover();
    await eventually(async () => (await a.http.get('/health/ready')).status === 200);
    expect(await eventually(() => valueOf(b, 'n').then((n) => n ?? false))).toBe(0);
    expect((await increment(a, 'n', { by: 5 }, keyed)).body.info_num).toBe(5);
    await Promise.all(peers.map((peer) => peer.kill()));
  });

  it('follows a switchover that leaves old connections open, and keeps its tallies', async () => {
    const url = await first.createDatabase();
    const wire = await startProxy(url);
    const env = { DATABASE_URL: wire.url, REDIS_URL };
    const [a] = await startPeers(env);
    await setCounter(a, 'n:1', 1);
    await a.http.put(TALLY, { value: 7, ttl_ms: 600_000 });
    await warm(a, 'n:1');
    expect(await sumOn(a)).toBe(1);

    a.freeze();
    await sql(first.url, 'SET GLOBAL read_only = 1');
    await (await backUp(url)).loadOn(second);
    wire.redirectNew(second.port);
    const [b] = await startPeers(env);
    expect((await setCounter(b, 'n:1', 2)).status).toBe(200);
    a.thaw();

    // As root it could write on the read-only server, where the write would be lost.
    const [read, write] = await Promise.all([readCounter(a, 'n:1'), setCounter(a, 'n:2', 10)]);
    expect([2, undefined]).toContain(read.body.info_num);
    expect(write.status === 503 || (await valueOf(b, 'n:2')) === 10).toBe(true);
    await untilLeased(a, b);
    await setCounter(a, 'n:2', 10);
    expect([await valueOf(a, 'n:1'), await sumOn(a), await sumOn(b)]).toEqual([2, 12, 12]);
    for (const { http } of [a, b]) expect((await http.get(TALLY)).body.value).toBe(7);
    expect(await sql(url, "SELECT 1 FROM num_info WHERE info_key = 'n:2'")).toEqual([]);
    await Promise.all([a.kill(), b.kill(), sql(first.url, 'SET GLOBAL read_only = 0')]);
  });

  it('shares nothing with a copy on the same Redis', async () => {
    const url = await first.createDatabase();
    const [production] = await startPeers({ DATABASE_URL: url, REDIS_URL });
    await setCounter(production, 'n:1', 1);
    await production.http.put(TALLY, { value: 7, ttl_ms: 600_000 });
    const backup = await backUp(url);
    const copyUrl = await backup.loadOn(second);
    await sql(copyUrl, 'UPDATE num_info SET info_num = 1000');
    const [copy] = await startPeers({ DATABASE_URL: copyUrl, REDIS_URL });

    async function expectApart(name) {
      expect((await copy.http.delete(TALLY)).status).toBe(404);
      for (const { http } of [copy, production]) {
        expect((await http.post(`/v1/locks/${name}`, { ttl_ms: 60_000 })).status).toBe(201);
        const limit = { limit: 1, window_ms: 60_000 };
        expect((await http.post(`/v1/limits/${name}/consume`, limit)).status).toBe(200);
      }
    }
    expect([await sumOn(copy), await sumOn(production)]).toEqual([1000, 1]);
    await expectApart('once');

    // Staging is refreshed while it runs.
    await backup.loadOn(second);
    await eventually(async () => (await sumOn(copy)) === 1);
    await expectApart('twice');
    await Promise.all([copy.kill(), production.kill()]);
  });

  it('needs no invalidation after a restore, stopped or running', async () => {
    const DATABASE_URL = await first.createDatabase();
    const [a] = await startPeers({ DATABASE_URL, REDIS_URL });
    await setCounter(a, 'n:1', 1);
    const backup = await backUp(DATABASE_URL);
    // What a load finds when a commit overtakes it: a later value, under a stamp of the backup.
    async function cacheLaterValue(prefix) {
      await sql(DATABASE_URL, 'UPDATE num_info SET info_num = 2');
      expect((await a.http.get(`/v1/num-infos/sum?prefix=${prefix}`)).body.sum).toBe(2);
      // A table's age is kept in seconds.
      await sleep(1000);
    }

    await cacheLaterValue('n:');
    await a.stop();
    await backup.loadOn(first);
    await a.start();
    expect(await sumOn(a)).toBe(1);

    await cacheLaterValue('n');
    await backup.loadOn(first);
    await eventually(async () => (await a.http.get('/v1/num-infos/sum?prefix=n')).body.sum === 1);
    await a.kill();
  });

  it('never says not_applied of a write that a quota cut off after its COMMIT', async () => {
    const url = await first.createDatabase();
    const name = new URL(url).pathname.slice(1);
    await sql(url, `CREATE USER ${name}@'127.0.0.1'`);
    await sql(url, `GRANT ALL ON ${name}.* TO ${name}@'127.0.0.1'`);
    const setQuota = (count) =>
      sql(url, `ALTER USER ${name}@'127.0.0.1' WITH MAX_QUERIES_PER_HOUR ${count}`).then(() =>
        sql(url, 'FLUSH PRIVILEGES, USER_RESOURCES'),
      );
    await setQuota(100_000);
    const [a] = await startPeers({ DATABASE_URL: url.replace('root', name) });
    await setCounter(a, 'n', 0);
    const stored = async () =>
      Number((await sql(url, 'SELECT info_num FROM num_info'))[0].info_num);

    const endings = new Set();
    // A poll may take one of the queries, so each quota is tried until the wanted ending is seen.
    for (let round = 0; !endings.has('outcome_unknown applied') && round < 200; round++) {
      const before = await stored();
      await setQuota(4 + (round % 16));
      const { body } = await increment(a, 'n');
      endings.add(`${body.code ?? 'ok'} ${(await stored()) > before ? 'applied' : 'not applied'}`);
    }
    expect(endings).toContain('outcome_unknown applied');
    expect(endings).not.toContain('not_applied applied');
    await a.kill();
  });
});

describeWith('mariadb')('on a server that cannot take our writes', () => {
  it('does not start, and names the cause', async () => {
    const server = await startMysql('mariadb', ['--log-bin=log', '--binlog-format=STATEMENT']);
    const DATABASE_URL = await server.createDatabase();
    expect(await runCli([], { DATABASE_URL })).toEqual({
      code: 1,
      output: expect.stringContaining('binlog_format=STATEMENT'),
    });

    await sql(server.url, "SET GLOBAL binlog_format = 'ROW', GLOBAL read_only = 1");
    expect(await runCli([], { DATABASE_URL })).toEqual({
      code: 1,
      output: expect.stringContaining('read-only'),
    });
  });
});
