import { eventually, stacks } from '../../support/index.js';
import { api, at, create, deploy, MAX, other, problem, range, rule, rules, site } from './site.js';

const transact = (...operations: object[]) => api.post('/transactions', { operations });
const valueOf = async (key: string) => (await other.get(at(key))).body.info_num;
const untilGone = (key: string) =>
  eventually(async () => (await other.get(at(key))).status === 404);
const msLeft = ({ body }) => Date.parse(body.expires_at) - Date.now();
const HOUR = 3_600_000;

describe.each(stacks)('on $name', (stack) => {
  deploy(stack, 'open', 'keyed');

  describe('a rule', () => {
    it('is set, read, listed, replaced and deleted, on any instance', async () => {
      const set = await rules.put('/r%2F1%25', { max: String(MAX), ttl_ms: 5 });
      expect(set.text).toBe(`{"prefix":"r/1%","max":${MAX},"ttl_ms":5}`);
      await rule('r/2', { min: 0 });
      const peer = (path: string) => site.keyed.http.get(`/v1/prefixes${path}`, site.asReader);
      expect((await peer('/r%2F1%25')).text).toBe(set.text);
      const first = (await peer('?prefix=r/&limit=1')).body;
      expect(first.items).toMatchObject([{ prefix: 'r/1%' }]);
      expect(
        (await peer(`?prefix=r/&cursor=${encodeURIComponent(first.next_cursor)}`)).body,
      ).toEqual({
        items: [{ prefix: 'r/2', min: 0 }],
        next_cursor: null,
      });
      await rule('r/1%', { min: 1 });
      expect((await peer('/r%2F1%25')).body).toEqual({ prefix: 'r/1%', min: 1 });
      expect((await rules.delete('/r%2F1%25')).status).toBe(204);
      expect(await peer('/r%2F1%25')).toMatchObject(problem(404, 'not_found'));
      expect(await rules.delete('/r%2F1%25')).toMatchObject(problem(404, 'not_found'));
    });

    it.each([
      [{}, 'body'],
      [{ min: 2, max: 1 }, 'min'],
      [{ history_days: 0 }, 'history_days'],
      [{ ttl: 5 }, 'ttl'],
    ])('refuses %j', async (body, field) => {
      expect(await rules.put('/x', body)).toMatchObject(problem(400, 'invalid_request', { field }));
    });

    it('needs an admin key to change', async () => {
      const put = await site.keyed.http.put('/v1/prefixes/x', { max: 1 }, site.asWriter);
      expect(put).toMatchObject(problem(403, 'forbidden'));
    });

    it('bounds every kind of write, on the other instance as soon as it is set', async () => {
      await other.put(at('cap:a'), { info_num: 900 });
      await create('free', 5000);
      await rule('cap:', { min: 0, max: 1000 });
      const past = problem(409, 'out_of_bounds');
      for (const answer of await Promise.all([
        other.post(`${at('cap:a')}/increment`, { by: 101 }),
        other.post(`${at('cap:a')}/increment`, { by: 101, max: 99_999 }),
        other.post(`${at('cap:b')}/increment`, { by: -1, create: true }),
        other.put(at('cap:a'), { info_num: -1 }),
        other.patch(at('cap:a'), { info_num: 1001 }),
        other.patch(at('free'), { info_key: 'cap:c' }),
        other.post('', { info_key: 'cap:d', info_num: 1001 }),
        transact({ op: 'set', info_key: 'cap:a', info_num: 1001 }),
      ])) {
        expect(answer).toMatchObject(past);
      }
      const raced = range(150).map((n) => (n % 2 ? api : other).post(`${at('cap:a')}/increment`));
      expect((await Promise.all(raced)).filter(({ status }) => status === 200)).toHaveLength(100);
      expect(await valueOf('cap:a')).toBe(1000);

      await rules.delete('/cap:');
      await rule('unrelated:', { max: 1 });
      expect((await other.post(`${at('cap:a')}/increment`)).body.info_num).toBe(1001);
    });

    it('lets a counter that is outside move towards its bounds, and no further out', async () => {
      await create('out:a', 50);
      await rule('out:', { min: 0, max: 10 });
      const set = async (body: object) => (await api.patch(at('out:a'), body)).status;
      expect([
        await set({ info_num: 51 }),
        await set({ info_num: -1 }),
        await set({ info_num: 40 }),
        await set({ name: 'Renamed', info_key: 'out:b' }),
      ]).toEqual([409, 409, 200, 200]);
    });

    it('takes each field from the longest prefix that sets it', async () => {
      await rule('n:', { max: 10, ttl_ms: HOUR });
      await rule('n:big', { max: 100 });
      const big = await api.put(at('n:big:1'), { info_num: 100 });
      expect(msLeft(big)).toBeGreaterThan(HOUR / 2);
      expect((await api.put(at('n:small'), { info_num: 11 })).status).toBe(409);
      expect(msLeft(await api.put(at('n:own'), { info_num: 1, ttl_ms: 60_000 }))).toBeLessThan(
        61_000,
      );
      expect((await api.put(at('n:kept'), { info_num: 1, persist: true })).body).not.toHaveProperty(
        'expires_at',
      );
    });
  });

  describe('an expiry', () => {
    it('is kept by writes without one, and shown by every read', async () => {
      const made = await api.post(`${at('e:1')}/increment`, {
        create: true,
        ttl_ms: HOUR,
        returns_to: 'e 2',
      });
      const { expires_at } = made.body;
      expect(expires_at).toMatch(/^\d{4}-.*Z$/);
      await api.post(`${at('e:1')}/increment`, { ttl_ms: 5 });
      const { body } = await api.put(at('e:1'), { info_num: 7 });
      expect(body).toEqual({ ...made.body, info_num: 7 });
      // Asked often, so that a board answers too.
      for (const n of range(8)) {
        expect((await other.get(`?prefix=e:&sort=info_num&limit=${n + 1}`)).body.items).toEqual([
          body,
        ]);
      }
      expect((await other.get(at('e:1'))).body).toEqual(body);
      expect((await api.patch(at('e:1'), { persist: true })).text).not.toMatch(/expires|returns/);
    });

    it('takes a counter from reads, lists and sums', async () => {
      await create('e:stays', 1);
      await api.post('', { info_key: 'e:goes', info_num: 2, ttl_ms: 300 });
      await untilGone('e:goes');
      expect((await api.get('/sum?prefix=e:')).body).toEqual({ sum: 1, count: 1 });
      expect((await api.get('?prefix=e:')).body.items).toHaveLength(1);
    });

    it('hides a counter from every write, before any sweep', async () => {
      await create('stock', 0);
      for (const n of range(10)) {
        await api.post('', { info_key: 'hold', info_num: 1, ttl_ms: 1, returns_to: 'stock' });
        await new Promise((resolve) => setTimeout(resolve, 3));
        const late = n % 2 ? api.patch(at('hold'), { persist: true }) : api.delete(at('hold'));
        expect(await late).toMatchObject(problem(404, 'not_found'));
        expect(await valueOf('stock')).toBe(n + 1);
      }
    });

    it.each([
      [{ returns_to: 'b' }, 'returns_to'],
      [{ returns_to: 'a', ttl_ms: 5 }, 'returns_to'],
      [{ persist: true, ttl_ms: 5 }, 'persist'],
      [{ ttl_ms: 0 }, 'ttl_ms'],
    ])('refuses %j, and leaves the idempotency key unused', async (fields, field) => {
      const key = { 'idempotency-key': JSON.stringify(fields) };
      const refused = await api.put(at('a'), { info_num: 1, ...fields }, key);
      expect(refused).toMatchObject(problem(400, 'invalid_request', { field }));
      expect((await api.put(at('a'), { info_num: 1 }, key)).status).toBe(201);
    });

    it('is replayed as it was first answered', async () => {
      const put = () =>
        api.put(at('a'), { info_num: 1, ttl_ms: HOUR }, { 'idempotency-key': 'ttl' });
      expect((await put()).text).toBe((await put()).text);
    });
  });

  describe('a hold', () => {
    const hold = (info_key: string, info_num: unknown, returns_to: string, ttl_ms = 100) => ({
      op: 'set',
      info_key,
      info_num,
      returns_to,
      ttl_ms,
    });

    it('returns exactly once, past any bound, and creates its target', async () => {
      await rule('full:', { max: 1 });
      await transact(...range(600).map((n) => hold(`h:${n}`, 2, `full:${n % 3}`)));
      await eventually(async () => (await api.get('/sum?prefix=h:')).body.count === 0);
      expect((await other.get('/sum?prefix=full:')).body).toEqual({ sum: 1200, count: 3 });
    });

    it('drops no unit in a chain or a ring of holds, nor with a target that is due', async () => {
      await transact(
        hold('c:1', 1, 'c:2'),
        hold('c:2', 10, 'c:3'),
        hold('c:3', 100, 'c:1'),
        hold('c:4', 1000, 'c:due', 101),
        { op: 'set', info_key: 'c:due', info_num: 0, ttl_ms: 100 },
      );
      await eventually(async () => !(await api.get('?prefix=c:')).text.includes('expires_at'));
      expect((await api.get('/sum?prefix=c:')).body.sum).toBe(1111);
    });

    it('waits while its units would overflow its target', async () => {
      await create('top', String(MAX));
      await transact(hold('h:1', 1, 'top', 1));
      await eventually(async () => msLeft(await api.get(at('h:1'))) > 30_000);
      expect((await api.get('/sum')).text).toContain(`"sum":${MAX + 1n},`);
    });
  });
});
