import { startGrpcInstance, type GrpcInstance } from '../../support/grpc.js';
import { eventually } from '../../support/index.js';

const SECRET = 'admin-secret-0123456789';

describe('rules, holds and history over gRPC', () => {
  let service: GrpcInstance;

  const send = (method: string, request: object) =>
    service.grpc.call(method, request, { authorization: `Bearer ${SECRET}` });

  async function call(method: string, request: object) {
    const reply = await send(method, request);
    expect([reply.status, reply.message]).toEqual(['OK', expect.any(String)]);
    return reply.body;
  }

  beforeAll(async () => {
    const open = { PUBLIC_INCREMENT_PREFIXES: 'vote:' };
    service = await startGrpcInstance({ API_KEYS: `admin:${SECRET}`, ...open });
    await call('SetRule', { prefix: 'kept:', min: 0, history_days: 1 });
  });

  it('sets, reads, lists and deletes a rule', async () => {
    const [prefix, rule] = ['rule:', { prefix: 'rule:', max: '0', ttl_ms: '60000' }];
    await call('SetRule', rule);
    expect(await call('GetRule', { prefix })).toMatchObject(rule);
    expect((await call('ListRules', { prefix })).items).toMatchObject([rule]);
    await call('DeleteRule', { prefix });
    expect((await send('GetRule', { prefix })).status).toBe('NOT_FOUND');
  });

  it('records each of the times of an increment', async () => {
    const key = 'kept:times';
    const operations = [{ op: 'increment', info_key: key, create: true, max: 2, times: 3 }];
    expect((await call('Batch', { operations })).results).toMatchObject([
      { counter: { info_num: '2' }, applied: 2, error: { code: 'out_of_bounds' } },
    ]);
    expect((await call('History', { key })).items).toMatchObject([{ by: '1' }, { by: '1' }]);
  });

  it('records and sums the steps of a batch that were not refused', async () => {
    const key = 'kept:batch';
    const operations = [5, -9, -2].map((by) => ({
      op: 'increment',
      info_key: key,
      by,
      create: true,
    }));
    expect((await call('Batch', { operations, reason: 'why' })).results).toMatchObject([
      { counter: { info_num: '5' } },
      { error: { code: 'out_of_bounds', current: '5' } },
      { counter: { info_num: '3' } },
    ]);
    const { items } = await call('History', { key, sort: 'at' });
    expect(items).toMatchObject([{ by: '5', reason: 'why' }, { by: '-2' }]);
    // In Tokyo, 1970 began before the epoch.
    const series = await call('Series', {
      key,
      step: 'month',
      from: '1970-01-01',
      tz: 'Asia/Tokyo',
    });
    expect(series.items).toContainEqual({ at: expect.any(String), added: '5', removed: '2' });
  });

  it("keeps the value from a guest whom a rule's bound refuses", async () => {
    await call('SetRule', { prefix: 'vote:', max: 73_519_046 });
    await call('Set', { info_key: 'vote:a', info_num: 73_519_046 });
    const url = `${service.url}/v1/num-infos/key/vote:a/increment`;
    const response = await fetch(url, { method: 'POST' });
    expect(response.status).toBe(409);
    expect(await response.text()).not.toContain('7351904');
  });

  it('commits more changes at once than SQLite binds in one statement', async () => {
    const prefixes = Array.from({ length: 9 }, (_, index) => `kept:many:${index}:`);
    for (const prefix of prefixes) {
      const operations = Array.from({ length: 1000 }, (_, index) => ({
        op: 'set',
        info_key: `${prefix}${index}`,
        info_num: 1,
      }));
      await call('Batch', { operations });
    }
    const replies = await Promise.all(prefixes.map((prefix) => call('DeleteByPrefix', { prefix })));
    expect(replies.map(({ deleted }) => deleted)).toEqual(prefixes.map(() => '1000'));
  });

  it('expires what fell due while no instance ran', async () => {
    const expiring = { info_num: 4, ttl_ms: 1000 };
    await call('Create', { info_key: 'kept:brief', ...expiring });
    const hold = await call('Create', {
      info_key: 'kept:hold',
      returns_to: 'kept:stock',
      ...expiring,
    });
    await service.kill();
    await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(hold.expires_at)));
    await service.start();
    await eventually(async () => {
      expect((await call('Get', { info_key: 'kept:stock' })).info_num).toBe('4');
      expect((await send('Get', { info_key: 'kept:brief' })).status).toBe('NOT_FOUND');
    });
    const { items } = await call('History', { key: 'kept:stock' });
    expect(items).toMatchObject([{ op: 'return', by: '4', reason: 'kept:hold' }]);
  });
});
