import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import {
  concurrently,
  connectAny,
  Daemon,
  describeWith,
  eventually,
  increment,
  keyPath,
  MAIN,
  readCounter,
  runCli,
  scratchDirectory,
  sql,
  sqliteStack,
  stacks,
  startInstance,
  startRedis,
  warm,
} from '../support/index.js';

const BASE = '/v1/num-infos';
const range = (length: number) => Array.from({ length }, (_, n) => n);

function fileOf(content: string) {
  const file = join(scratchDirectory(), 'rows.csv');
  writeFileSync(file, content);
  return file;
}
const csvOf = (rows: string[]) => fileOf(['info_key,info_num', ...rows].join('\n'));

describe.each(stacks)('moving data on $name', (stack) => {
  let env, instance, http;
  const cli = (...args: string[]) => runCli(args, env);
  const sumOf = async (prefix: string) => (await http.get(`${BASE}/sum?prefix=${prefix}`)).body;

  beforeAll(async () => {
    env = await stack.create();
    instance = await startInstance(env);
    ({ http } = instance);
  });
  afterAll(() => instance.kill());

  it('gives back exactly what was exported, in each format', async () => {
    const texts = ['=1+1', '007', "'007", "'tis", ' a ', 'a,"b"', 'é😀', '-'];
    const operations = texts.map((each, n) => ({
      op: 'set',
      info_key: each,
      name: n % 2 ? `${each}\r\n\0` : '',
      info_num: String(n % 2 ? 2n ** 63n - 1n : -(2n ** 63n)),
      ...(n < 2 && { ttl_ms: 3_600_000, returns_to: '@stock' }),
    }));
    await http.post(`${BASE}/transactions`, { operations });
    const before = (await http.get(`${BASE}/export?format=jsonl`)).text;
    expect(before.split('\n')).toHaveLength(texts.length + 1);
    // It must not reach those that had no expiry.
    await http.put('/v1/prefixes/a', { ttl_ms: 3_600_000 });

    const csv = fileOf('');
    expect((await cli('export', '-o', csv)).code).toBe(0);
    expect(readFileSync(csv, 'utf8')).toBe((await http.get(`${BASE}/export`)).text);
    expect(readFileSync(csv, 'utf8')).toContain(`\n"'=1+1",-9223372036854775808,,"20`);
    for (const file of [csv, fileOf(before)]) {
      const deletes = texts.map((info_key) => ({ op: 'delete', info_key }));
      await http.post(`${BASE}/transactions`, { operations: deletes });
      expect(await cli('import', file)).toMatchObject({ code: 0 });
      expect((await http.get(`${BASE}/export?format=jsonl`)).text).toBe(before);
    }
  });

  it('checks all rows first, and then obeys rules, history and caches', async () => {
    await http.put('/v1/prefixes/q:', { max: 10, history_days: 1 });
    await increment(instance, 'q:a', { create: true });
    await warm(instance, 'q:a');
    const [bad, good] = [csvOf(['b,1', 'a,2', 'c,11']), csvOf(['b,1', 'a,2'])];
    const [refused, tried] = await Promise.all([
      cli('import', bad, '--prefix', 'q:'),
      cli('import', good, '--prefix', 'q:', '--on-conflict', 'set', '--dry-run'),
    ]);
    expect(refused).toEqual({
      code: 1,
      output: expect.stringMatching(/line 3: .* exists.*\nline 4: .* above the max 10/),
    });
    expect(tried).toEqual({
      code: 0,
      output: expect.stringContaining('New counters: 1. Existing ones, to set: 1.'),
    });
    expect(await sumOf('q:')).toEqual({ sum: 1, count: 1 });

    await cli('import', good, '--prefix', 'q:', '--on-conflict', 'skip');
    expect(await sumOf('q:')).toEqual({ sum: 2, count: 2 });
    await cli('import', good, '--prefix', 'q:', '--on-conflict', 'set');
    expect((await readCounter(instance, 'q:a')).body.info_num).toBe(2);
    expect((await http.get(`${BASE}/history?prefix=q:`)).body.items).toMatchObject([
      { op: 'import', info_key: 'q:a', by: 1 },
      { op: 'import', info_key: 'q:b', by: 1 },
      { op: 'increment' },
    ]);
  });

  it('leaves nothing behind after a dry run where there is no schema yet', async () => {
    const { DATABASE_URL } = await stack.create();
    const TMPDIR = scratchDirectory();
    const tried = await runCli(['import', csvOf(['a,1']), '--dry-run'], { DATABASE_URL, TMPDIR });
    expect(tried).toEqual({ code: 0, output: expect.stringContaining('New counters: 1.') });
    expect(readdirSync(TMPDIR)).toEqual([]);
    if (stack === sqliteStack) {
      expect(readdirSync(dirname(DATABASE_URL.replace('sqlite:', '')))).toEqual([]);
    } else {
      expect(await sql(DATABASE_URL, 'SHOW TABLES')).toEqual([]);
    }
  });

  const ROWS = 20_000;
  const many = (value: number) => range(ROWS).map((n) => `w:${n},${value}`);

  it('is exact when it is killed halfway and run again, with add too', async () => {
    const query = await connectAny(env.DATABASE_URL);
    const total = async () =>
      Number(
        Object.values(
          (await query("SELECT SUM(info_num) FROM num_info WHERE info_key LIKE 'w:%'"))[0],
        )[0],
      );
    const file = csvOf(many(5));
    async function killedHalfway(...args: string[]) {
      const before = await total();
      const entry = process.env.NUMINFO_TEST_BUNDLE ?? MAIN;
      const command = {
        file: process.execPath,
        args: [entry, ...args],
        cwd: scratchDirectory(),
        env,
      };
      const running = await new Daemon(command).start();
      await eventually(async () => (await total()) > before, { everyMs: 5 });
      await running.kill();
      expect(await total()).toBeLessThan(before + 5 * ROWS);
    }

    await killedHalfway('import', file);
    expect(await cli('import', file)).toEqual({
      code: 0,
      output: expect.stringContaining('Going on'),
    });
    expect(await sumOf('w:')).toEqual({ sum: 5 * ROWS, count: ROWS });

    const add = ['import', file, '--on-conflict', 'add'];
    await killedHalfway(...add);
    writeFileSync(file, readFileSync(csvOf(['w:0,6'])));
    expect(await cli(...add)).toEqual({
      code: 1,
      output: expect.stringContaining('with other rows broke off'),
    });
    writeFileSync(file, readFileSync(csvOf(many(5).reverse())));
    const rivals = await Promise.all([cli(...add), cli(...add)]);
    expect(rivals.map(({ code }) => code)).toContain(0);
    expect(await cli(...add)).toEqual({ code: 0, output: expect.stringContaining('added before') });
    expect(await sumOf('w:')).toEqual({ sum: 10 * ROWS, count: ROWS });
  });

  it('exports one snapshot during transfers, and no piece of it looks whole', async () => {
    const state = { isOver: false, moved: 0 };
    const transfers = concurrently(4, 4, async () => {
      while (!state.isOver) {
        const operations = [
          ['w:0', -1],
          ['w:9999', 1],
        ].map(([info_key, by]) => ({ op: 'increment', info_key, by }));
        state.moved += Number(
          (await http.post(`${BASE}/transactions`, { operations })).status === 200,
        );
      }
    });
    const seen = new Set();
    while (seen.size < 3) {
      const pieces = [];
      const response = await http.open('GET', `${BASE}/export?prefix=w:`);
      for await (const piece of response.setEncoding('utf8')) pieces.push(piece);
      const rows = pieces.join('').trim().split('\n').slice(1);
      expect(rows.reduce((sum, row) => sum + Number(row.split(',')[1]), 0)).toBe(10 * ROWS);
      expect(pieces[0]).not.toMatch(/\n$/);
      seen.add(rows[0]);
    }
    state.isOver = true;
    await transfers;
  });

  it('frees the place of an export whose client has left', async () => {
    for (let left = 0; left < 6; left++) {
      await eventually(
        async () => (await http.open('GET', `${BASE}/export`)).destroy().statusCode === 200,
      );
    }
    await eventually(async () =>
      (await text(await http.open('GET', `${BASE}/export?prefix=q:`))).includes('q:b'),
    );
  });

  it('copies rules, holds, history, series and cursors to another engine', async () => {
    const feed = `${BASE}/history?prefix=q:&sort=at&wait_ms=0`;
    const paths = [
      '/v1/prefixes',
      `${BASE}/history?prefix=`,
      `${BASE}/series?prefix=q:&step=month&from=2020-01-01`,
      keyPath('007'),
    ];
    const read = (client) => Promise.all(paths.map(async (path) => (await client.get(path)).body));
    const query = await connectAny(env.DATABASE_URL);
    await eventually(
      async () =>
        (await query('SELECT 1 FROM history_progress WHERE days = 0 AND position >= 3')).length > 0,
    );
    const [before, { next_cursor }] = [await read(http), (await http.get(feed)).body];
    await instance.stop();
    const other = await (stack === sqliteStack ? (stacks[1] ?? stack) : sqliteStack).create();
    const copied = await cli('copy', '--from', env.DATABASE_URL, '--to', other.DATABASE_URL);
    expect(copied).toEqual({ code: 0, output: expect.stringMatching(/rules: 2.*changes: 3/) });

    const copy = await startInstance(other);
    expect(await read(copy.http)).toEqual(before);
    expect((await increment(copy, 'q:a', { by: 9 })).status).toBe(409);
    await increment(copy, 'q:a');
    expect((await copy.http.get(`${feed}&cursor=${next_cursor}`)).body.items).toMatchObject([
      { info_num: 3 },
    ]);
  });
});

