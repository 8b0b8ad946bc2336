import {
  concurrently,
  describeWith,
  eventually,
  HttpClient,
  mariadbStack,
  readCounter,
  setCounter,
  sql,
  startPeers,
  startProxy,
} from '../support/index.js';

const BUYERS = 10_000;
const STOCK = 6_000;

describeWith('mariadb', 'redis')('a flash sale over two instances', () => {
  it('oversells nothing and serves nobody twice, through lost replies and a kill -9', async () => {
    const env = await mariadbStack.create();
    const peers = await startPeers(env, env);
    const proxies = await Promise.all(peers.map((peer) => startProxy(peer.url)));
    const clients = proxies.map((proxy) => new HttpClient(proxy.url));
    await setCounter(peers[0], 'stock', STOCK);

    // Nothing but the Idempotency-Key keeps a retry from buying a second unit.
    const buy = (buyer, attempt) =>
      clients[(buyer + attempt) % 2].post(
        '/v1/num-infos/transactions',
        {
          operations: [
            { op: 'increment', info_key: 'stock', by: -1, min: 0 },
            { op: 'increment', info_key: `sold:${buyer}`, create: true },
          ],
        },
        { 'idempotency-key': `buyer-${buyer}` },
      );

    let restart;
    const replies = await concurrently(BUYERS, 200, (buyer) => {
      if (buyer % 25 === 0) proxies[buyer % 2].dropReply(new RegExp(`buyer-${buyer}\r`));
      if (buyer === STOCK / 2) restart = peers[0].kill().then(() => peers[0].start());
      let attempt = 0;
      return eventually(async () => {
        const reply = await buy(buyer, attempt++);
        return reply.status !== 503 && { ...reply, buyer };
      });
    });
    await restart;

    const served = replies
      .filter(({ status }) => status === 200)
      .map(({ buyer }) => `sold:${buyer} 1`);
    const rows = await sql(env.DATABASE_URL, "SELECT * FROM num_info WHERE info_key LIKE 'sold:%'");
    expect(rows.map((row) => `${row.info_key} ${row.info_num}`).sort()).toEqual(served.sort());
    expect(served).toHaveLength(STOCK);
    expect(replies.filter(({ body }) => body.code === 'out_of_bounds')).toHaveLength(
      BUYERS - STOCK,
    );
    expect(replies.filter(({ headers }) => headers['idempotent-replayed']).length).toBeGreaterThan(
      100,
    );
    for (const peer of peers) expect((await readCounter(peer, 'stock')).body.info_num).toBe(0);
  });
});
