import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { concurrently, scratchDirectory, sql } from '../test/support/index.js';
import { get, uniform } from './loads.js';
import { benchmark, BOTH_CORES, shell, startStores, type Stores } from './machine.js';
import { compare, together, wrk, type Trial } from './measure.js';
import { choose, options, timingOr } from './options.js';
import { printTable, quantile, ratio, type Row } from './report.js';
import { launch, nodeFlags, type Server, type Settings } from './servers.js';

const APPLICATION = resolve('bench/peers/nest-products');
const PRODUCTS = 10_000;
const UPDATES_PER_SECOND = 50;

const timing = timingOr({ rounds: 5, seconds: 2, 'warm-up': 2 });
const isChosen = (load: string) =>
  options.loads?.split(',').some((it) => load.includes(it)) ?? true;

function install() {
  if (!existsSync(join(APPLICATION, 'node_modules'))) shell('npm ci --no-audit', APPLICATION);
  const folder = scratchDirectory();
  shell(`npm pack --silent ./libs/cache --pack-destination ${folder}`);
  shell(
    `npm install --silent --no-save --no-audit ${folder}/*.tgz && npm run -s build`,
    APPLICATION,
  );
}

const start = (env: Settings, CACHE: string, cores?: string) =>
  launch(
    CACHE,
    [process.execPath, ...nodeFlags, join(APPLICATION, 'dist/main.js')],
    { ...env, CACHE },
    cores,
  );

async function seed({ DATABASE_URL }: Settings) {
  const goods = `seq, CONCAT('Product ', seq), seq, NOW()`;
  for (const rows of [
    `category (id, name) SELECT seq, CONCAT('Category ', seq) FROM seq_1_to_100`,
    `product (id, name, price, added, categoryId) SELECT ${goods}, 1 + seq % 100 FROM seq_1_to_${PRODUCTS}`,
    `offer (id, name, price, added) SELECT ${goods} FROM seq_1_to_${PRODUCTS}`,
    `review (stars, text, productId) SELECT 1 + seq % 5, 'As described.', 1 + seq % ${PRODUCTS} FROM seq_1_to_${3 * PRODUCTS}`,
  ]) {
    await sql(DATABASE_URL, `INSERT INTO ${rows}`);
  }
}

const READS = {
  'one row': { count: PRODUCTS, path: (n: number) => `/products/${n}` },
  'a row with its relations': { count: PRODUCTS, path: (n: number) => `/products/${n}/full` },
  'a page of 20': { count: PRODUCTS / 20, path: (n: number) => `/pages/${n}` },
};

/** Random products are updated while it runs. It counts how often the handler's query ran. */
function whileUpdated(server: Server, trial: Trial) {
  const { http } = server;
  const loadsNow = async () => ((await http.get('/loads')).body as { loads: number }).loads;
  const update = () => http.request('PATCH', `/products/${Math.ceil(Math.random() * PRODUCTS)}`);
  const totals = { requests: 0, loads: 0 };
  return {
    pids: trial.pids,
    hits: () => `${Math.max(0, 100 - (100 * totals.loads) / totals.requests).toFixed(2)}%`,
    async run(seconds: number) {
      const [before, updates] = [await loadsNow(), [] as ReturnType<typeof update>[]];
      const timer = setInterval(() => updates.push(update()), 1000 / UPDATES_PER_SECOND);
      const sample = await trial.run(seconds).finally(() => clearInterval(timer));
      sample.failed += (await Promise.all(updates)).filter(({ status }) => status !== 200).length;
      totals.requests += sample.requests;
      totals.loads += (await loadsNow()) - before;
      return sample;
    },
  };
}

async function reads(stores: Stores, HTTP: string) {
  const servers = [];
  for (const cache of ['fresh', 'bento', 'none']) {
    const env = { ...(await stores.create()), HTTP };
    servers.push(await start(env, cache));
    await seed(env);
  }
  const rows: Row[] = [];
  for (const [load, { count, path }] of Object.entries(READS).filter(([it]) => isChosen(it))) {
    for (const { http } of servers) await concurrently(count, 32, (n) => http.get(path(n + 1)));
    const calls = uniform(count, (n) => get(path(n)));
    const trials = servers.map((server) => whileUpdated(server, wrk(server, calls)));
    const results = await compare(trials, timing);
    for (const [at, result] of results.entries()) {
      const lead = at > 0 ? ratio(results[0]?.['requests/s'], result['requests/s']) : '';
      const [cache, hits] = [String(servers[at]?.name), String(trials[at]?.hits())];
      rows.push({ load, cache, ...result, hits, 'fresh is': lead });
    }
  }
  printTable(`${HTTP}: 10,000 products, ${UPDATES_PER_SECOND} updates a second`, rows);
  await Promise.all(servers.map((server) => server.stop()));
}

const writing = ({ http, pids }: Server, call: string, entity: string): Trial => ({
  pids,
  async run(seconds) {
    const { status, text } = await http.post('/writes', {
      call,
      entity,
      callers: 16,
      seconds,
    });
    if (status !== 201) throw new Error(`A write failed: ${text}`);
    const latenciesMs = JSON.parse(text) as number[];
    return { requests: latenciesMs.length, seconds, p99Ms: quantile(latenciesMs, 0.99), failed: 0 };
  },
});

async function writes(stores: Stores, title: string) {
  const pairs: Server[][] = [];
  for (const cache of ['fresh', 'none']) {
    const env = await stores.create();
    const pair = [await start(env, cache, BOTH_CORES), await start(env, cache, BOTH_CORES)];
    await seed(env);
    for (const { http } of pair)
      await concurrently(1000, 32, (n) => http.get(`/products/${n + 1}`));
    pairs.push(pair);
  }
  const rows: Row[] = [];
  for (const [kind, entity] of Object.entries({ cached: 'Product', other: 'Offer' })) {
    for (const call of ['update', 'save'].filter((it) => isChosen(`${it} ${kind}`))) {
      const trials = pairs.map((pair) => together(pair.map((it) => writing(it, call, entity))));
      const [ours, plain] = await compare(trials, timing);
      const lead = ratio(ours?.['requests/s'], plain?.['requests/s']);
      rows.push({ load: `${call} ${kind}`, cache: 'fresh', ...ours });
      rows.push({ load: `${call} ${kind}`, cache: 'none', ...plain, 'fresh is': lead });
    }
  }
  printTable(`32 writers on two instances, ${title}`, rows);
  await Promise.all(pairs.flat().map((server) => server.stop()));
}

async function slowSync() {
  const LD_PRELOAD = join(scratchDirectory(), 'slow-sync.so');
  shell(`cc -shared -fPIC -o ${LD_PRELOAD} bench/slow-sync.c`);
  await writes(await startStores({ LD_PRELOAD }), 'with 1 ms added to each sync');
}

const sections = choose<(stores: Stores) => Promise<void>>('sections', {
  fastify: (stores) => reads(stores, 'fastify'),
  express: (stores) => reads(stores, 'express'),
  writes: (stores) => writes(stores, "with this disk's sync"),
  'slow-sync': slowSync,
});

await benchmark(async (stores) => {
  install();
  console.log(`Medians of ${timing.rounds} rounds of ${timing.seconds} s`);
  for (const [, section] of sections) await section(stores);
});
