import { api, create, MAX, other, problem, range, rows, seed } from './site.js';

const transact = (operations: object[], client = api) =>
  client.post('/transactions', { operations });

export function transactions() {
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
}
