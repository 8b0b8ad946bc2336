import { readFileSync } from 'node:fs';
import { insert } from '../../../bench/seed.js';
import {
  describeWith,
  eventually,
  runCli,
  setCounter,
  sqliteStack,
  stacks,
  startInstance,
} from '../../support/index.js';
import { launch, Tab } from './tab.js';

/** CI runs this file once more with 1,000,000. */
const SIZE = Number(process.env.CONSOLE_COUNTERS ?? 20_000);

const shown = (value: number) => value.toLocaleString('en');
/** The seed's SQL is not MySQL's. */
const stack = stacks.find(({ engine }) => engine === 'mariadb') ?? sqliteStack;

describeWith('chromium')(`the console, on ${shown(SIZE)} counters`, () => {
  let instance, tab: Tab;

  const showsRow = (index: number, cells: unknown[]) =>
    eventually(async () => expect((await tab.rows())[index]).toEqual(cells));

  beforeAll(async () => {
    const env = await stack.create();
    expect((await runCli(['migrate'], env)).code).toBe(0);
    await insert(env.DATABASE_URL, 1, SIZE, "CONCAT('player:', seq)", 'seq');
    instance = await startInstance(env);
    tab = await Tab.open(await launch(), instance.url);
  });

  it('browses and searches without building an index', async () => {
    await tab.card('Routes').waitFor();
    await tab.go('counters');
    await showsRow(0, ['player:1', 'counter 1', '1']);
    await tab.page.getByLabel('Prefix').fill(`player:${SIZE - 1}`);
    await showsRow(0, [`player:${SIZE - 1}`, `counter ${SIZE - 1}`, shown(SIZE - 1)]);
    expect((await instance.http.get('/metrics')).text).toContain('\nnuminfo_boards 0\n');
  });

  it('keeps a leaderboard live, and pages it', async () => {
    await tab.go('counters', { prefix: 'player:', view: 'highest' });
    await showsRow(0, ['1', `player:${SIZE}`, `counter ${SIZE}`, shown(SIZE)]);
    await tab.sees(`${shown(SIZE)} ranked, with a sum of ${shown((SIZE * (SIZE + 1)) / 2)}`);
    await setCounter(instance, 'player:7', 2 * SIZE);
    await showsRow(0, ['1', 'player:7', 'counter 7', shown(2 * SIZE)]);
    await tab.button('Next').click();
    await showsRow(0, ['26', `player:${SIZE - 24}`, `counter ${SIZE - 24}`, shown(SIZE - 24)]);
  });

  it('exports them all', async () => {
    await tab.button('Export').click();
    await tab.page.getByLabel('Format').selectOption('jsonl');
    const saved = tab.page.waitForEvent('download', { timeout: 90_000 });
    await tab.submit('Download');
    const text = readFileSync(await (await saved).path(), 'utf8');
    expect(text.match(/"player:\d+"/g).length).toBe(SIZE);
  });

  it('opens one', async () => {
    await tab.go('counter', { key: 'player:7' });
    await tab.sees(shown(2 * SIZE), tab.card('Value'));
    expect(tab.faults).toEqual([]);
  });
});
