import type { ClientHttp2Stream } from 'node:http2';
import { once } from 'node:events';
import {
  frameOf,
  RawGrpcClient,
  startGrpcInstance,
  type GrpcInstance,
} from '../../support/grpc.js';
import {
  COMMIT,
  createDatabase,
  describeWith,
  eventually,
  increment,
  mariadbStack,
  readCounter,
  setCounter,
  sql,
  startInstance,
  startProxy,
} from '../../support/index.js';

/** A watch that takes in no more than HTTP/2's first window until it is read. */
function stalledWatch({ grpc }: GrpcInstance, key: string[]): ClientHttp2Stream {
  return new RawGrpcClient(grpc.address).open('Watch').stream.end(frameOf('Watch', { key }));
}

describeWith('mariadb', 'redis')('a gRPC watch', () => {
  let a: GrpcInstance;
  let b: GrpcInstance;

  beforeAll(async () => {
    const env = await mariadbStack.create();
    [a, b] = await Promise.all([startGrpcInstance(env), startGrpcInstance(env)]);
  });

  it('follows writes made on another instance', async () => {
    await setCounter(b, 'seen', 1);
    const watch = a.grpc.stream('Watch', { key: ['seen', 'unborn'] });
    expect(await watch.next()).toMatchObject({ info_key: 'seen', counter: { info_num: '1' } });
    expect(await watch.next()).toEqual({ info_key: 'unborn', counter: null });
    await increment(b, 'unborn', { create: true });
    expect(await watch.next()).toMatchObject({ info_key: 'unborn', counter: { info_num: '1' } });
    await b.grpc.call('Delete', { info_key: 'seen' });
    expect(await watch.next()).toEqual({ info_key: 'seen', counter: null });

    watch.call.cancel();
    expect((await a.grpc.call('Sum')).status).toBe('OK');
    expect(a.output).not.toMatch(/error/i);
  });

  it('queues nothing for a client that has stopped reading', async () => {
    const ROUNDS = 20;
    const keys = Array.from({ length: 100 }, (_, index) => `${index}${'🎉'.repeat(250)}`);
    const setAll = (name: string) =>
      b.grpc.call('Transact', {
        operations: keys.map((info_key) => ({ op: 'set', info_key, info_num: 0, name })),
      });
    const stalled = stalledWatch(a, keys);
    await once(stalled, 'response');

    // A client that keeps up sees every round, so each was there to be queued.
    const prompt = a.grpc.stream('Watch', { key: keys.slice(0, 1) });
    await prompt.next();
    for (let round = 1; round <= ROUNDS; round++) {
      await setAll(`<round ${round}>`);
      expect((await prompt.next()).counter.name).toBe(`<round ${round}>`);
    }

    let received = '';
    stalled.setEncoding('latin1').on('data', (text: string) => (received += text));
    await eventually(() => received.split(`<round ${ROUNDS}>`).length > keys.length);
    expect(new Set(received.match(/<round \d+>/g)).size).toBeLessThan(5);
  });
});

describeWith('mariadb')('gRPC in trouble', () => {
  let proxy: Awaited<ReturnType<typeof startProxy>>;
  let service: GrpcInstance;
  let url: string;
  const counter = { info_key: 'a', create: true };

  beforeAll(async () => {
    url = await createDatabase();
    proxy = await startProxy(url);
    service = await startGrpcInstance({ DATABASE_URL: proxy.url, SHUTDOWN_DELAY_SECONDS: '2' });
  });

  it('does not invite a blind retry of a write that may have been applied', async () => {
    const send = () => service.grpc.call('Increment', counter, { 'idempotency-key': 'lost' });
    void proxy.dropReply(COMMIT);
    expect(await send()).toMatchObject({
      status: 'UNKNOWN',
      trailers: { code: 'outcome_unknown' },
    });
    expect((await send()).body.info_num).toBe('1');
  });

  it('is unavailable while the database is, says so in health and the log, and recovers', async () => {
    const health = service.health.stream('Watch');
    expect(await health.next()).toEqual({ status: 'SERVING' });
    proxy.cut();
    expect(await health.next()).toEqual({ status: 'NOT_SERVING' });
    expect(await service.grpc.call('Get', counter, { 'x-request-id': 'trace-7' })).toMatchObject({
      status: 'UNAVAILABLE',
      trailers: { code: 'unavailable', 'x-request-id': 'trace-7' },
    });
    expect(await service.grpc.call('Increment', counter)).toMatchObject({
      status: 'UNAVAILABLE',
      trailers: { code: 'not_applied' },
    });
    await eventually(() => service.output.includes('trace-7'));

    proxy.restore();
    expect(await health.next()).toEqual({ status: 'SERVING' });
    await eventually(async () => (await readCounter(service, 'a')).body.info_num === 1);
  });

  it('knows its own service by name, and no other', async () => {
    const { health } = service;
    const named = await health.call('Check', { service: 'numinfo.v1.NumInfoService' });
    expect(named.body).toEqual({ status: 'SERVING' });
    expect((await health.call('Check', { service: 'other' })).status).toBe('NOT_FOUND');
    const unknown = health.stream('Watch', { service: 'other' });
    expect(await unknown.next()).toEqual({ status: 'SERVICE_UNKNOWN' });
  });

  it('refuses to start on a GRPC_PORT that is taken', async () => {
    await expect(startInstance({ GRPC_PORT: String(service.port) })).rejects.toThrow(
      /numinfo: Cannot listen on HOST and GRPC_PORT: .*EADDRINUSE/,
    );
  });

  it('at SIGTERM goes unready, serves on, ends watches and answers each write that it took', async () => {
    const watch = service.grpc.stream('Watch', { key: ['quiet'] });
    await watch.next();
    let applied = 0;
    const writers = Array.from({ length: 8 }, async () => {
      const last = { info_key: 'last', create: true };
      while ((await service.grpc.call('Increment', last)).status === 'OK') applied++;
    });

    const exited = service.stop();
    await eventually(async () => (await service.http.get('/health/ready')).status === 503);
    expect((await service.health.call('Check')).body).toEqual({ status: 'NOT_SERVING' });
    const appliedBefore = applied;

    await expect(watch.next()).rejects.toThrow('UNAVAILABLE: This instance is stopping');
    await Promise.all(writers);
    expect(await exited).toBe(0);
    expect(service.output).not.toContain('Stopped before');
    expect(applied).toBeGreaterThan(appliedBefore);
    const rows = await sql(url, `SELECT info_num FROM num_info WHERE info_key = 'last'`);
    expect(rows).toEqual([{ info_num: String(applied) }]);
  });
});
