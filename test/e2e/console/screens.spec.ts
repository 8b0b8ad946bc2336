import { readFileSync } from 'node:fs';
import {
  connectAny,
  describeWith,
  eventually,
  increment,
  keyPath,
  readCounter,
  setCounter,
  sqliteStack,
  startInstance,
} from '../../support/index.js';
import { launch, Tab } from './tab.js';

const [LEAST, MOST] = ['-9223372036854775808', '9223372036854775807'];
const MARKUP = '<img src=x onerror=alert(1)> &amp; #?%2F/"é';

describeWith('chromium')('the console, on a service without keys', () => {
  let env, instance, http, tab: Tab;

  const valueOf = async (key: string) =>
    (await http.get(`${keyPath(key)}?int64=string`)).body.info_num;
  const showsRow = (index: number, cells: unknown[]) =>
    eventually(async () => expect((await tab.rows())[index]).toEqual(cells));

  beforeAll(async () => {
    env = await sqliteStack.create();
    instance = await startInstance(env);
    ({ http } = instance);
    tab = await Tab.open(await launch(), instance.url);
  });
  afterEach(() => expect(tab.faults).toEqual([]));

  it('invites a first counter, and takes it by keyboard alone', async () => {
    const { keyboard } = tab.page;
    await tab.button('Create the first counter').press('Enter');
    await tab.page.getByRole('dialog').waitFor();
    await keyboard.type('stock:7');
    await keyboard.press('Tab');
    await keyboard.press('Tab');
    await keyboard.type('1,200\n');
    await tab.sees('1,200', tab.card('Value'));
    expect(await valueOf('stock:7')).toBe('1200');
  });

  it('says how to turn history on, and keeps the rest of the rule', async () => {
    await http.put('/v1/prefixes/stock:', { min: LEAST, ttl_ms: 90_000_001 });
    await tab.page.getByRole('link', { name: 'Turn on history' }).click();
    await tab.submit('Save');
    await showsRow(0, [
      'stock:',
      '-9,223,372,036,854,775,808',
      '',
      '90,000,001 ms',
      '90 days',
      'EditDelete',
    ]);
    await tab.go('counter', { key: 'stock:7' });
    await tab.sees('History is on');
  });

  it('follows a value, with its history and series', async () => {
    await increment(instance, 'stock:7', { by: -3, reason: MARKUP });
    await tab.sees('1,197', tab.card('Value'));
    await showsRow(0, [expect.any(String), 'increment', '-3', '1,197', '', MARKUP]);
    await tab.sees('0 added and 3 removed', tab.card('Changes by minute'));
    await tab.button('Year').click();
    await tab.card('Changes by month').locator('canvas').waitFor();
  });

  it('refuses a correction of a value that has moved, until it is confirmed', async () => {
    await tab.button('Correct…').click();
    await increment(instance, 'stock:7', { by: -1 });
    await tab.sees('1,196', tab.card('Value'));
    await tab.submit('Apply', { 'New value': '1,5', Reason: 'Recount' });
    await tab.sees('must be a whole number');
    await tab.submit('Apply', { 'New value': MOST });
    await tab.sees('moved from 1,197 to 1,196');
    expect(await valueOf('stock:7')).toBe('1196');

    await tab.submit('Apply');
    await tab.sees('9,223,372,036,854,775,807', tab.card('Value'));
    await showsRow(0, [
      expect.any(String),
      'set',
      '+9,223,372,036,854,774,611',
      '9,223,372,036,854,775,807',
      '',
      'Recount',
    ]);
    expect(await valueOf('stock:7')).toBe(MOST);
  });

  it('applies a correction once, though its answer is lost', async () => {
    await tab.page.route('**/increment*', async (route) => {
      await route.fetch();
      await route.fulfill({ status: 200, body: 'A proxy has garbled this' });
    });
    await tab.button('Correct…').click();
    await tab.button('Add or subtract').click();
    await tab.submit('Apply', { Amount: '-7', Reason: 'Broken' });
    await tab.sees('may or may not have been applied');
    await tab.page.unrouteAll();
    await tab.submit('Send it again');
    await tab.page.getByRole('dialog').waitFor({ state: 'detached' });
    expect(await valueOf('stock:7')).toBe('9223372036854775800');
  });

  it('charts what is left of a pruned history', async () => {
    const query = await connectAny(env.DATABASE_URL);
    await query(`UPDATE history_horizon SET at = ${Date.now() - 3 * 86_400_000}`);
    await http.post('/v1/cache/invalidate');
    await tab.button('Month').click();
    await tab.sees(/11 removed\. Changes before .* are no longer kept/);
  });

  it('searches, pages and ranks, live', async () => {
    const operations = Array.from({ length: 30 }, (_, n) => ({
      op: 'set',
      info_key: `game:${10 + n}`,
      info_num: n,
    }));
    await http.post('/v1/num-infos/batch', { operations });
    await tab.page.getByRole('link', { name: 'Counters' }).click();
    await tab.page.getByLabel('Prefix').fill('none:');
    await tab.sees('No key starts with none:');
    await tab.page.getByLabel('Prefix').fill('game:');
    await showsRow(0, ['game:10', '', '0']);
    await tab.button('Next').click();
    await showsRow(0, ['game:35', '', '25']);
    await tab.button('Previous').click();
    await showsRow(24, ['game:34', '', '24']);

    await tab.button('Leaderboard').click();
    await showsRow(0, ['1', 'game:39', '', '29']);
    await setCounter(instance, 'game:10', 1000);
    await showsRow(0, ['1', 'game:10', '', '1,000']);
    await tab.sees('30 ranked, with a sum of 1,435');
  });

  it('exports the prefix', async () => {
    await tab.button('Export').click();
    const [download] = await Promise.all([
      tab.page.waitForEvent('download'),
      tab.submit('Download'),
    ]);
    expect(download.suggestedFilename()).toBe('counters-game.csv');
    const { text } = await http.get('/v1/num-infos/export?prefix=game:&format=csv');
    expect(text).toContain('game:39');
    expect(readFileSync(await download.path(), 'utf8')).toBe(text);
  });

  it('shows names as text, and links to them', async () => {
    await http.post('/v1/num-infos', { info_key: MARKUP, name: MARKUP, info_num: LEAST });
    await tab.page.getByLabel('Prefix').fill('<');
    await showsRow(0, ['1', MARKUP, MARKUP, '-9,223,372,036,854,775,808']);
    await tab.page.getByRole('link', { name: MARKUP }).click();
    await tab.sees('-9,223,372,036,854,775,808', tab.card('Value'));
    expect(await tab.page.locator('h1').textContent()).toBe(MARKUP);
    expect(await tab.page.locator('main img').count()).toBe(0);
    await http.delete(keyPath(MARKUP));
    await tab.sees('No counter has this key');
  });

  it('shows traffic, hits and the most written counter', async () => {
    await http.post('/v1/num-infos/batch', {
      operations: Array(77).fill({ op: 'increment', info_key: 'game:11' }),
    });
    await readCounter(instance, 'game:11');
    await tab.go('');
    expect(await tab.card('Most written').getByRole('listitem').first().innerText()).toMatch(
      /^game:11\s+7[78]$/,
    );
    await tab.sees('/v1/num-infos/batch', tab.card('Routes'));
    await tab.sees(/\d%/, tab.card('Hits by level'));
    await tab.card('Requests a second').locator('canvas').waitFor();
  });

  it('makes and deletes a rule, but does not overwrite one', async () => {
    await tab.go('rules');
    await tab.button('New rule').click();
    await tab.submit('Save', { Prefix: 'stock:', Maximum: '10', 'Expire after': '2' });
    await tab.sees('has a rule already');
    await tab.submit('Save', { Prefix: 'quota:' });
    await showsRow(0, ['quota:', '', '10', '2 days', '', 'EditDelete']);
    await tab.button('Delete').first().click();
    await tab.submit('Delete');
    await eventually(async () => (await tab.rows()).length === 1);
    expect((await http.get('/v1/prefixes/quota:')).status).toBe(404);
    await tab.go('keys');
    await tab.sees('This service uses no keys');
  });

  it('says that the service is down, and recovers by itself', async () => {
    await tab.go('counter', { key: 'stock:7' });
    await tab.sees('Live');
    await instance.kill();
    await tab.sees('The service is not answering');
    await tab.sees('Reconnecting…');
    await instance.start();
    await setCounter(instance, 'stock:7', 4242);
    await tab.sees('4,242', tab.card('Value'));
    await tab.sees('4,242', tab.card('History'));
    await tab.page.getByRole('alert').waitFor({ state: 'detached' });
  });

  it('fits long names and numbers on a phone', async () => {
    const key = `stock:${'w'.repeat(249)}`;
    await http.post('/v1/num-infos', { info_key: key, name: key, info_num: LEAST, reason: key });
    await tab.page.setViewportSize({ width: 340, height: 700 });
    for (const [screen, text] of Object.entries({
      counter: 'create',
      counters: key,
      rules: '90 days',
      '': '/v1/num-infos',
    })) {
      await tab.go(screen, { key, prefix: 'stock:' });
      await tab.sees(text);
      expect([screen, await tab.overflows()]).toEqual([screen, false]);
    }
  });
});