describeWith('redis')('an import from Redis', () => {
  it('takes integer strings, hashes and sorted sets, and names what it cannot', async () => {
    const [redis, env] = [await startRedis(), await sqliteStack.create()];
    await redis.call('MSET', 'k:max', '9223372036854775807', 'k:text', 'hello', 'other', '1');
    await redis.call('SET', 'k:brief', '-1', 'EX', '3600');
    await redis.call('HSET', 'k:post', 'likes', '4', 'title', 'Hi');
    await redis.call('ZADD', 'k:board', ...range(1200).flatMap((n) => [String(n), `p${n}`]));
    await redis.call('RPUSH', 'k:list', '1');
    await redis.call('ZADD', 'half', '0.5', 'a');

    expect(await runCli(['import', redis.url], env)).toEqual({
      code: 1,
      output: expect.stringContaining('"half" "a": the score is "0.5"'),
    });
    expect(await runCli(['import', redis.url, '--match', 'k:*', '--prefix', 'old:'], env)).toEqual({
      code: 0,
      output: expect.stringMatching(/not integers: 3[^]*Imported rows: 1203/),
    });
    const { output } = await runCli(['export'], env);
    expect(output).toContain('"old:k:board:p1199",1199,,,\n');
    expect(output).toMatch(
      /"old:k:brief",-1,,"20.*Z",\n"old:k:max",9223372036854775807,,,\n"old:k:post:likes",4,,,\n$/,
    );
  });
});
