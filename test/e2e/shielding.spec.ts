import {
  concurrently,
  describeWith,
  readCounter,
  setCounter,
  sql,
  startMysql,
  startPeers,
  startRedis,
  warm,
} from '../support/index.js';

const UPKEEP_TABLES = [
  'change_log',
  'change_member',
  'change_clock',
  'idempotency_record',
  'history_progress',
  'history_change',
  'information_schema',
];

describeWith('mariadb', 'redis')('queries counted at the database', () => {
  let mysql, env, a;

  beforeAll(async () => {
    mysql = await startMysql('mariadb', ['--general-log', '--log-output=TABLE']);
    env = { DATABASE_URL: await mysql.createDatabase(), REDIS_URL: (await startRedis()).url };
    [a] = await startPeers(env);
  });

  /** What the server ran during `work`: polls and other upkeep, and all other queries. */
  async function statementsDuring(work) {
    await sql(mysql.url, 'TRUNCATE mysql.general_log');
    const start = performance.now();
    const replies = await work();
    const rows = await sql(
      mysql.url,
      "SELECT argument FROM mysql.general_log WHERE command_type IN ('Query', 'Execute')",
    );
    const seconds = (performance.now() - start) / 1000;

    const statements = rows
      .map((row) => String(row.argument))
      .filter((text) => !text.includes('general_log'));
    const tablesOf = (text) =>
      [...text.matchAll(/\b(?:FROM|JOIN|INTO|UPDATE)\s+`?(\w+)/gi)].map((match) => match[1]);
    const isPoll = (text) => tablesOf(text).every((table) => UPKEEP_TABLES.includes(table));
    const onTables = statements.filter((text) => tablesOf(text).length > 0);
    return {
      replies,
      seconds,
      polls: onTables.filter(isPoll),
      queries: onTables.filter((text) => !isPoll(text)),
    };
  }

  const distinct = (replies, field) => [...new Set(replies.map((reply) => reply[field]))];

  it('2,000 hits cost no query', async () => {
    await setCounter(a, 'hot', 1);
    await warm(a, 'hot');
    const { replies, queries, polls, seconds } = await statementsDuring(() =>
      concurrently(2_000, 1, () => readCounter(a, 'hot')),
    );
    expect(distinct(replies, 'level')).toEqual(['memory']);
    expect(queries).toEqual([]);
    // Polls and heartbeats follow the clock, and not the reads.
    expect(polls.length).toBeLessThan(20 + 20 * seconds);
  });

  it.each([
    ['cold', 200],
    ['missing', 404],
  ])('500 concurrent reads of a %s key cost one', async (key, status) => {
    await sql(
      env.DATABASE_URL,
      "INSERT IGNORE INTO num_info (name, info_key, info_num) VALUES ('', 'cold', 1)",
    );
    const { replies, queries } = await statementsDuring(() =>
      concurrently(500, 500, () => readCounter(a, key)),
    );
    expect(distinct(replies, 'status')).toEqual([status]);
    expect(queries).toHaveLength(1);
  });

  it('2,000 different missing keys over 64 connections share their queries', async () => {
    const { replies, queries } = await statementsDuring(() =>
      concurrently(2_000, 64, (n) => readCounter(a, `absent:${n}`)),
    );
    expect(distinct(replies, 'status')).toEqual([404]);
    expect(queries.length).toBeGreaterThan(0);
    // How many share one depends on how busy the machine is.
    expect(queries.length).toBeLessThan(1000);
  });

  it('a new instance warms from Redis', async () => {
    await concurrently(100, 10, (n) => setCounter(a, `warm:${n}`, n));
    await a.http.post('/v1/cache/invalidate');
    await concurrently(100, 10, (n) => readCounter(a, `warm:${n}`));
    const [newcomer] = await startPeers(env);
    const { replies, queries } = await statementsDuring(() =>
      concurrently(100, 10, (n) => readCounter(newcomer, `warm:${n}`)),
    );
    expect(replies.map(({ body }) => body.info_num)).toEqual([...Array(100).keys()]);
    expect(distinct(replies, 'level')).toEqual(['redis']);
    expect(queries).toEqual([]);
  });

  it('without Redis, hits that wait together share a poll', async () => {
    const [fenced] = await startPeers({ DATABASE_URL: env.DATABASE_URL });
    await setCounter(fenced, 'fenced', 1);
    await warm(fenced, 'fenced');
    const { queries, polls } = await statementsDuring(() =>
      concurrently(2_000, 64, () => readCounter(fenced, 'fenced')),
    );
    expect(queries).toEqual([]);
    expect(polls.length).toBeLessThan(1_000);
  });
});
