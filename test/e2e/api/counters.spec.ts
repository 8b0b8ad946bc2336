import { stacks } from '../../support/index.js';
import { api, at, create, deploy, MAX, MIN, other, problem, range, rows } from './site.js';

const increment = (body?: object, client = api) => client.post('/key/a/increment', body);

describe.each(stacks)('on $name', (stack) => {
  deploy(stack, 'open', 'keyed');

  describe('counters', () => {
    it('creates a counter and reads it by id and by key on either instance', async () => {
      const fields = { name: 'Likes', info_key: 'post:7:likes', info_num: 42 };
      const created = await api.post('', fields);
      expect(created).toMatchObject({ status: 201, body: fields });
      for (const client of [api, other]) {
        for (const path of [`/${created.body.id}`, at('post:7:likes'), `${at('post:7:likes')}/`]) {
          expect((await client.get(path)).body).toEqual({ id: created.body.id, ...fields });
        }
      }
    });

    it('starts a counter at 0 with an empty name', async () => {
      expect((await api.post('', { info_key: 'a' })).body).toMatchObject({ name: '', info_num: 0 });
    });

    it('lets one of many creators of a key win', async () => {
      const answers = await Promise.all(
        [api, other, api, other].map((client) => client.post('', { info_key: 'a' })),
      );
      expect(answers.map(({ status }) => status).sort()).toEqual([201, 409, 409, 409]);
      expect(answers.find(({ status }) => status === 409)).toMatchObject(
        problem(409, 'key_exists'),
      );
    });

    it('answers 404 for what is absent, until it is created', async () => {
      for (const path of ['/987654321', at('a')]) {
        expect(await api.get(path)).toMatchObject(problem(404, 'not_found'));
        expect(await api.patch(path, { info_num: 1 })).toMatchObject(problem(404, 'not_found'));
        expect(await api.delete(path)).toMatchObject(problem(404, 'not_found'));
      }
      await other.post('', { info_key: 'a' });
      expect((await api.get(at('a'))).status).toBe(200);
    });

    it('patches only the given fields, by id or by key', async () => {
      const { id } = await create('a', 1);
      await api.get(at('a'));
      expect((await api.patch(`/${id}`, { name: 'A' })).body).toMatchObject({ info_num: 1 });
      const expected = { id, name: 'A', info_key: 'a', info_num: 2 };
      expect((await other.patch(at('a'), { info_num: 2 })).body).toEqual(expected);
      expect((await api.get(`/${id}`)).body).toEqual(expected);
    });

    it('renames a counter, unless the key is taken', async () => {
      const counter = await create('old', 1);
      await create('taken');
      await Promise.all([other.get(at('old')), other.get(at('new'))]);
      const clash = await api.patch(at('old'), { info_key: 'taken', info_num: 9 });
      expect(clash).toMatchObject(problem(409, 'key_exists'));
      await api.patch(at('old'), { info_key: 'new' });
      expect((await other.get(at('old'))).status).toBe(404);
      expect((await other.get(at('new'))).body).toEqual({ ...counter, info_key: 'new' });
    });

    it('deletes a counter and never reuses its id', async () => {
      const { id } = await create('a');
      await Promise.all([other.get(`/${id}`), other.get(at('a'))]);
      expect(await api.delete(`/${id}`)).toMatchObject({ status: 204, text: '' });
      expect((await other.get(at('a'))).status).toBe(404);
      expect((await other.post('', { info_key: 'a' })).body.id).toBeGreaterThan(id);
      expect((await other.get(`/${id}`)).status).toBe(404);
    });

    it('creates or sets with PUT', async () => {
      const created = await api.put(at('a'), { info_num: 5, name: 'A' });
      expect(created.status).toBe(201);
      const set = await api.put(at('a'), { info_num: 3 });
      expect(set).toMatchObject({ status: 200, body: { ...created.body, info_num: 3 } });
    });

    it.each([
      ['greater', 6, 6],
      ['greater', 4, 5],
      ['less', 4, 4],
      ['less', 6, 5],
    ])('PUT only_if %s with %i over 5 leaves %i', async (only_if, info_num, left) => {
      expect((await api.put(at('a'), { info_num: 5, only_if })).status).toBe(201);
      const answer = await api.put(at('a'), { info_num, only_if });
      expect(answer).toMatchObject({ status: 200, body: { info_num: left } });
    });

    it.each([MAX, MIN, 2n ** 53n + 1n].map(String))('keeps every digit of %s', async (digits) => {
      const bare = await api.post('', `{"info_key":"bare","info_num":${digits}}`);
      const quoted = await api.post('?int64=string', { info_key: 'quoted', info_num: digits });
      expect(bare.text).toContain(`"info_num":${digits}`);
      expect(quoted.body.info_num).toBe(digits);
      for (const client of [other, other, api]) {
        for (const path of [at('bare'), at('quoted'), '', '/lookup?key=bare']) {
          const asStrings = `${path}${path.includes('?') ? '&' : '?'}int64=string`;
          expect((await client.get(path)).text).toContain(`"info_num":${digits}`);
          expect((await client.get(asStrings)).text).toContain(`"info_num":"${digits}"`);
        }
      }
    });

    it('tells keys apart byte for byte', async () => {
      // prettier-ignore
      const keys = [
      'a', 'A', 'a ', ' a', '\u00e9', 'e\u0301', 'e', '😀', '😁', 'a/b', 'a%2Fb', 'a/', 'a+b', 'a b', 'a?b#c',
      'a;b', '...', '../a', 'a/increment', 'sum', '1', '01', '__proto__', `'";--\\`, '$&', ':', '::',
      'k'.repeat(255), '😀'.repeat(255), ':'.repeat(255),
    ];
      await Promise.all(keys.map((key, index) => create(key, index)));
      await Promise.all(keys.map((key) => api.post(`${at(key)}/increment`)));
      for (const client of [other, other, api]) {
        const answers = await Promise.all(keys.map((key) => client.get(at(key))));
        expect(answers.map(({ body }) => [body.info_key, body.info_num])).toEqual(
          keys.map((key, index) => [key, index + 1]),
        );
      }
    });

    it.each(['2024-01-01T00:00:00.000Z', '_function_x', ':base64:AA', '<b>"😀"\\', '123'])(
      'keeps the name %s as text at every level',
      async (name) => {
        await api.post('', { info_key: 'a', name });
        for (const client of [other, other, api]) {
          expect((await client.get(at('a'))).body.name).toBe(name);
        }
      },
    );

    it.each([
      'application/x-www-form-urlencoded',
      'text/plain',
      'json',
      '',
      'application/json; charset=utf-8',
    ])('reads a body sent as "%s" as JSON, and no body as {}', async (type) => {
      await create('a');
      await api.put('/key/a', '{"info_num":2}', { 'content-type': type });
      await api.post('/key/a/increment', '{"by":3}', { 'content-type': type });
      await api.post('/key/a/increment', '', { 'content-type': type });
      expect(await rows()).toMatchObject([{ info_num: '6' }]);
    });
  });

  describe('increments', () => {
    it('adds 1 by default, or any amount', async () => {
      const counter = await create('a', 10);
      expect(await increment()).toMatchObject({ status: 200, body: { ...counter, info_num: 11 } });
      expect((await increment({ by: -20 })).body.info_num).toBe(-9);
      expect((await increment({ by: '4' })).body.info_num).toBe(-5);
      expect((await increment({ by: 0 })).body.info_num).toBe(-5);
    });

    it('creates an absent counter only when asked, and only within bounds', async () => {
      expect(await increment()).toMatchObject(problem(404, 'not_found'));
      expect((await increment({ create: true, by: 2, max: 1 })).status).toBe(409);
      expect(await rows()).toEqual([]);
      const answer = await increment({ create: true, by: 2 });
      expect(answer).toMatchObject({ status: 200, body: { info_key: 'a', info_num: 2 } });
    });

    it.each([
      [{ by: -5, min: 0 }, 0],
      [{ by: 5, max: 10 }, 10],
      [{ by: 1, min: 100 }, 6],
      [{ by: -1, max: 0 }, 4],
    ])('lets %j take 5 to %i', async (body, info_num) => {
      await create('a', 5);
      expect(await increment(body)).toMatchObject({ status: 200, body: { info_num } });
    });

    it.each([
      { by: -6, min: 0 },
      { by: 6, max: 10 },
    ])('refuses %j at 5', async (body) => {
      await create('a', 5);
      const refusal = problem(409, 'out_of_bounds', { info_key: 'a', current: 5 });
      expect(await increment(body)).toMatchObject(refusal);
      expect(await rows()).toMatchObject([{ info_num: '5' }]);
    });

    it.each([
      [MAX, 1n],
      [MIN, -1n],
    ])('reaches %d and goes no further', async (end, step) => {
      await create('a', String(end - step));
      expect((await increment({ by: String(step) })).text).toContain(`"info_num":${end}`);
      const refusal = await increment({ by: String(step) });
      expect(refusal).toMatchObject(problem(409, 'overflow', { info_key: 'a' }));
      expect(refusal.text).toContain(`"current":${end}`);
      expect(await rows()).toMatchObject([{ info_num: String(end) }]);
    });

    it('sells exactly the stock, showing each buyer a different remainder', async () => {
      await create('a', 50);
      const answers = await Promise.all(
        range(80).map((n) => increment({ by: -1, min: 0 }, n % 2 ? api : other)),
      );
      const left = answers.filter(({ status }) => status === 200).map(({ body }) => body.info_num);
      expect(left.sort((a, b) => a - b)).toEqual(range(50));
      expect(answers.filter(({ status }) => status === 409)).toHaveLength(30);
    });

    it('counts every racing increment of a counter that does not exist yet', async () => {
      await Promise.all(range(40).map((n) => increment({ create: true }, n % 2 ? api : other)));
      expect(await rows()).toMatchObject([{ info_num: '40' }]);
    });

    it('never fails a good request for a bad one in its batch', async () => {
      await create('a');
      await create('full', String(MAX));
      const bad = [
        () => api.post('/key/full/increment'),
        () => api.post('/key/absent/increment'),
        () => api.post('', { info_key: 'a' }),
        () => api.patch('/key/full', { info_key: 'a' }),
        () => api.post('/key/a/increment', { by: 0.5 }),
      ];
      const pairs = await Promise.all(
        range(50).map((n) => Promise.all([api.post('/key/a/increment'), bad[n % 5]()])),
      );
      expect(pairs.map((pair) => pair.map(({ status }) => status))).toEqual(
        range(50).map((n) => [200, [409, 404, 409, 409, 400][n % 5]]),
      );
      expect(await rows()).toMatchObject([{ info_num: '50' }, { info_num: String(MAX) }]);
    });
  });
});
