import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import {
  Daemon,
  freePort,
  HttpClient,
  isListening,
  LOOPBACK,
  MAIN,
  pathOf,
  scratchDirectory,
  sql,
  type Env,
} from '../test/support/index.js';
import { insert } from './seed.js';
import { need, onServerCore, shell, type Stores } from './machine.js';
import { options } from './options.js';

export interface Server {
  name: string;
  env: Env;
  http: HttpClient;
  pids: number[];
  stop(): Promise<unknown>;
}

export type Settings = Env & { DATABASE_URL: string };

const peer = (path: string) => resolve('bench/peers', path);

export async function launch(
  name: string,
  command: string[],
  settings: Env,
  cores?: string,
): Promise<Server> {
  const port = await freePort();
  const env = { NODE_ENV: 'production', PORT: String(port), ...settings };
  const isReady = () => isListening(port);
  // An empty folder, so that the developer's .env is not read.
  const cwd = scratchDirectory();
  const daemon = await new Daemon({ ...onServerCore(command, cores), env, cwd, isReady }).start();
  const http = new HttpClient(`http://${LOOPBACK}:${port}`);
  return { name, env, http, pids: [Number(daemon.pid)], stop: () => daemon.stop() };
}

/** A build of the service, by its dist/src/main.js. */
export interface Release {
  name: string;
  main: string;
}

const current: Release = { name: 'numinfo', main: MAIN };
export const baseline = options.baseline
  ? { name: 'baseline', main: resolve(options.baseline) }
  : undefined;
export const releases = baseline ? [current, baseline] : [current];

export const nodeFlags = options.node
  ? [`--diagnostic-dir=${process.cwd()}`, ...options.node.split(' ')]
  : [];

export function startService(env: Settings, { name, main } = current, cores?: string) {
  return launch(name, [process.execPath, ...nodeFlags, main], env, cores);
}

export async function invalidate({ http }: Server) {
  const { status, text } = await http.post('/v1/cache/invalidate');
  if (status >= 300) throw new Error(`The cache was not invalidated: ${text}`);
}

/** The service with the same rows as the peers have. */
export async function startSeeded(env: Settings, counters = 100_000, release = current) {
  const server = await startService(env, release);
  await insert(env.DATABASE_URL, 1, counters);
  await invalidate(server);
  return server;
}

/** Adds rows to a peer's table before it starts, and gives it more settings. */
type Prepare = (databaseUrl: string) => Promise<Env>;

async function startPeer(name: string, command: string[], stores: Stores, prepare?: Prepare) {
  const env = await stores.create();
  await sql(
    `${env.DATABASE_URL}?multipleStatements=true`,
    readFileSync(peer('schema.sql'), 'utf8'),
  );
  return launch(name, command, { ...env, ...(await prepare?.(env.DATABASE_URL)) });
}

function startNodePeer(name: string, file: string, stores: Stores) {
  if (!existsSync(peer(`${name}/node_modules`))) shell('npm ci --no-audit --no-fund', peer(name));
  if (!existsSync(peer(`${name}/${file}`))) shell('npm run build', peer(name));
  return startPeer(name, [process.execPath, peer(`${name}/${file}`)], stores);
}

export function startGoPeer(stores: Stores, prepare?: Prepare) {
  const libraries = ['gin-gonic-gin', 'gomodule-redigo', 'go-sql-driver-mysql'];
  need('go', `golang-go ${libraries.map((name) => `golang-github-${name}-dev`).join(' ')}`);
  shell('GO111MODULE=off GOPATH=/usr/share/gocode go build -o go-redis .', peer('go-redis'));
  return startPeer('go-redis', [peer('go-redis/go-redis')], stores, prepare);
}

export const targets: Record<string, (stores: Stores) => Promise<Server>> = {
  numinfo: async (stores) => startSeeded(await stores.create()),
  'nest-bento': (stores) => startNodePeer('nest-bento', 'dist/main.js', stores),
  'go-redis': startGoPeer,
  'nest-stock': (stores) => startNodePeer('nest-stock', 'dist/main.js', stores),
  floor: (stores) => startNodePeer('floor', 'http.js', stores),
  'tcp-floor': async (stores) => ({
    ...(await startNodePeer('floor', 'tcp.js', stores)),
    name: 'tcp-floor',
  }),
};

/** One nginx worker on its upstream's core. The CPU time of both counts. */
async function startFront(name: string, script: string, upstream: Server, env: Env) {
  pathOf('nginx');
  const UPSTREAM = new URL(upstream.http.url).host;
  const front = await launch(name, ['sh', script], { UPSTREAM, ...env });
  return { ...front, pids: [...front.pids, ...upstream.pids] };
}

/** The edge that was released with the upstream. */
export const startEdge = (upstream: Server, { name, main }: Release) =>
  startFront(`${name} edge`, resolve(main, '../../../deploy/edge/start.sh'), upstream, {
    WORKERS: '1',
    REDIS_URL: upstream.env.REDIS_URL,
  });

export const startStaleRecipe = (upstream: Server) =>
  startFront('openresty (stale)', peer('openresty/start.sh'), upstream, {
    RUN_DIR: scratchDirectory(),
  });
