import {
  concurrently,
  eventually,
  HttpClient,
  increment,
  keyPath,
  readCounter,
  setCounter,
  stacks,
  startPeers,
  startProxy,
  warm,
} from '../support/index.js';

describe.each(stacks)('two processes on $name', (stack) => {
  let env, peers, a, b;

  beforeAll(async () => {
    env = await stack.create();
    [a, b] = peers = await startPeers(env, env);
  });
  afterAll(() => Promise.all(peers.map((peer) => peer.kill())));

  it('never read a value older than an acknowledged increment', async () => {
    await setCounter(a, 'hot', 0);
    let acknowledged = 0;
    const stale = [];
    await concurrently(4_000, 16, async (n) => {
      if (n % 5 === 0) {
        const { body } = await increment(peers[n % 2], 'hot');
        acknowledged = Math.max(acknowledged, body.info_num);
      }
      const floor = acknowledged;
      const { body, level } = await readCounter(peers[(n + 1) % 2], 'hot');
      if (!(body.info_num >= floor)) stale.push({ floor, body, level });
    });
    expect(stale).toEqual([]);
    expect(acknowledged).toBe(800);
  });

  it('sell exactly 500 units to 800 buyers, each seeing another remainder', async () => {
    await setCounter(a, 'stock', 500);
    const replies = await concurrently(800, 800, (n) =>
      increment(peers[n % 2], 'stock', { by: -1, min: 0 }),
    );

    const remainders = replies
      .filter(({ status }) => status === 200)
      .map(({ body }) => body.info_num);
    expect(remainders.sort((x, y) => x - y)).toEqual([...Array(500).keys()]);
    expect(replies.filter(({ body }) => body.code === 'out_of_bounds')).toHaveLength(300);
    expect((await readCounter(b, 'stock')).body.info_num).toBe(0);
  });

  it('never show a changed sum while transfers run', async () => {
    const accounts = ['bank:0', 'bank:1', 'bank:2', 'bank:3', 'bank:4'];
    for (const account of accounts) await setCounter(a, account, 100);
    const total = ({ items }) => items.reduce((sum, item) => sum + item.info_num, 0);
    const sums = new Set();

    const statuses = await concurrently(500, 16, async (n) => {
      const [{ http }, amount] = [peers[n % 2], 1 + ((n * 37) % 90)];
      const [transfer, sum, list, lookup, posted] = await Promise.all([
        http.post('/v1/num-infos/transactions', {
          operations: [
            { op: 'increment', info_key: accounts[(n + 1 + (n % 4)) % 5], by: amount },
            { op: 'increment', info_key: accounts[n % 5], by: -amount, min: 0 },
          ],
        }),
        http.get('/v1/num-infos/sum?prefix=bank:'),
        http.get('/v1/num-infos?prefix=bank:'),
        http.get(`/v1/num-infos/lookup?key=${accounts.join('&key=')}`),
        http.post('/v1/num-infos/lookup', { key: accounts }),
      ]);
      sums
        .add(`sum ${sum.body.sum}`)
        .add(`list ${total(list.body)}`)
        .add(`lookup ${total(lookup.body)}`)
        .add(`lookup ${total(posted.body)}`);
      return transfer.status;
    });
    expect([...sums]).toEqual(['sum 500', 'list 500', 'lookup 500']);
    expect(new Set(statuses)).toEqual(new Set([200, 409]));
  });

  it('answer a PATCH of a cached counter with the new row', async () => {
    await setCounter(a, 'patched', 1);
    await Promise.all(peers.map((peer) => warm(peer, 'patched')));
    expect((await a.http.patch(keyPath('patched'), { info_num: 2 })).body.info_num).toBe(2);
    expect((await readCounter(b, 'patched')).body.info_num).toBe(2);
  });

  it('let one of two updates with the same If-Match through', async () => {
    for (let round = 0; round < 10; round++) {
      const { etag } = (await setCounter(a, 'contested', round)).headers;
      const replies = await Promise.all(
        peers.map(({ http }, n) =>
          http.patch(keyPath('contested'), { info_num: 100 + n }, { 'if-match': etag }),
        ),
      );
      expect(replies.map(({ status }) => status).sort()).toEqual([200, 412]);
    }
  });

  it('keep exact digits past 2^53 at every level', async () => {
    const exact = /"info_num":9007199254740993\b/;
    await setCounter(a, 'wide', '9007199254740992');
    expect((await increment(a, 'wide')).text).toMatch(exact);

    const levels = new Set();
    await eventually(async () => {
      await a.http.post('/v1/cache/invalidate');
      for (const peer of [a, a, b, b]) {
        const { text, level } = await readCounter(peer, 'wide');
        levels.add(exact.test(text) ? level : text);
      }
      return levels.size >= (env.REDIS_URL ? 3 : 2);
    });
    expect([...levels].sort()).toEqual(['database', 'memory', ...(env.REDIS_URL ? ['redis'] : [])]);
  });

  it('apply an increment once when its reply is lost and it is sent again', async () => {
    await setCounter(a, 'retried', 0);
    const proxy = await startProxy(a.url);
    const headers = { 'idempotency-key': 'lost-reply' };
    proxy.dropReply();
    await expect(
      increment({ http: new HttpClient(proxy.url) }, 'retried', {}, headers),
    ).rejects.toThrow();

    const retry = await increment(b, 'retried', {}, headers);
    expect(retry.headers['idempotent-replayed']).toBe('true');
    expect(retry.body.info_num).toBe(1);
    expect((await readCounter(a, 'retried')).body.info_num).toBe(1);
  });

  it('lose no acknowledged increment to kill -9 under load', async () => {
    const clients = 32;
    await setCounter(a, 'durable', 0);
    let acknowledged = 0;
    const load = concurrently(clients, clients, async (n) => {
      while ((await increment(peers[n % 2], 'durable').catch(() => undefined))?.status === 200)
        acknowledged++;
    });
    await eventually(() => acknowledged > 500);
    await Promise.all([...peers.map((peer) => peer.kill()), load]);

    const stored = (await readCounter(await a.start(), 'durable')).body.info_num;
    expect(stored).toBeGreaterThanOrEqual(acknowledged);
    expect(stored).toBeLessThanOrEqual(acknowledged + clients);
  });
});

describe.each(stacks)('an empty database on $name', (stack) => {
  it('is migrated once by four instances that start together', async () => {
    const { DATABASE_URL } = await stack.create();
    const peers = await startPeers(...Array(4).fill({ DATABASE_URL }));
    const replies = await Promise.all(
      peers.map((peer) => increment(peer, 'first', { create: true })),
    );
    expect(replies.map(({ body }) => body.info_num).sort()).toEqual([1, 2, 3, 4]);
    await Promise.all(peers.map((peer) => peer.kill()));
  });
});
