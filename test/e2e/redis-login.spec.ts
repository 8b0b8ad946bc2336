import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect as dial, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { Logger } from '@nestjs/common';
import { RedisService } from '#cache';
import { Settings } from '../../src/config/index.js';
import {
  defer,
  describeWith,
  eventually,
  freePort,
  increment,
  LOOPBACK,
  makeCertificate,
  readCounter,
  RedisServer,
  scratchDirectory,
  sqliteStack,
  startInstance,
  startRedis,
  untilLeased,
  type Instance,
} from '../support/index.js';

const logs = (instance: Instance, text: RegExp) =>
  eventually(() => expect(instance.output).toMatch(text));

let warnings: string[] = [];
let services: RedisService[] = [];

function open(REDIS_URL: string) {
  const service = new RedisService({ redis: new Settings({ REDIS_URL }).redis } as never);
  services.push(service);
  return service;
}

const write = (redis: RedisService) => redis.run((client) => client.set('numinfo:a', 1));
const warns = (text: RegExp) => eventually(() => expect(warnings.join('\n')).toMatch(text));

async function listen(server: Server) {
  const port = await freePort();
  await once(server.listen(port, LOOPBACK), 'listening');
  defer(() => void server.close());
  return port;
}

beforeAll(() => {
  Logger.overrideLogger({ log() {}, error() {}, warn: (text: string) => warnings.push(text) });
});

afterEach(() => {
  for (const service of services) service.onApplicationShutdown();
  [warnings, services] = [[], []];
});

describeWith('redis', 'openssl')('TLS with a certificate for one name', () => {
  let certificate: Awaited<ReturnType<typeof makeCertificate>>;
  const ports = { 'rediss+cluster': 0, 'rediss+sentinel': 0, rediss: 0 };
  const urlOf = (scheme: string, host: string, port = ports[scheme]) =>
    `${scheme}://${host}:${port}${scheme.endsWith('sentinel') ? '/main' : ''}?ssl_ca=${certificate.caFile}`;

  // As managed services do, the cluster and the sentinel announce addresses.
  beforeAll(async () => {
    certificate = await makeCertificate('DNS:localhost');
    for (const scheme in ports) ports[scheme] = await freePort();
    const tls = (scheme: string) => certificate.redisArgs(ports[scheme]);
    const node = await startRedis([
      ...tls('rediss+cluster'),
      ...['--tls-cluster', 'yes', '--cluster-enabled', 'yes'],
      ...['--cluster-port', String(await freePort()), '--cluster-announce-ip', LOOPBACK],
    ]);
    await node.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
    await startRedis(tls('rediss'));
    const config = join(scratchDirectory(), 'sentinel.conf');
    writeFileSync(config, `sentinel monitor main ${LOOPBACK} ${ports.rediss} 1\n`);
    const args = [config, '--sentinel', '--tls-replication', 'yes', ...tls('rediss+sentinel')];
    await new RedisServer(await freePort(), args).start();
  });

  it.each(Object.keys(ports))(
    'is refused under another name by %s://, which says why',
    (scheme) => {
      open(urlOf(scheme, LOOPBACK));
      return warns(/does not match certificate/);
    },
  );

  it.each(Object.keys(ports))('works by that name with %s://', async (scheme) => {
    const redis = open(urlOf(scheme, 'localhost'));
    await eventually(async () => expect(await write(redis)).toBe('OK'));
  });

  it('sends the name, by which proxies route', async () => {
    const [cert, key] = [readFileSync(certificate.caFile), readFileSync(certificate.keyFile)];
    const server = createTlsServer({ cert, key }, (socket) => socket.destroy());
    open(urlOf('rediss', 'localhost', await listen(server)));
    expect((await once(server, 'secureConnection'))[0].servername).toBe('localhost');
  });

  it('outlives handshakes that go on only after it has given up', async () => {
    let stalls = 0;
    const proxy = createServer({ allowHalfOpen: true }, (client) => {
      const server = dial(ports['rediss+cluster'], LOOPBACK);
      for (const socket of [client, server]) socket.on('error', () => undefined);
      client.pipe(server);
      if (stalls++ < 4) client.on('end', () => server.pipe(client));
      else server.pipe(client);
    });
    const REDIS_URL = urlOf('rediss+cluster', 'localhost', await listen(proxy));
    const instance = await startInstance({ REDIS_URL });
    await untilLeased(instance);
    expect(instance.running).toBe(true);
    await instance.kill();
  });
});

describeWith('redis')('the log names', () => {
  let server: RedisServer;
  const socket = join(scratchDirectory(), 'redis.sock');

  beforeAll(async () => {
    server = await startRedis(['--unixsocket', socket]);
    await server.call('ACL', 'SETUSER', 'app', 'on', '>hunter2', '~*', '+@all', 'resetchannels');
  });

  it('a wrong password', () => {
    open(`redis://app:wrong@${server.address}`);
    return warns(/WRONGPASS/);
  });

  it('a database that does not exist, and database 0 is not used in its place', async () => {
    const redis = open(`${server.url}/99`);
    await warns(/DB index is out of range/);
    await new Promise((resolve) =>
      redis.client?.once('reconnecting', resolve).once('ready', resolve),
    );
    await expect(write(redis)).rejects.toThrow();
    expect(await server.call('EXISTS', 'numinfo:a')).toBe(0);
  });

  it('a replica', async () => {
    const { url } = await startRedis(['--replicaof', LOOPBACK, String(server.port)]);
    const redis = open(url);
    await eventually(() => expect(write(redis)).rejects.toThrow('READONLY'));
    expect(warnings).toContainEqual(expect.stringContaining('Redis refused SET: READONLY'));
  });

  it('its servers, a user with no channels, a full Redis, and an instance on another Redis', async () => {
    const env = await sqliteStack.create();
    const [instance, stray] = await Promise.all([
      startInstance({ ...env, REDIS_URL: `unix://app:hunter2@${socket}` }),
      startInstance({ ...env, REDIS_URL: (await startRedis()).url }),
    ]);
    expect(instance.output).toContain(`database ${env.DATABASE_URL}, and Redis at ${socket}`);
    await logs(instance, /Redis refused SUBSCRIBE: NOPERM.*&numinfo:\*/);
    await logs(instance, /Redis refused PUBLISH/);
    await server.call('ACL', 'SETUSER', 'app', '&numinfo:*');
    await untilLeased(instance);

    await server.call('CONFIG', 'SET', 'maxmemory', 1);
    await increment(stray, 'a', { create: true });
    await readCounter(instance, 'a');
    await logs(instance, /Redis refused EVAL\w*: OOM/);
    await logs(instance, /Each write waits 1100 ms.*same Redis/);
    expect(instance.output.match(/refused PUBLISH/g)).toHaveLength(1);
    expect(instance.output).not.toContain('hunter2');
  });
});
