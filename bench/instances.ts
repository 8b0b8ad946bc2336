import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { connectAny, defer, freePort, LOOPBACK, untilLeased } from '../test/support/index.js';
import { byKey, loads } from './loads.js';
import { BOTH_CORES, type Stores } from './machine.js';
import { compare, readAll, together, wrk } from './measure.js';
import type { Timing } from './options.js';
import { printTable, quantile, ratio } from './report.js';
import { insert } from './seed.js';
import {
  invalidate,
  releases,
  startService,
  type Release,
  type Server,
  type Settings,
} from './servers.js';

const DELAY_MS = 1;
const WRITERS = 256;

/** Gives the URL of a proxy that delays all bytes, each way. */
async function delayed(url: string): Promise<string> {
  const [target, port] = [Number(new URL(url).port), await freePort()];
  const pass = (from: Socket, to: Socket) =>
    from
      .setNoDelay()
      .on('data', (chunk: Buffer) => setTimeout(() => to.write(chunk), DELAY_MS))
      .on('close', () => setTimeout(() => to.destroy(), DELAY_MS))
      .on('error', () => undefined);
  const proxy = createServer((client) => {
    const server = connect(target, LOOPBACK);
    pass(client, server);
    pass(server, client);
  });
  await once(proxy.listen(port, LOOPBACK), 'listening');
  defer(() => void proxy.close());
  return url.replace(`:${target}`, `:${port}`);
}

async function deploy(stores: Stores, count: number, release: Release, isFar = false) {
  const near = await stores.create();
  const env: Settings = isFar
    ? { DATABASE_URL: await delayed(near.DATABASE_URL), REDIS_URL: await delayed(near.REDIS_URL) }
    : near;
  const servers: Server[] = [];
  while (servers.length < count) servers.push(await startService(env, release, BOTH_CORES));
  await insert(near.DATABASE_URL, 1, 10_000);
  await invalidate(servers[0] as Server);
  await untilLeased(...servers);
  return { servers, url: env.DATABASE_URL, name: `${release.name}, ${count}` };
}

type Deployment = Awaited<ReturnType<typeof deploy>>;

const stopAll = (deployments: Deployment[]) =>
  Promise.all(deployments.flatMap(({ servers }) => servers.map((server) => server.stop())));

async function medianMs(call: () => Promise<unknown>): Promise<number> {
  const samples = [];
  while (samples.length < 400) {
    const beganMs = performance.now();
    await call();
    samples.push(performance.now() - beganMs);
  }
  return quantile(samples, 0.5);
}

/** The medians of a lone write, and of an empty query by the same path. */
async function loneWrite({ servers, url }: Deployment) {
  const query = await connectAny(url);
  const write = async () => servers[0]?.http.post(`${byKey(1)}/increment`, {});
  await medianMs(write);
  return { writeMs: await medianMs(write), tripMs: await medianMs(() => query('SELECT 1')) };
}

/** Several instances with no delay, under the mixed load. */
export async function nearInstances(stores: Stores, timing: Timing) {
  const pairs = [];
  for (const release of releases) pairs.push(await deploy(stores, 2, release));
  const calls = loads.mixed.calls();
  const trials = [];
  for (const { servers } of pairs) {
    for (const server of servers) await readAll(server, loads.mixed.cached);
    // Each instance gets its own order of the calls.
    const orders = [calls, calls.toReversed()];
    trials.push(
      together(servers.map((each, n) => wrk(each, orders[n] ?? [], { connections: 32 }))),
    );
  }
  const results = await compare(trials, timing);
  printTable(
    `two instances: ${loads.mixed.title}`,
    pairs.map(({ name }, index) => ({ instances: name, ...results[index] })),
  );
  await stopAll(pairs);
}

/** One instance and three, far from the database and Redis. */
export async function farInstances(stores: Stores, timing: Timing) {
  const far: Deployment[] = [];
  const rows = [];
  for (const release of releases) {
    for (const count of [1, 3]) {
      const near = await deploy(stores, count, release);
      const without = await loneWrite(near);
      await stopAll([near]);
      const deployment = await deploy(stores, count, release, true);
      const { writeMs, tripMs } = await loneWrite(deployment);
      far.push(deployment);
      rows.push({
        instances: deployment.name,
        'ms, no delay': without.writeMs,
        'ms, delayed': writeMs,
        'ms a round trip': tripMs,
        'round trips': (writeMs - without.writeMs) / (tripMs - without.tripMs),
      });
    }
  }
  printTable(`a lone write, with ${DELAY_MS} ms added each way`, rows);

  for (const load of [loads.hot, loads.spread]) {
    const calls = load.calls();
    const trials = far.map(({ servers }) => {
      const connections = Math.round(WRITERS / servers.length);
      const share = (n: number) =>
        calls.filter((_, index) => calls.length === 1 || index % servers.length === n);
      return together(servers.map((server, n) => wrk(server, share(n), { connections })));
    });
    const results = await compare(trials, timing);
    const rates = results.map((result) => result['requests/s']);
    printTable(
      `${WRITERS} writers, with ${DELAY_MS} ms added each way: ${load.title}`,
      far.map(({ name }, index) => ({
        instances: name,
        ...results[index],
        'of one instance': index % 2 ? ratio(rates[index], rates[index - 1]) : '',
      })),
    );
  }
  await stopAll(far);
}
