import { stacks } from '../../support/index.js';
import {
  api,
  at,
  create,
  deploy,
  keysOf,
  MAX,
  MIN,
  other,
  problem,
  range,
  rows,
  seed,
} from './site.js';

const under = (prefix: string) => `prefix=${encodeURIComponent(prefix)}`;

async function pages(query: string) {
  const found = [];
  for (let cursor = ''; cursor !== null;) {
    const client = found.length % 2 ? api : other;
    const answer = await client.get(`?${query}${cursor && `&cursor=${cursor}`}`);
    found.push(keysOf(answer).join(''));
    cursor = answer.body.next_cursor;
  }
  return found;
}

describe.each(stacks)('queries on $name', (stack) => {
  deploy(stack, 'open', 'keyed');

  it.each([
    ['', ['ca', 'Eb', 'd']],
    ['sort=-id', ['db', 'Ea', 'c']],
    ['sort=info_key', ['Ea', 'bc', 'd']],
    ['sort=-info_key', ['dc', 'ba', 'E']],
    ['sort=info_num', ['dc', 'Eb', 'a']],
    ['sort=-info_num', ['ac', 'Eb', 'd']],
  ])('pages through "%s", with ties by id', async (sort, expected) => {
    await seed({ c: 9, a: 10, E: 9, b: 9, d: -1 });
    expect(await pages(`limit=2&${sort}`)).toEqual(expected);
  });

  it('pages between values that a double cannot tell apart', async () => {
    await seed({ a: String(MAX - 1n), b: String(MAX), c: String(MAX - 2n), d: String(MIN) });
    expect(await pages('limit=1&sort=-info_num')).toEqual(['b', 'a', 'c', 'd']);
  });

  it('gives 100 counters a page unless told otherwise', async () => {
    expect((await api.get('')).body).toEqual({ items: [], next_cursor: null });
    await seed(Object.fromEntries(range(101).map((n) => [`k${n}`, n])));
    expect((await api.get('')).body.items).toHaveLength(100);
    expect((await api.get('?limit=1000')).body.items).toHaveLength(101);
  });

  it('goes on from a cursor whose counter has been deleted', async () => {
    await seed({ a: 1, b: 2, c: 3 });
    const { next_cursor } = (await api.get('?limit=2')).body;
    await api.delete(at('b'));
    expect(keysOf(await api.get(`?limit=2&cursor=${next_cursor}`))).toEqual(['c']);
  });

  it('refuses a cursor from another sort order', async () => {
    await seed({ a: 1, b: 2 });
    const { next_cursor } = (await api.get('?limit=1&sort=info_key')).body;
    const answer = await api.get(`?sort=-info_num&cursor=${next_cursor}`);
    expect(answer).toMatchObject(problem(400, 'invalid_request'));
  });

  it.each([
    ['?offset=1', 'offset needs sort'],
    ['?sort=info_key&ties=id', 'ties needs sort'],
    ['?sort=info_num&offset=1&cursor=x', 'offset must not be given with a cursor'],
    ['?sort=info_num&offset=-1', 'offset must be a whole number'],
    ['/key/a/rank?sort=id', 'sort must be one of info_num, -info_num'],
    ['/key/a/rank?ties=dense', 'ties must be one of id, shared'],
  ])('refuses %s', async (path, cause) => {
    const { status, body } = await api.get(path);
    expect([status, body.detail.replaceAll('"', '')]).toEqual([
      400,
      expect.stringContaining(cause),
    ]);
  });

  it('checks each key of a rank whose URL it has learnt', async () => {
    await seed({ 'g:a': 1, 'g:b/c': 2, 'h:a': 3 });
    const statusOf = async (key) => (await api.get(`/key/${key}/rank?prefix=g:`)).status;
    const statuses = [];
    for (const key of ['g:a', 'g:b%2Fc', 'g:z', 'h:a', 'g:%00', 'g:%ff'])
      statuses.push(await statusOf(key));
    expect(statuses).toEqual([200, 200, 404, 400, 400, 400]);
  });

  it('takes a prefix literally, wherever it ends', async () => {
    // prettier-ignore
    const keys = [
      'a', 'a_b', 'axb', 'a%b', 'A_b', 'a\\b', 'a b', 'a*', 'a[x]', 'a!b', 'a:b:c', 'a:bc', 'b',
      'a😀', 'a\uffff', 'a\u{10ffff}', 'a\u{10ffff}z', 'a\ud7ff', 'a\ue000',
    ];
    await seed(Object.fromEntries(keys.map((key) => [key, 1])));
    for (const prefix of [...keys, '', 'a_', 'a%', 'a\\', 'a ', 'a[', 'a:', 'a:b', '%', 'none']) {
      const members = keys.filter((key) => key.startsWith(prefix));
      const { length } = members;
      expect([prefix, keysOf(await api.get(`?${under(prefix)}`))]).toEqual([prefix, members]);
      expect((await api.get(`/sum?${under(prefix)}`)).body).toEqual({ sum: length, count: length });
    }
  });

  it('ranks a counter in its prefix as the leaderboard does', async () => {
    await seed({ 'g:a': 5, 'g:b': 9, 'g:c': 5, 'g:d': 1, 'g:e': 7, 'h:a': 100 });
    const board = keysOf(await api.get('?prefix=g:&sort=-info_num'));
    expect(board).toEqual(['g:b', 'g:e', 'g:a', 'g:c', 'g:d']);
    for (const [index, key] of board.entries()) {
      const answer = await api.get(`${at(key)}/rank?prefix=g:&around=1`);
      expect(answer.body).toMatchObject({ rank: index + 1, total: 5 });
      expect(keysOf(answer)).toEqual(board.slice(Math.max(0, index - 1), index + 2));
    }
    expect((await api.get('/key/g:b/rank')).body).toMatchObject({ rank: 2, total: 6 });
    expect(await api.get('/key/g:z/rank?prefix=g:')).toMatchObject(problem(404, 'not_found'));
    expect([400, 404]).toContain((await api.get('/key/h:a/rank?prefix=g:')).status);
  });

  it.each([MAX, MIN])('sums three times %d exactly', async (value) => {
    await seed({ a: String(value), b: String(value), c: String(value), d: -1 });
    expect((await api.get('/sum')).text).toContain(`"sum":${3n * value - 1n}`);
    expect((await api.get('/sum?int64=string')).body.sum).toBe(String(3n * value - 1n));
  });

  it('looks keys up in order, with null where absent', async () => {
    const [a, b] = [await create('a'), await create('b,c')];
    const { body } = await other.get('/lookup?key=b,c&key=x&key=a&key=a');
    expect(body).toEqual({ items: [b, null, a, a] });
    expect((await other.get('/lookup?key=b,c')).body).toEqual({ items: [b] });
  });

  it('deletes by literal prefix, a page at a time', async () => {
    await seed({ a_1: 1, a_2: 1, a_3: 1, ax4: 1, A_5: 1 });
    await other.get(at('a_3'));
    expect((await api.delete('?prefix=a_&limit=2')).body).toEqual({ deleted: 2, more: true });
    expect((await api.delete('?prefix=a_&limit=1')).body).toEqual({ deleted: 1, more: false });
    expect((await api.delete('?prefix=a_')).body).toEqual({ deleted: 0, more: false });
    expect((await other.get(at('a_3'))).status).toBe(404);
    expect(await rows()).toMatchObject([{ info_key: 'ax4' }, { info_key: 'A_5' }]);
  });
});
