import { methodsOf, startGrpcInstance, type GrpcInstance } from '../../support/grpc.js';
import { describeWith, mariadbStack } from '../../support/index.js';

const SCOPES = ['read', 'write', 'admin'];
const secretOf = (scope: string) => `${scope}-secret-0123456789`;
const as = (scope: string) => ({ authorization: `Bearer ${secretOf(scope)}` });
const API_KEYS = SCOPES.map((scope) => `${scope}:${secretOf(scope)}`).join();

const NEEDS = {
  read: [
    'Get',
    'Lookup',
    'List',
    'Rank',
    'Sum',
    'Watch',
    'History',
    'Series',
    'GetRule',
    'ListRules',
  ],
  write: ['Create', 'Set', 'Increment', 'Update', 'Delete', 'Transact', 'Batch'],
  admin: ['DeleteByPrefix', 'SetRule', 'DeleteRule'],
};

describe('gRPC with API keys', () => {
  let service: GrpcInstance;

  beforeAll(async () => {
    const open = { PUBLIC_READ_PREFIXES: 'open:', PUBLIC_INCREMENT_PREFIXES: 'open:' };
    service = await startGrpcInstance({ API_KEYS, ...open });
  });

  async function refusedWith(status: string, headers = {}) {
    const refused = [];
    for (const method of Object.keys(methodsOf())) {
      if ((await service.grpc.call(method, {}, headers)).status === status) refused.push(method);
    }
    return refused.sort();
  }

  it('asks every call for a key of its scope', async () => {
    const all = Object.values(NEEDS).flat().sort();
    expect(await refusedWith('UNAUTHENTICATED')).toEqual(all);
    expect(await refusedWith('UNAUTHENTICATED', as('wrong'))).toEqual(all);
    expect(await refusedWith('UNAUTHENTICATED', as('read'))).toEqual([]);
    const denied = (scope: string) => refusedWith('PERMISSION_DENIED', as(scope));
    expect(await denied('read')).toEqual([...NEEDS.write, ...NEEDS.admin].sort());
    expect(await denied('write')).toEqual(NEEDS.admin.toSorted());
    expect(await denied('admin')).toEqual([]);
    expect(service.output).not.toContain('-secret-');
  });

  it('opens health to anyone, and no public prefix', async () => {
    const counter = { info_key: 'open:a' };
    expect((await service.grpc.call('Create', counter, as('write'))).status).toBe('OK');
    expect((await service.grpc.call('Get', counter)).status).toBe('UNAUTHENTICATED');
    expect((await service.grpc.call('Increment', counter)).status).toBe('UNAUTHENTICATED');
    expect((await service.health.call('Check')).body).toEqual({ status: 'SERVING' });
  });
});

describeWith('mariadb', 'redis')('RATE_LIMIT over gRPC', () => {
  let a: GrpcInstance;
  let b: GrpcInstance;

  beforeAll(async () => {
    const limited = { API_KEYS, RATE_LIMIT: '5/1h', TRUST_PROXY: 'loopback' };
    const env = { ...(await mariadbStack.create()), ...limited };
    [a, b] = await Promise.all([startGrpcInstance(env), startGrpcInstance(env)]);
  });

  it('gives a key one allowance over both transports and all instances', async () => {
    await a.http.get('/v1/num-infos/sum', as('read'));
    expect((await a.grpc.call('Create', {}, as('read'))).status).toBe('PERMISSION_DENIED');
    const replies = [];
    for (const { grpc } of [a, b, a, b]) replies.push(await grpc.call('Sum', {}, as('read')));
    expect(replies.map(({ status }) => status)).toEqual(['OK', 'OK', 'OK', 'RESOURCE_EXHAUSTED']);
    expect(replies[3]?.trailers).toMatchObject({ code: 'rate_limited', limit: '5' });
    expect(Number(replies[3]?.trailers.reset_ms)).toBeGreaterThan(0);

    expect((await b.http.get('/v1/num-infos/sum', as('read'))).status).toBe(429);
    expect((await b.grpc.call('Watch', {}, as('read'))).status).toBe('RESOURCE_EXHAUSTED');
    expect((await b.grpc.call('Sum', {}, as('write'))).status).toBe('OK');
  });

  it('counts wrong keys against their address, and never health', async () => {
    for (let sent = 0; sent < 5; sent++) await a.grpc.call('Sum', {}, as('wrong'));
    expect((await b.grpc.call('Sum')).status).toBe('RESOURCE_EXHAUSTED');
    expect((await b.http.get('/v1/num-infos/sum')).status).toBe(429);
    const another = { 'x-forwarded-for': '192.0.2.7' };
    expect((await b.grpc.call('Sum', {}, another)).status).toBe('UNAUTHENTICATED');
    expect((await b.health.call('Check')).status).toBe('OK');
  });
});
