import { connectAny, freePort, runCli, stacks } from '../support/index.js';

const SECRET = 'hunter2-0123456789abcdef';

describe('the service refuses to start', () => {
  it.each([
    ['PORT', '70000', 'PORT'],
    ['CACHE_TTL_SECONDS', '5m', 'CACHE_TTL_SECONDS'],
    ['DATABASE_URL', `postgres://app:${SECRET}@ADDRESS/db`, 'DATABASE_URL'],
    ['REDIS_URL', `http://:${SECRET}@ADDRESS`, 'REDIS_URL'],
    ['API_KEYS', `owner:${SECRET}`, 'API_KEYS'],
    ['DATABASE_URL', '', 'DATABASE_URL is set, but empty'],
    ['\uFEFFDATABASE_URL', 'x', 'DATABASE_URL must be'],
    ['HOST', '0.0.0.0', 'API_KEYS'],
  ])('with %s=%s, and names %s but no secret', async (setting, value, named) => {
    const address = `127.0.0.1:${await freePort()}`;
    const { code, output } = await runCli([], { [setting]: value.replace('ADDRESS', address) });
    expect(code).toBeGreaterThan(0);
    expect(output).toContain(named);
    expect(output).not.toContain(SECRET);
    expect(output).not.toMatch(/^\s+at /m);
  });

  it.each(stacks)('on a num_info table of another program in $name', async (stack) => {
    const { DATABASE_URL } = await stack.create();
    const query = await connectAny(DATABASE_URL);
    await query('CREATE TABLE num_info (id INT, note TEXT)');
    await query("INSERT INTO num_info VALUES (1, 'theirs')");

    const { code, output } = await runCli([], { DATABASE_URL });
    expect(code).toBeGreaterThan(0);
    expect(output).toContain('num_info');
    expect(await query('SELECT * FROM num_info')).toEqual([{ id: 1, note: 'theirs' }]);
  });
});
