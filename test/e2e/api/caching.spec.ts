import { eventually, stacks } from '../../support/index.js';
import { api, at, create, deploy, MAX, other, problem, range, rows, site } from './site.js';

const MEMORY = 'numinfo; hit; detail=memory';
const REDIS = 'numinfo; hit; detail=redis';
const DATABASE = 'numinfo; fwd=miss; detail=database';

const invalidate = () => site.open.http.post('/v1/cache/invalidate');
const level = async (path: string, client = api) =>
  (await client.get(path)).headers['cache-status'];

describe.each(stacks)('on $name', (stack) => {
  deploy(stack, 'open', 'keyed');

  describe('caching', () => {
    it.each(['/key/a', '', '/sum', '/key/a/rank', '/lookup?key=a'])(
      'answers 304 at "%s" until the counter changes',
      async (path) => {
        await create('a');
        await create('b', 1);
        const { etag, 'cache-control': control } = (await api.get(path)).headers;
        expect(control).toBe('no-cache');
        for (const tags of [etag, `W/${etag}`, `"other", ${etag}`, '*']) {
          const answer = await other.get(path, { 'if-none-match': tags });
          expect(answer).toMatchObject({ status: 304, text: '', headers: { etag } });
        }
        await api.post('/key/a/increment', { by: 2 });
        expect((await other.get(path, { 'if-none-match': etag })).status).toBe(200);
      },
    );

    it('gives a write the ETag that the next read has', async () => {
      for (const write of [
        () => api.post('', { info_key: 'a' }),
        () => api.put(at('a'), { info_num: 5 }),
        () => api.patch(at('a'), { name: 'A' }),
        () => api.post('/key/a/increment'),
      ]) {
        const { etag } = (await write()).headers;
        expect(etag).toMatch(/^".+"$/);
        expect((await other.get(at('a'))).headers.etag).toBe(etag);
      }
    });

    it('lets one of two updates with the same If-Match through', async () => {
      await create('a');
      const headers = { 'if-match': (await api.get(at('a'))).headers.etag };
      const answers = await Promise.all([
        api.patch(at('a'), { info_num: 1 }, headers),
        other.patch(at('a'), { info_num: 2 }, headers),
      ]);
      const [won, lost] = answers.sort((a, b) => a.status - b.status);
      expect(won.status).toBe(200);
      const details = { info_key: 'a', current: won.body.info_num };
      expect(lost).toMatchObject(problem(412, 'precondition_failed', details));
    });

    it('deletes only on a match', async () => {
      const { id } = await create('a');
      const { etag } = (await api.get(at('a'))).headers;
      for (const tags of ['"other"', 'W/"other"']) {
        expect((await api.delete(`/${id}`, { 'if-match': tags })).status).toBe(412);
      }
      expect((await api.patch(at('a'), { name: '' }, { 'if-match': '*' })).status).toBe(200);
      expect((await api.delete(at('a'), { 'if-match': `"other", ${etag}` })).status).toBe(204);
    });

    it('knows its ETag after a compressing proxy has rewritten it', async () => {
      await create('a');
      const { etag } = (await api.get(at('a'))).headers;
      for (const tag of [`W/${etag}`, etag.replace(/"$/, '-gzip"')]) {
        expect((await api.get(at('a'), { 'if-none-match': tag })).status).toBe(304);
        expect((await api.put(at('a'), { info_num: 0 }, { 'if-match': tag })).status).toBe(200);
      }
    });

    it('accepts in If-Match the ETag of a read with int64=string', async () => {
      await create('a');
      const { etag } = (await api.get('/key/a?int64=string')).headers;
      const answer = await api.patch('/key/a?int64=string', { info_num: 1 }, { 'if-match': etag });
      expect(answer.status).toBe(200);
    });

    it('never overwrites through a PUT whose If-Match is out of date', async () => {
      await create('a', 1);
      const answer = await api.put(at('a'), { info_num: 2 }, { 'if-match': '"other"' });
      expect(answer).toMatchObject(problem(412, 'precondition_failed'));
      expect(await rows()).toMatchObject([{ info_num: '1' }]);
    });

    it('names the level that answered', async () => {
      await create('a');
      // Redis is filled after the answer is sent, so the other instance may look too early.
      await eventually(async () => {
        await invalidate();
        expect(await level(at('a'))).toBe(DATABASE);
        expect(await level(at('a'))).toBe(MEMORY);
        expect(await level(at('a'), other)).toBe(site.hasRedis ? REDIS : DATABASE);
      });
      expect(await level(at('a'), other)).toBe(MEMORY);
    });

    it('makes a lookup of any set of counters that it holds, and holds those of a lookup', async () => {
      const lookUp = async (...key: string[]) => {
        const { headers, body } = await other.post('/lookup', { key });
        return [headers['cache-status'], ...body.items.map((item) => item?.info_num)];
      };
      await Promise.all([create('a', 1), create('b', 2)]);
      await invalidate();
      expect(await lookUp('a', 'b', 'none')).toEqual([DATABASE, 1, 2, undefined]);
      expect(await lookUp('none', 'b', 'b')).toEqual([MEMORY, undefined, 2, 2]);
      expect(await level('/lookup?key=b&key=a', other)).toBe(MEMORY);
      expect(await level(at('a'), other)).toBe(MEMORY);

      await api.post('/key/b/increment');
      expect((await lookUp('a', 'b')).slice(1)).toEqual([1, 3]);
      await create('none', 4);
      expect((await lookUp('none', 'b')).slice(1)).toEqual([4, 3]);
      await api.patch(at('a'), { info_key: 'c' });
      expect((await lookUp('a', 'b')).slice(1)).toEqual([undefined, 3]);
      await site.sql('UPDATE num_info SET info_num = 9');
      await invalidate();
      expect(await lookUp('a', 'b')).toEqual([DATABASE, undefined, 9]);
    });

    it('loads only the counters that a lookup lacks, from Redis if another instance has read them', async () => {
      await Promise.all([create('a', 1), create('b', 2)]);
      const lookUp = async (client, ...key: string[]) =>
        (await client.post('/lookup', { key })).headers['cache-status'];
      await eventually(async () => {
        await invalidate();
        expect(await lookUp(api, 'a', 'b')).toBe(DATABASE);
        expect(await lookUp(other, 'b', 'a')).toBe(site.hasRedis ? REDIS : DATABASE);
      });
      await site.sql('UPDATE num_info SET info_num = 9');
      const { body } = await other.post('/lookup', { key: ['a', 'none'] });
      expect(body.items).toMatchObject([{ info_num: 1 }, null]);
    });

    it('reads a lookup of many uncached keys as a whole', async () => {
      await create('a', 1);
      const key = [...range(200).map(String), 'a'];
      const { body } = await other.post('/lookup', { key });
      expect(body.items).toMatchObject([...Array(200).fill(null), { info_num: 1 }]);
      await create('7', 2);
      expect((await other.post('/lookup', { key })).body.items[7]).toMatchObject({ info_num: 2 });
    });

    it('serves what it has just written from memory', async () => {
      await create('a');
      await api.post('/key/a/increment');
      expect(await level(at('a'))).toBe(MEMORY);
    });

    it('shows a change made by hand in SQL once the cache is invalidated', async () => {
      await create('a', 1);
      await other.get(at('a'));
      await site.sql('UPDATE num_info SET info_num = 2');
      expect((await other.get(at('a'))).body.info_num).toBe(1);
      await invalidate();
      expect((await other.get(at('a'))).body.info_num).toBe(2);
    });

    it.each([
      '?prefix=game:&sort=-info_num',
      '/sum?prefix=game:',
      '/key/game:u1/rank?prefix=game:',
    ])('keeps %s cached through writes under another prefix', async (path) => {
      await create('game:u1', 1);
      const before = await api.get(path);
      await other.post('/key/views:home/increment', { create: true });
      expect(await level(path)).toBe(MEMORY);
      await other.post('/key/game:u2/increment', { create: true, by: 2 });
      expect((await api.get(path)).text).not.toBe(before.text);
    });
  });

  describe('watch', () => {
    let response;
    afterEach(() => response.destroy());

    /** Gives a function that lists the data of the events so far. */
    async function listen(client, query: string) {
      response = await client.open('GET', `/watch?${query}`);
      expect(response.headers['content-type']).toBe('text/event-stream; charset=utf-8');
      let text = '';
      response.setEncoding('utf8').on('data', (chunk) => (text += chunk));
      return () => [...text.matchAll(/^data: ?(.*)\n/gm)].map(([, data]) => JSON.parse(data));
    }

    it('sends each counter now, then those that change', async () => {
      const [a, b] = [await create('a', 1), await create('b', 2)];
      const events = await listen(api, 'key=a&key=b');
      await eventually(() => expect(events()).toEqual([a, b]));
      await create('unwatched');
      await api.post('/key/b/increment');
      await eventually(() => expect(events()).toEqual([a, b, { ...b, info_num: 3 }]));
    });

    it('follows writes on another instance to the last, and never goes back', async () => {
      await create('a');
      const events = await listen(other, 'key=a');
      await Promise.all(range(100).map(() => api.post('/key/a/increment')));
      await eventually(() => expect(events().at(-1).info_num).toBe(100));
      const values = events().map(({ info_num }) => info_num);
      expect(values).toEqual(values.toSorted((a, b) => a - b));
    });

    it('follows a counter from before its creation to after its deletion', async () => {
      const events = await listen(other, 'key=a&int64=string');
      const latestIs = (data) => eventually(() => expect(events().at(-1)).toEqual(data));
      await latestIs({ info_key: 'a' });
      const counter = await create('a', String(MAX));
      await latestIs({ ...counter, info_num: String(MAX) });
      await api.delete(at('a'));
      await latestIs({ info_key: 'a' });
    });
  });
});
