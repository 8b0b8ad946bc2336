import { randomUUID } from 'node:crypto';
import { stacks } from '../../support/index.js';
import { api, create, deploy, MAX, other, problem, range, rows, seed } from './site.js';

const transact = (operations: object[], client = api) =>
  client.post('/transactions', { operations });

const once = (key: string = randomUUID()) => ({ 'idempotency-key': key });

describe.each(stacks)('on $name', (stack) => {
  deploy(stack, 'open', 'keyed');

  describe('a batch', () => {
    it('applies each operation on its own, in order, and is replayed whole', async () => {
      await seed({ a: 1, gone: 1 });
      const operations = [
        { op: 'increment', info_key: 'a', by: -1, min: 0 },
        { op: 'increment', info_key: 'a', by: -1, min: 0 },
        { op: 'increment', info_key: 'a', by: 1.5 },
        { op: 'delete', info_key: 'gone' },
        { op: 'increment', info_key: 'gone' },
        { op: 'set', info_key: 'b', info_num: 1, if_absent: true, if_num: 1 },
        { op: 'set', info_key: 'b', info_num: 5 },
        { op: 'set', info_key: 'b', info_num: 6, name: 'B' },
        { op: 'set', info_key: 'b', info_num: String(MAX) },
      ];
      const headers = once();
      const first = await api.post('/batch', { operations }, headers);
      expect(first.body.results).toMatchObject([
        { info_key: 'a', info_num: 0 },
        { error: { status: 409, code: 'out_of_bounds', info_key: 'a', current: 0 } },
        { error: { code: 'invalid_request', field: 'operations[2].by' } },
        null,
        { error: { code: 'not_found', detail: expect.stringContaining('gone') } },
        { error: { code: 'invalid_request', field: 'operations[5].if_num' } },
        { name: '', info_num: 5 },
        { name: 'B', info_num: 6 },
        { info_key: 'b' },
      ]);
      const again = await other.post('/batch', { operations }, headers);
      expect(again).toMatchObject({ text: first.text, headers: { 'idempotent-replayed': 'true' } });
      expect(await rows()).toMatchObject([{ info_num: '0' }, { info_num: String(MAX) }]);
      const changed = await api.post('/batch', { operations: operations.slice(1) }, headers);
      expect(changed).toMatchObject(problem(422, 'idempotency_mismatch'));
    });

    it('repeats an increment until it is refused', async () => {
      await seed({ a: 3 });
      const take = { op: 'increment', info_key: 'a', by: -1, min: 0, times: 5 };
      const operations = [
        { op: 'increment', info_key: 'b', create: true, times: 1990 },
        take,
        take,
      ];
      const headers = once();
      const first = await api.post('/batch', { operations }, headers);
      const error = expect.objectContaining({ code: 'out_of_bounds', current: 0 });
      expect(first.body.results).toEqual([
        expect.objectContaining({ info_key: 'b', info_num: 1990 }),
        { error, applied: 3, counter: expect.objectContaining({ info_num: 0 }) },
        { error },
      ]);
      expect((await other.post('/batch', { operations }, headers)).text).toBe(first.text);
      expect(await rows()).toMatchObject([{ info_num: '0' }, { info_num: '1990' }]);

      const tooMany = await api.post('/batch', { operations: [...operations, take] });
      expect(tooMany.body).toMatchObject({ status: 400, field: 'operations' });
      const inTransaction = await api.post('/transactions', { operations: [take] });
      expect(inTransaction.body).toMatchObject({ status: 400, field: 'operations[0].times' });
    });

    it('stores counters that change by the same amount, at both ends of the range', async () => {
      const keys = range(20).map((n) => `k${n}`);
      for (const value of [0n, MAX, -1n, MAX, 0n, -MAX - 1n, -1n, -MAX - 1n, MAX]) {
        const operations = keys.map((info_key) => ({
          op: 'set',
          info_key,
          info_num: String(value),
        }));
        await api.post('/batch', { operations });
        expect(await rows()).toMatchObject(keys.map(() => ({ info_num: String(value) })));
      }
    });

    it.each([0, 1001])('refuses %d operations', async (count) => {
      const operations = range(count).map(() => ({ op: 'delete', info_key: 'a' }));
      expect(await api.post('/batch', { operations })).toMatchObject(
        problem(400, 'invalid_request'),
      );
    });
  });

  describe('transactions', () => {
    it('applies operations in order, showing each counter as its operation left it', async () => {
      await seed({ a: 10, b: 1 });
      const { status, body } = await transact([
        { op: 'increment', info_key: 'a', by: -3, if_num: 10 },
        { op: 'increment', info_key: 'a', if_num: 7 },
        { op: 'set', info_key: 'c', info_num: 3, if_absent: true },
        { op: 'delete', info_key: 'b' },
      ]);
      expect(status).toBe(200);
      expect(body.items).toMatchObject([{ info_num: 7 }, { info_num: 8 }, { info_num: 3 }, null]);
      expect((await other.get('')).body.items).toEqual(body.items.slice(1, 3));
    });

    it('gives a new id to a key that is deleted and set again', async () => {
      const { id } = await create('a');
      await transact([
        { op: 'delete', info_key: 'a' },
        { op: 'set', info_key: 'a', info_num: 1 },
      ]);
      expect((await other.get('/key/a')).body.id).toBeGreaterThan(id);
      expect((await other.get(`/${id}`)).status).toBe(404);
    });

    it.each([
      [{ op: 'increment', by: -3, min: 0 }, 409, 'out_of_bounds', { current: 2 }],
      [{ op: 'increment', by: String(MAX) }, 409, 'overflow', { current: 2 }],
      [{ op: 'set', info_num: 0, if_num: 1 }, 409, 'condition_failed', { current: 2 }],
      [{ op: 'set', info_num: 0, if_absent: true }, 409, 'condition_failed', { current: 2 }],
      [{ op: 'delete', info_key: 'x', if_num: 0 }, 409, 'condition_failed', { current: null }],
      [{ op: 'increment', info_key: 'x' }, 404, 'not_found', {}],
    ])('applies nothing when %j is refused', async (operation, status, code, details) => {
      await seed({ a: 1, b: 1 });
      const before = await rows();
      const answer = await transact([
        { op: 'increment', info_key: 'a' },
        { op: 'delete', info_key: 'b' },
        { op: 'set', info_key: 'c', info_num: 1 },
        { info_key: 'a', ...operation },
      ]);
      expect(answer).toMatchObject(problem(status, code, { operation_index: 3, ...details }));
      expect(await rows()).toEqual(before);
    });

    it('takes 1,000 operations and no more', async () => {
      const sets = range(1001).map((n) => ({ op: 'set', info_key: `k${n}`, info_num: n }));
      expect(await transact(sets)).toMatchObject(problem(400, 'invalid_request'));
      expect((await transact(sets.slice(1))).body.items).toHaveLength(1000);
      expect((await other.get('/sum')).body).toEqual({ sum: 500_500, count: 1000 });
    });

    it('never shows a changed sum while transfers race', async () => {
      await seed({ k0: 100, k1: 100, k2: 100 });
      const sums = await Promise.all(
        range(60).map(async (n) => {
          const transfer = [
            { op: 'increment', info_key: `k${n % 3}`, by: -n },
            { op: 'increment', info_key: `k${(n + 1) % 3}`, by: n },
          ];
          expect((await transact(transfer, n % 2 ? api : other)).status).toBe(200);
          const { items } = (await api.get('/lookup?key=k0&key=k1&key=k2')).body;
          const lookedUp = items[0].info_num + items[1].info_num + items[2].info_num;
          return [lookedUp, (await other.get('/sum')).body.sum];
        }),
      );
      expect(new Set(sums.flat())).toEqual(new Set([300]));
    });
  });

  describe('idempotency', () => {
    it.each([
      ['POST', '', { info_key: 'b', info_num: String(MAX) }],
      ['PUT', '/key/b', { info_num: 1 }],
      ['PATCH', '/key/a', { info_key: 'b' }],
      ['DELETE', '/key/a', undefined],
      ['DELETE', '?prefix=a', undefined],
      ['POST', '/key/a/increment', { by: 2 }],
      ['POST', '/transactions', { operations: [{ op: 'increment', info_key: 'a' }] }],
    ])('replays %s "%s" on another instance', async (method, path, body) => {
      await create('a');
      const headers = once();
      const first = await api.request(method, path, body, headers);
      expect(first.status).toBeLessThan(300);
      expect(first.headers['idempotent-replayed']).toBeUndefined();
      await api.put('/key/a', { info_num: 77 });
      const before = await rows();

      const again = await other.request(method, path, body, headers);
      expect(again).toMatchObject({ status: first.status, text: first.text });
      expect(again.headers.etag).toBe(first.headers.etag);
      expect(again.headers['idempotent-replayed']).toBe('true');
      expect(await rows()).toEqual(before);
    });

    it('applies concurrent repeats once', async () => {
      await create('a');
      const headers = once();
      const answers = await Promise.all(
        range(20).map((n) => (n % 2 ? api : other).post('/key/a/increment', {}, headers)),
      );
      expect(answers.map(({ body }) => body.info_num)).toEqual(range(20).fill(1));
      expect(answers.filter((answer) => answer.headers['idempotent-replayed'])).toHaveLength(19);
      expect(await rows()).toMatchObject([{ info_num: '1' }]);
    });

    it('replays a refusal after its cause has gone', async () => {
      await create('a');
      const headers = once();
      const buy = () => api.post('/key/a/increment', { by: -1, min: 0 }, headers);
      const first = await buy();
      await api.put('/key/a', { info_num: 5 });
      const replay = { status: 409, text: first.text, headers: { 'idempotent-replayed': 'true' } };
      expect(await buy()).toMatchObject(replay);
    });

    it('refuses the same key with another request', async () => {
      await create('a');
      const headers = once();
      await api.post('/key/a/increment', { by: 1 }, headers);
      for (const answer of [
        await other.post('/key/a/increment', { by: 2 }, headers),
        await other.post('/key/b/increment', { by: 1 }, headers),
        await other.delete('/key/a', headers),
      ]) {
        expect(answer).toMatchObject(problem(422, 'idempotency_mismatch'));
      }
      expect(await rows()).toMatchObject([{ info_num: '1' }]);
    });

    it('sees the same request through spacing and the order of fields', async () => {
      await create('a');
      const headers = once();
      await api.post('/key/a/increment', '{"by":1,"max":9}', headers);
      const again = await api.post('/key/a/increment', '{ "max": 9, "by": 1 }\n', headers);
      expect(again).toMatchObject({ status: 200, body: { info_num: 1 } });
    });

    it('tells keys apart by case', async () => {
      await create('a');
      await api.post('/key/a/increment', {}, once('order'));
      expect((await api.post('/key/a/increment', {}, once('ORDER'))).body.info_num).toBe(2);
    });
  });
});
