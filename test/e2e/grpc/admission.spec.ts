import { once } from 'node:events';
import {
  frameOf,
  RawGrpcClient,
  startGrpcInstance,
  type GrpcInstance,
} from '../../support/grpc.js';
import { eventually, keyPath } from '../../support/index.js';

const KEY = { authorization: 'Bearer admin-secret-0123456789' };

describe('gRPC admission', () => {
  let service: GrpcInstance;
  const connect = () => new RawGrpcClient(service.grpc.address);
  const exists = async (key: string) => (await service.http.get(keyPath(key), KEY)).status === 200;

  function send(client: RawGrpcClient, method: string, request: object, headers = {}) {
    const call = client.open(method, { ...KEY, ...headers });
    call.stream.end(frameOf(method, request));
    return call;
  }
  const create = (client: RawGrpcClient, info_key: string, headers = {}) => {
    const { stream, ended } = send(client, 'Create', { info_key }, headers);
    stream.resume();
    return ended;
  };

  beforeAll(async () => {
    service = await startGrpcInstance({ API_KEYS: 'admin:admin-secret-0123456789' });
  });

  it('asks for a key before it reads the message', async () => {
    expect(await connect().open('Transact').ended).toBe('unauthorized');
  });

  it.each(['if-match', 'if-none-match', 'if-unmodified-since', 'if_num', 'idempotency-key-bin'])(
    'refuses a write with %s in its metadata',
    async (name) => {
      const request = { info_key: name, info_num: 1 };
      expect(await service.grpc.call('Set', request, { ...KEY, [name]: 'eA==' })).toMatchObject({
        status: 'INVALID_ARGUMENT',
        trailers: { field: name },
      });
      expect(await exists(name)).toBe(false);
    },
  );

  it('refuses a read with if-match, and answers one with if-none-match in full', async () => {
    const sum = async (headers: object) =>
      (await service.grpc.call('Sum', {}, { ...KEY, ...headers })).status;
    expect(await sum({ 'if-match': '"x"' })).toBe('INVALID_ARGUMENT');
    expect(await sum({ 'if-none-match': '"x"' })).toBe('OK');
  });

  it('refuses an idempotency key that grpc-js would drop', async () => {
    const client = connect();
    expect(await create(client, 'thé', { 'idempotency-key': 'thé-1' })).toBe('invalid_request');
    expect(await create(client, 'thé', { 'idempotency-key': 'the-1' })).toBe('OK');
  });

  it('never starts a call whose deadline has passed, or that was cancelled', async () => {
    const client = connect();
    expect(await create(client, 'late', { 'grpc-timeout': '1n' })).toBe('DEADLINE_EXCEEDED');
    service.freeze();
    const { stream } = send(client, 'Create', { info_key: 'cancelled' });
    await once(stream, 'finish');
    stream.close(8);
    await once(stream, 'close');
    service.thaw();
    expect(await create(client, 'wanted')).toBe('OK');
    expect([await exists('late'), await exists('cancelled')]).toEqual([false, false]);
  });

  it('bounds the calls of a connection, and keeps some from its watches', async () => {
    const client = connect();
    const [settings] = await once(client.session, 'remoteSettings');
    expect(settings.maxConcurrentStreams).toBe(1000);
    const watch = () => send(client, 'Watch', { key: ['watched'] });
    const watches = [];
    // In steps that are never shed.
    while (watches.length < 900) {
      const step = Array.from({ length: 225 }, watch);
      await Promise.all(step.map(({ stream }) => once(stream, 'data')));
      watches.push(...step);
    }
    expect(await watch().ended).toBe('unavailable');
    watches[0].stream.close(8);
    expect(await create(client, 'beside watches')).toBe('OK');
    await once(watch().stream, 'data');
    client.session.destroy();
  });

  it('closes a connection that holds too many unfinished messages, and no other', async () => {
    const [bystander, clients] = [connect(), Array.from({ length: 8 }, connect)];
    const most = frameOf('Create', { info_key: 'x'.repeat(1_000_000) }).subarray(0, -1);
    for (const client of clients) {
      for (let sent = 0; sent < 20; sent++) client.open('Create', KEY).stream.write(most);
    }
    await eventually(() => clients.some(({ session }) => session.destroyed));
    expect(await create(bystander, 'beside messages')).toBe('OK');
    for (const { session } of clients) session.destroy();
  });

  it('refuses the calls of a client that leaves its replies unread', async () => {
    const client = connect();
    const key = Array.from({ length: 500 }, (_, index) => `${index}${'🎉'.repeat(250)}`);
    for (let sent = 0; sent < 68; sent++) {
      await once(send(client, 'Lookup', { key }).stream, 'response');
    }
    expect(await create(client, 'unread')).toBe('not_applied');
    expect(await create(connect(), 'unread')).toBe('OK');
  });
});
