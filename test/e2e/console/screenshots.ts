// Saves every screen at two widths, light and dark: tsx test/e2e/console/screenshots.ts DIRECTORY
import { setTimeout as sleep } from 'node:timers/promises';
import { NumInfo } from '../../../libs/client/src/index.js';
import { cleanUp, connectAny, mariadbStack, startInstance } from '../../support/index.js';
import { ADMIN_SECRET, API_KEYS } from '../keys/support.js';
import { launch, Tab } from './tab.js';

const [directory = 'screenshots', seconds = '60'] = process.argv.slice(2);
const SIZES = { desktop: { width: 1200, height: 840 }, phone: { width: 390, height: 800 } };
const STOCK = 'stock:espresso-cup';
const COUNTERS = {
  'page:home:views': 48_210_377,
  'quota:acme:2027-01': 731_204,
  'post:7:likes': 12_840,
  'page:pricing:views': 3_904_118,
  'quota:globex:2027-01': 88_512,
  'post:12:likes': 977,
  'orders:next-number': 1_048_213,
  'bytes:sent': 9_007_199_254_740_993_123n,
};

const env = { ...(await mariadbStack.create()), API_KEYS };
const [{ url }] = [await startInstance(env), await startInstance(env)];
const api = new NumInfo({ url, apiKey: ADMIN_SECRET });
const wave = (step: number) => 1 + 0.4 * Math.sin(step / 9) + 0.3 * Math.random();

async function seed() {
  await api.rules.set('stock:', { min: 0, history_days: 90 });
  await api.rules.set('quota:', { min: 0, max: 1_000_000, ttl_ms: 35 * 86_400_000 });
  await api.keys.create({ name: 'dashboards', scope: 'read' });
  const { secret } = await api.keys.create({
    name: 'warehouse',
    scope: 'write',
    prefixes: ['stock:', 'orders:'],
  });
  for (const [key, info_num] of Object.entries(COUNTERS)) await api.set(key, { info_num });

  // An hour of sales, which only SQL can date back.
  let left = 4000;
  const sales = Array.from({ length: 59 }, (_, minute) => {
    const [at, was] = [Date.now() - (59 - minute) * 60_000, left];
    const by = minute % 20 === 12 ? 60 : -Math.round(20 * wave(minute));
    const reason = by > 0 ? 'Delivery' : `Order ${1_048_150 + minute}`;
    return `(${at}, 'increment', 9, '${STOCK}', ${was}, ${(left += by)}, 'shop', '${reason}', 90)`;
  });
  const query = await connectAny(env.DATABASE_URL);
  await query(
    `INSERT INTO num_info (name, info_key, info_num) VALUES ('Espresso cups in stock', '${STOCK}', ${left})`,
  );
  await query(
    `INSERT INTO history_change (at, op, id, info_key, was, info_num, actor, reason, days) VALUES ${sales.join()}`,
  );
  await new NumInfo({ url, apiKey: secret }).increment(STOCK, {
    by: -4,
    reason: 'Broken in transit',
  });
}

async function traffic(until: number) {
  const keys = Object.keys(COUNTERS);
  const pick = () => keys[Math.floor(keys.length * Math.random() ** 2.5)];
  for (let step = 0; Date.now() < until; step++) {
    const reads = Array.from({ length: 20 * wave(step / 8) }, () => api.get(pick()));
    const board = api.list({ prefix: 'post:', sort: '-info_num' }).page();
    await Promise.all([...reads, board, api.increment(pick()), sleep(100)]);
  }
}

try {
  await seed();
  await traffic(Date.now() + 1000 * Number(seconds));
  const browser = await launch();
  for (const [size, viewport] of Object.entries(SIZES)) {
    const tab = await Tab.open(browser, url, { viewport });
    const save = async (name: string) => {
      await sleep(500);
      for (const colorScheme of ['dark', 'light'] as const) {
        await tab.page.emulateMedia({ colorScheme });
        await tab.page.screenshot({
          path: `${directory}/${name}-${size}-${colorScheme}.png`,
          fullPage: true,
        });
      }
    };
    await save('sign-in');
    await tab.signIn(ADMIN_SECRET);
    await sleep(500);
    if (size === 'desktop') await tab.page.screenshot({ path: `${directory}/console.png` });
    for (const screen of ['', 'counters', 'rules', 'keys', 'counter']) {
      await tab.go(screen, { key: STOCK, view: 'highest' });
      await save(screen || 'overview');
    }
    await tab.button('Correct…').click();
    await save('correction');
    await tab.page.close();
  }
} finally {
  await cleanUp();
}
