import {
  COMMIT,
  concurrently,
  connectSql,
  describeWith,
  eventually,
  increment,
  readCounter,
  setCounter,
  sql,
  stacks,
  startMysql,
  startPeers,
  startProxy,
  startRedis,
  untilLeased,
  warm,
} from '../support/index.js';

const serverStacks = stacks.filter(({ engine }) => engine !== 'sqlite');

function expectOutage({ status, body, headers }, ...codes) {
  expect({ status, code: body.code }).toEqual({
    status: 503,
    code: expect.stringMatching(codes.join('|')),
  });
  expect(headers['retry-after']).toMatch(/^\d+$/);
}

for (const stack of serverStacks) {
  describe(`with a faulty wire from one instance to ${stack.name}`, () => {
    let env, wire, a, b;

    beforeAll(async () => {
      env = await stack.create();
      wire = await startProxy(env.DATABASE_URL);
      [a, b] = await startPeers({ ...env, DATABASE_URL: wire.url }, env);
    });
    afterEach(() => {
      wire.restore();
      return untilLeased(a, b);
    });
    afterAll(() => Promise.all([a.kill(), b.kill()]));

    it('starts though each of its first reads fails once', async () => {
      const own = await startProxy(env.DATABASE_URL);
      const reads = [
        /AS generation/,
        /SELECT lease_ms/,
        /@@log_bin/,
        /ORDER BY revision/,
        /\.triggers/,
        /AS kind/,
      ];
      const dropped = reads.map((read) => own.dropReply(read));
      const [late] = await startPeers({ ...env, DATABASE_URL: own.url });
      await Promise.all(dropped);
      expect((await readCounter(late, 'absent')).status).toBe(404);
      await late.stop();
    });

    it('does not keep a loaded value that a write overtook', async () => {
      await sql(
        env.DATABASE_URL,
        "INSERT INTO num_info (name, info_key, info_num) VALUES ('', 'overtaken', 1)",
      );
      const reply = wire.holdReply(/overtaken/);
      const coldRead = readCounter(a, 'overtaken');
      await reply.reached;
      await setCounter(b, 'overtaken', 2);
      const laterRead = readCounter(a, 'overtaken');
      reply.release();

      expect([1, 2]).toContain((await coldRead).body.info_num);
      expect((await laterRead).body.info_num).toBe(2);
      for (const peer of [a, b])
        expect((await readCounter(peer, 'overtaken')).body.info_num).toBe(2);
    });

    it('does not keep a value that was read just before a COMMIT', async () => {
      await setCounter(b, 'slow-commit', 1);
      await b.http.post('/v1/cache/invalidate');
      const commit = wire.holdRequest(COMMIT);
      const write = setCounter(a, 'slow-commit', 2);
      await commit.reached;
      for (const peer of [a, b])
        expect((await readCounter(peer, 'slow-commit')).body.info_num).toBe(1);
      commit.release();

      expect((await write).status).toBe(200);
      for (const peer of [a, b])
        expect((await readCounter(peer, 'slow-commit')).body.info_num).toBe(2);
    });

    it('says outcome_unknown when the reply to COMMIT is lost, and a retry settles it', async () => {
      await setCounter(b, 'in-doubt', 0);
      const headers = { 'idempotency-key': 'in-doubt' };
      wire.dropReply(COMMIT);
      expectOutage(await increment(a, 'in-doubt', {}, headers), 'outcome_unknown');

      expect((await increment(a, 'in-doubt', {}, headers)).body.info_num).toBe(1);
      expect((await readCounter(b, 'in-doubt')).body.info_num).toBe(1);
    });

    it('answers 503, not the old value, from the instance that is cut off', async () => {
      await setCounter(b, 'partitioned', 1);
      await warm(a, 'partitioned');
      wire.blackHole();
      expect((await setCounter(b, 'partitioned', 2)).status).toBe(200);
      expectOutage(await readCounter(a, 'partitioned'), 'unavailable');

      wire.restore();
      await untilLeased(a, b);
      expect((await readCounter(a, 'partitioned')).body.info_num).toBe(2);
    });

    it('sheds writes while a row is locked from outside, keeps reading, and recovers', async () => {
      await setCounter(b, 'locked', 0);
      const outsider = await connectSql(env.DATABASE_URL);
      await outsider.beginTransaction();
      await outsider.query("SELECT * FROM num_info WHERE info_key = 'locked' FOR UPDATE");

      const writes = concurrently(60, 60, () => increment(b, 'locked'));
      expect((await readCounter(b, 'locked')).body.info_num).toBe(0);
      expect((await readCounter(b, 'never-read')).status).toBe(404);
      for (const reply of await writes) expectOutage(reply, 'not_applied');

      await outsider.rollback();
      expect((await increment(b, 'locked')).body.info_num).toBe(1);
    });
  });
}

describeWith('mariadb', 'redis')('when the database is down', () => {
  it('every mode answers 503, makes nothing up, and recovers by itself', async () => {
    const mysql = await startMysql();
    const DATABASE_URL = await mysql.createDatabase();
    const peers = await startPeers(
      { DATABASE_URL, REDIS_URL: (await startRedis()).url },
      { DATABASE_URL },
    );
    await untilLeased(peers[0]);
    for (const key of ['kept', 'deleted']) {
      await setCounter(peers[0], key, 7);
      await Promise.all(peers.map((peer) => warm(peer, key)));
    }
    await peers[1].http.delete('/v1/num-infos/key/deleted');
    await mysql.kill();

    for (const peer of peers) {
      expect([404, 503]).toContain((await readCounter(peer, 'deleted')).status);
      // Hits are still right, and still served, until the lease ends.
      await eventually(async () => expectOutage(await readCounter(peer, 'kept'), 'unavailable'));
      expectOutage(await readCounter(peer, 'deleted'), 'unavailable');
      expectOutage(await readCounter(peer, 'cold'), 'unavailable');
      expectOutage(await increment(peer, 'kept'), 'not_applied');
      expect((await peer.http.get('/health/ready')).status).toBe(503);
      expect((await peer.http.get('/health/live')).status).toBe(200);
    }

    await mysql.start();
    for (const [n, peer] of peers.entries()) {
      await eventually(async () => (await readCounter(peer, 'kept')).status === 200);
      expect((await increment(peer, 'kept')).body.info_num).toBe(8 + n);
      expect((await readCounter(peer, 'deleted')).status).toBe(404);
    }
  });
});
