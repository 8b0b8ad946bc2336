import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { scratchDirectory } from './cleanup.js';
import { Daemon, runOrThrow } from './daemon.js';
import { eventually } from './eventually.js';
import { freePort, isListening, LOOPBACK } from './ports.js';
import { pathOf } from './programs.js';

const CLUSTER_SLOTS = 16_384;
const MASTER_NAME = 'main';

/** Keeps nothing on disk unless told to SAVE; a restart then loads that snapshot. */
export class RedisServer extends Daemon {
  readonly address: string;
  readonly url: string;

  constructor(
    readonly port: number,
    args: string[],
  ) {
    super({
      file: pathOf('redis'),
      args: [...args, '--port', String(port), '--bind', LOOPBACK],
      cwd: scratchDirectory(),
      isReady: () => isListening(port),
    });
    this.address = `${LOOPBACK}:${port}`;
    this.url = `redis://${this.address}`;
  }

  /** Runs one command on a connection of its own. */
  async call(command: string, ...args: (string | number)[]): Promise<unknown> {
    const client = new Redis(this.port, LOOPBACK, { retryStrategy: () => null });
    client.on('error', () => undefined); // The call below reports it.
    try {
      return await client.call(command, ...args);
    } finally {
      client.disconnect();
    }
  }

  async reports(text: string, ...command: [string, ...string[]]): Promise<boolean> {
    return String(await this.call(...command)).includes(text);
  }
}

export async function startRedis(args: string[] = []): Promise<RedisServer> {
  const defaults = ['--save', '', '--repl-diskless-sync-delay', '0'];
  return new RedisServer(await freePort(), [...defaults, ...args]).start();
}

/** A self-signed certificate, such as for `DNS:localhost`, and how Redis serves it. */
export async function makeCertificate(subject = `IP:${LOOPBACK}`) {
  const cwd = scratchDirectory();
  const request = `req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=test -addext subjectAltName=${subject}`;
  await runOrThrow({ file: pathOf('openssl'), args: request.split(' '), cwd });
  const [caFile, keyFile] = [join(cwd, 'cert.pem'), join(cwd, 'key.pem')];
  const redisArgs = (port: number) => [
    ...['--tls-port', String(port), '--tls-auth-clients', 'no', '--tls-ca-cert-file', caFile],
    ...['--tls-cert-file', caFile, '--tls-key-file', keyFile],
  ];
  return { caFile, keyFile, redisArgs };
}

/** An instance trusts the server's certificate when given `NODE_EXTRA_CA_CERTS: caFile`. */
export async function startTlsRedis() {
  const { caFile, redisArgs } = await makeCertificate();
  const port = await freePort();
  const server = await startRedis(redisArgs(port));
  return { url: `rediss://${LOOPBACK}:${port}`, caFile, server };
}

/** A master, its replica, and a sentinel that promotes the replica when the master dies. */
export async function startRedisSentinel() {
  const first = await startRedis();
  const second = await startRedis(['--replicaof', LOOPBACK, String(first.port)]);
  await eventually(() => second.reports('master_link_status:up', 'INFO', 'replication'));

  const config = join(scratchDirectory(), 'sentinel.conf');
  writeFileSync(
    config,
    `sentinel monitor ${MASTER_NAME} ${LOOPBACK} ${first.port} 1
sentinel down-after-milliseconds ${MASTER_NAME} 1000
sentinel failover-timeout ${MASTER_NAME} 3000
`,
  );
  const sentinel = await new RedisServer(await freePort(), [config, '--sentinel']).start();
  await eventually(() => sentinel.reports('link-status,ok', 'SENTINEL', 'REPLICAS', MASTER_NAME));

  const master = async () =>
    (await sentinel.reports(String(first.port), 'SENTINEL', 'GET-MASTER-ADDR-BY-NAME', MASTER_NAME))
      ? first
      : second;
  const url = `redis+sentinel://${sentinel.address}/${MASTER_NAME}`;
  return { url, sentinel, nodes: [first, second], master };
}

/** Three masters that share the slots. */
export async function startRedisCluster() {
  const size = 3;
  const firstSlotOf = (index: number) => Math.floor((CLUSTER_SLOTS * index) / size);
  const nodes: RedisServer[] = [];
  for (let index = 0; index < size; index++) {
    const busPort = String(await freePort());
    const node = await startRedis(['--cluster-enabled', 'yes', '--cluster-port', busPort]);
    await node.call('CLUSTER', 'ADDSLOTSRANGE', firstSlotOf(index), firstSlotOf(index + 1) - 1);
    for (const other of nodes) await other.call('CLUSTER', 'MEET', LOOPBACK, node.port, busPort);
    nodes.push(node);
  }
  for (const node of nodes) await eventually(() => node.reports('state:ok', 'CLUSTER', 'INFO'));
  return { url: `redis+cluster://${nodes.map((node) => node.address).join(',')}`, nodes };
}
