import { concurrently, eventually, stacks } from '../../support/index.js';
import {
  api,
  at,
  create,
  deploy,
  MAX,
  MIN,
  other,
  problem,
  range,
  rule,
  rules,
  site,
} from './site.js';

const DAY = 86_400_000;
const history = async (query: string) => (await api.get(`/history?${query}`)).body;
const lines = ({ items }) => items.map((it) => `${it.op} ${it.info_key} ${it.by} ${it.info_num}`);
const add = (key: string, by: number, client = api) =>
  client.post(`${at(key)}/increment`, { by, create: true });

async function all(query: string) {
  const items = [];
  for (let cursor = ''; cursor !== null;) {
    const page = await history(`${query}&cursor=${cursor}`);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

describe.each(stacks)('history on $name', (stack) => {
  deploy(stack, 'open', 'keyed');

  it('has every change with its cause, and no refusal, replay or no-op', async () => {
    await rule('a:', { history_days: 1 });
    const once = { 'idempotency-key': 'once' };
    await create('a:1', 5);
    await other.post(`${at('a:1')}/increment`, { by: 2, reason: "it's <b>" }, once);
    await other.post(`${at('a:1')}/increment`, { by: 2, reason: "it's <b>" }, once);
    await api.post(`${at('a:1')}/increment`, { by: 2, max: 7 });
    await add('a:1', 0);
    await api.put(at('a:1'), { info_num: 7 });
    await api.patch(at('a:1'), { info_key: 'a:2', info_num: 8 });
    await add('unruled', 1);
    await api.post('/transactions', {
      reason: 'order 9',
      operations: [
        { op: 'increment', info_key: 'a:2', by: -3 },
        { op: 'set', info_key: 'a:h', info_num: 3, ttl_ms: 1, returns_to: 'a:2', reason: 'own' },
      ],
    });
    await eventually(async () => (await api.get(at('a:h'))).status === 404);
    await api.delete(`${at('a:2')}?reason=done`);
    await create('a:3', 1);
    await api.delete('?prefix=a:&reason=purge');

    const page = await history('prefix=&sort=at');
    expect(lines(page)).toEqual([
      'create a:1 5 5',
      'increment a:1 2 7',
      'rename a:1 -7 null',
      'rename a:2 8 8',
      'increment a:2 -3 5',
      'set a:h 3 3',
      'expire a:h -3 null',
      'return a:2 3 8',
      'delete a:2 -8 null',
      'create a:3 1 1',
      'delete a:3 -1 null',
    ]);
    expect(page.items.flatMap(({ reason }) => reason ?? [])).toEqual([
      "it's <b>",
      'order 9',
      'own',
      'a:h',
      'done',
      'purge',
    ]);
    expect(page.items.slice(0, 3)).toMatchObject([
      { actor: null, id: page.items[3].id },
      { actor: expect.stringMatching(/^admin-\w{4}$/) },
      { at: expect.stringMatching(/^\d{4}-.*Z$/) },
    ]);
    expect(await all('prefix=a:&limit=2')).toEqual(page.items.toReversed());
    expect(await all('key=a:2&sort=at&limit=1')).toEqual(
      page.items.filter((it) => it.info_key === 'a:2'),
    );
  });

  it('is fresh, for changes that cancel out too, and exact past 64 bits', async () => {
    await rule('f:', { history_days: 1 });
    await create('f:1', String(MIN));
    const from = new Date(Date.now() - DAY).toISOString();
    const read = async () => [
      (await other.get('/history?key=f:1&limit=1')).text,
      (await other.get(`/series?prefix=f:&step=month&from=${from}&int64=string`)).body.items.reduce(
        (sum, { added }) => sum + BigInt(added),
        0n,
      ),
    ];
    await read();
    const set = (info_num: bigint) => ({ op: 'set', info_key: 'f:1', info_num: String(info_num) });
    await api.post('/transactions', { operations: [set(MAX), set(MIN)] });
    expect(await read()).toEqual([expect.stringContaining(`"by":${MIN - MAX},`), MAX - MIN]);
  });

  it('feeds each change once and in order, while two instances write', async () => {
    await rule('feed:', { history_days: 1 });
    await add('feed:earlier', 1);
    const feed = 'prefix=feed:&sort=at&limit=7';
    let { next_cursor: cursor } = await history(`${feed}&wait_ms=0&cursor=now`);
    const writing = concurrently(200, 8, (n) => add(`feed:${n % 2}`, 1, n % 3 ? api : other));
    const seen = [];
    while (seen.length < 200) {
      const page = await history(`${feed}&wait_ms=20000&cursor=${cursor}`);
      expect(page.items).not.toEqual([]);
      seen.push(...page.items);
      cursor = page.next_cursor;
    }
    await writing;
    for (const key of ['feed:0', 'feed:1']) {
      const values = seen.filter((it) => it.info_key === key).map((it) => it.info_num);
      expect(values).toEqual(range(100).map((n) => n + 1));
    }
    expect(seen.map((it) => it.at)).toEqual(seen.map((it) => it.at).sort());
    expect(await history(`${feed}&wait_ms=50&cursor=${cursor}`)).toEqual({
      items: [],
      next_cursor: expect.any(String),
    });
  });

  it.each([
    ['history?', 'key'],
    ['history?key=a&prefix=a', 'key'],
    ['history?key=a&wait_ms=5', 'wait_ms'],
    ['history?key=a&cursor=MSAx', 'cursor'],
    ['series?key=a', 'from'],
    ['series?key=a&from=31.01.2027', 'from'],
    ['series?key=a&from=2020-01-01&step=minute', 'from'],
    ['series?key=a&from=2027-01-02&to=2027-01-01', 'to'],
    ['series?key=a&from=2027-01-01&tz=Mars/Olympus', 'tz'],
    ['series?key=a&from=2026-10-25T02:30&tz=Europe/Berlin', 'from'],
  ])('refuses %s', async (path, field) => {
    expect(await api.get(`/${path}`)).toMatchObject(problem(400, 'invalid_request', { field }));
  });
});

describe.each(stacks)('old changes on $name', (stack) => {
  deploy(stack, 'open');

  /** Records changes as if they had been made at these times, which must rise. */
  async function recordAt(changes: { at: number; key: string; by: number; days?: number }[]) {
    const rows = changes.map(
      ({ at, key, by, days = 9000 }) => `(${at}, 'increment', 1, '${key}', 0, ${by}, ${days})`,
    );
    for (let start = 0; start < rows.length; start += 5000) {
      await site.sql(`INSERT INTO history_change (at, op, id, info_key, was, info_num, days)
        VALUES ${rows.slice(start, start + 5000).join()}`);
    }
    await site.open.http.post('/v1/cache/invalidate');
  }
  const count = async (from: string) => (await site.sql(`SELECT 1 FROM ${from}`)).length;
  const untilSummed = () =>
    eventually(async () => {
      const summed = '(SELECT position FROM history_progress WHERE days = 0)';
      return (await count(`history_change WHERE position > ${summed} LIMIT 1`)) === 0;
    });

  // Every 13 minutes and a few seconds, through the changes of clocks in spring and autumn.
  const START = Date.parse('2025-03-01T00:00:00Z');
  const changes = range(27_000).map((n) => ({
    at: START + n * 787_000 - (n % 5 === 4 ? 780_000 : 0),
    key: n === 1 ? 's:rare:1' : `s:${n % 3}`,
    by: ((n * 7919) % 201) - 90,
  }));

  /** By the wall clock that Intl gives, and so without the service's calendar. */
  function expected({ tz, step, from, to, under }) {
    const format = new Intl.DateTimeFormat('sv', {
      timeZone: tz,
      dateStyle: 'short',
      timeStyle: 'long',
    });
    const buckets = new Map();
    for (const { at, key, by } of changes) {
      if (at < Date.parse(from) || at >= Date.parse(to) || !key.startsWith(under)) continue;
      const text = format.format(at);
      const length = { month: 7, day: 10, hour: 13, minute: 16 }[step];
      const name = text.slice(0, length) + (length > 10 ? text.slice(19) : '');
      const sums = buckets.getOrInsert(name, { at: text.slice(0, length), added: 0, removed: 0 });
      sums[by > 0 ? 'added' : 'removed'] += Math.abs(by);
    }
    return [...buckets.values()].filter(({ added, removed }) => added + removed > 0);
  }

  const SERIES = [
    ['Europe/Berlin', 'day', '2025-03-28T00:00:00+01:00', '2025-10-28T00:00:00+01:00', 214],
    ['Europe/Berlin', 'hour', '2025-10-26T00:00:00+02:00', '2025-10-27T00:00:00+01:00', 25],
    ['America/New_York', 'hour', '2025-03-09T00:00:00-05:00', '2025-03-10T00:00:00-04:00', 23],
    ['America/Santiago', 'day', '2025-09-05T00:00:00-04:00', '2025-09-09T00:00:00-03:00', 4],
    ['Asia/Kolkata', 'day', '2025-01-01T00:00:00+05:30', '2026-01-01T00:00:00+05:30', 365],
    ['Asia/Kolkata', 'hour', '2025-06-01T00:00:00+05:30', '2025-07-01T00:00:00+05:30', 720],
    ['Australia/Lord_Howe', 'day', '2025-04-04T00:00:00+11:00', '2025-10-08T00:00:00+11:00', 187],
    ['Asia/Kathmandu', 'month', '2025-03-01T00:39:25Z', '2025-09-15T10:11:12.345Z', 7],
    ['UTC', 'minute', '2025-03-01T00:39:25Z', '2025-03-01T01:44:59Z', 66],
  ];

  async function checkSeries() {
    for (const [tz, step, from, to, length] of SERIES) {
      for (const [subject, under] of [
        ['key=s:0', 's:0'],
        ['prefix=s:', 's:'],
        ['prefix=s', 's'],
      ]) {
        const { body } = await api.get(
          `/series?${subject}&step=${step}&tz=${tz}&from=${from}&to=${to}`,
        );
        const shown = expected({ tz, step, from, to, under });
        expect([tz, step, body.items?.length ?? body]).toEqual([tz, step, length]);
        const filled = body.items
          .filter(({ added, removed }) => added + removed > 0)
          .map((item) => ({ ...item, at: item.at.replace('T', ' ').slice(0, shown[0].at.length) }));
        expect([tz, step, subject, filled]).toEqual([tz, step, subject, shown]);
      }
    }
  }

  it('sum by the calendar of any zone, before and after they are totalled', async () => {
    await recordAt(changes.slice(0, 14_000));
    await untilSummed();
    await recordAt(changes.slice(14_000));
    await checkSeries();
    await untilSummed();
    await site.open.http.post('/v1/cache/invalidate');
    await checkSeries();
  });

  it('are found under a prefix that has long been quiet', async () => {
    expect(await history('prefix=s:rare:')).toMatchObject({
      items: [{ info_key: 's:rare:1' }],
      next_cursor: null,
    });
  });

  it('are pruned by their own rule, and a reader who would miss some is told', async () => {
    const old = Date.now() - 3 * DAY;
    const keys = ['p:short', 'p:long:1', 'p:raised:1'];
    await recordAt(
      range(3).flatMap((n) => keys.map((key) => ({ at: old + n, key, by: 1, days: 1 }))),
    );
    const feedOf = (prefix: string) => `prefix=${prefix}&sort=at&wait_ms=0&limit=1`;
    const cursors = {};
    for (const prefix of ['p:', 'p:long:'])
      cursors[prefix] = (await history(feedOf(prefix))).next_cursor;
    await rule('p:long:', { history_days: 30 });
    await rule('p:raised:', { history_days: 4 });
    await rule('p:', { history_days: 1 });
    await eventually(async () => (await history('key=p:short')).items.length === 0);
    await add('p:short', 5);

    expect((await history('prefix=p:')).items).toHaveLength(7);
    const goOn = (prefix: string) =>
      api.get(`/history?${feedOf(prefix)}&cursor=${cursors[prefix]}`);
    expect(await goOn('p:')).toMatchObject(problem(410, 'pruned'));
    expect((await goOn('p:long:')).body.items).toHaveLength(1);
    const added = async (subject: string, from: string) => {
      const { body } = await api.get(`/series?${subject}&from=${from}`);
      return body.items?.reduce((sum, item) => sum + item.added, 0) ?? body.kept_from;
    };
    const before = new Date(old - DAY).toISOString();
    expect(await added('prefix=p:long:', before)).toBe(3);
    expect(await added('prefix=p:', await added('prefix=p:', before))).toBe(5);
    expect(
      await count(`history_mark WHERE scope = '=p:short' AND minute < ${(old + DAY) / 60_000}`),
    ).toBe(0);
    expect(await count("history_change WHERE info_key LIKE 's:%'")).toBe(changes.length);

    // A new rule does not hide what was pruned before it.
    await rule('p:sh', { history_days: 30 });
    await rules.delete('/p:');
    expect((await api.get(`/series?key=p:short&from=${before}`)).status).toBe(410);
  });

  it('refuse a cursor from before a restore', async () => {
    await rule('z:', { history_days: 1 });
    await add('z:1', 1);
    const feed = '/history?prefix=z:&sort=at&wait_ms=0';
    const { next_cursor } = (await api.get(feed)).body;
    await site.sql(`UPDATE history_change SET at = at + ${DAY} WHERE info_key = 'z:1'`);
    expect(await api.get(`${feed}&cursor=${next_cursor}`)).toMatchObject(problem(410, 'pruned'));
  });
});
