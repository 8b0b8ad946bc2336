import { Metadata } from '@grpc/grpc-js';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { Access } from '../../../src/access/index.js';
import { GrpcAccessGuard } from '../../../src/grpc/access.guard.js';
import { CallerLimit } from '../../../src/rate-limits/index.js';
import { sqliteStack } from '../../support/index.js';
import { host, type Host } from './host.js';

// Peers are made up, since a test listens on loopback only.
describe('without API_KEYS, in an application that listens for itself', () => {
  let app: Host['app'];

  beforeAll(async () => {
    ({ app } = await host(await sqliteStack.create()));
  });

  function overGrpc(peer: string, headers = {}) {
    const metadata = Metadata.fromHttp2Headers(headers);
    const call = { metadata, getHost: () => 'localhost', getPeer: () => `${peer}:50000` };
    const guard = new GrpcAccessGuard(app.get(Access), app.get(CallerLimit));
    return guard.canActivate(new ExecutionContextHost([{}, metadata, call], Object, () => null));
  }
  const overHttp = (remoteAddress: string) => app.inject({ url: '/v1/num-infos', remoteAddress });

  it.each(['127.0.0.1', '::1', '::ffff:127.0.0.1'])('serves the peer %s', async (peer) => {
    expect((await overHttp(peer)).statusCode).toBe(200);
    expect(await overGrpc(peer)).toBe(true);
  });

  it.each(['192.0.2.1', '::ffff:192.0.2.1', '::1:2'])('refuses the peer %s', async (peer) => {
    const detail = expect.stringContaining('Set API_KEYS');
    expect((await overHttp(peer)).json()).toMatchObject({ status: 403, detail });
    await expect(overGrpc(peer)).rejects.toMatchObject({ status: 403, message: detail });
  });

  it('refuses a forwarded gRPC call', async () => {
    const call = overGrpc('127.0.0.1', { 'x-forwarded-for': '192.0.2.1' });
    await expect(call).rejects.toThrow('forwarded');
  });
});
