import { GrpcClient, methodsOf, startGrpcInstance, type GrpcInstance } from '../../support/grpc.js';
import {
  concurrently,
  describeWith,
  keyPath,
  metricsOf,
  pathOf,
  readCounter,
  run,
  setCounter,
} from '../../support/index.js';

const MAX = '9223372036854775807';
const COUNTERS = '/v1/num-infos';

describe('gRPC', () => {
  let service: GrpcInstance;

  beforeAll(async () => {
    service = await startGrpcInstance();
    await setCounter(service, 'é 100%', MAX);
  });

  const info_key = 'é 100%';
  const path = keyPath(info_key);
  const long = '🎉'.repeat(255);
  const raise = `POST ${path}/increment`;
  const transact = `POST ${COUNTERS}/transactions`;
  const mixed = { operations: [{ op: 'delete', info_key, by: 1 }] };
  const unmet = { operations: [{ op: 'delete', info_key, if_num: 0 }] };
  const many = { operations: Array(1001).fill({ op: 'delete', info_key }) };
  const BAD = 'INVALID_ARGUMENT';

  const refusals: [
    status: string,
    method: string,
    request: object,
    route: string,
    body?: object,
  ][] = [
    ['NOT_FOUND', 'Get', { id: 999 }, `GET ${COUNTERS}/999`],
    ['NOT_FOUND', 'Rank', { info_key: long }, `GET ${keyPath(long)}/rank`],
    ['ALREADY_EXISTS', 'Create', { info_key }, `POST ${COUNTERS}`, { info_key }],
    ['OUT_OF_RANGE', 'Increment', { info_key }, raise],
    [
      'FAILED_PRECONDITION',
      'Increment',
      { info_key, by: -1, min: MAX },
      raise,
      { by: -1, min: MAX },
    ],
    ['FAILED_PRECONDITION', 'Transact', unmet, transact, unmet],
    [BAD, 'Get', { id: MAX }, `GET ${COUNTERS}/${MAX}`],
    [BAD, 'Get', { info_key: `${long}x` }, `GET ${keyPath(`${long}x`)}`],
    [BAD, 'Create', {}, `POST ${COUNTERS}`],
    [BAD, 'Create', { info_key: 'a\n' }, `POST ${COUNTERS}`, { info_key: 'a\n' }],
    [BAD, 'Set', { info_key }, `PUT ${path}`],
    [BAD, 'Update', { info_key, name: `${long}x` }, `PATCH ${path}`, { name: `${long}x` }],
    [BAD, 'Increment', { info_key, min: 2, max: 1 }, raise, { min: 2, max: 1 }],
    [BAD, 'List', { limit: 0 }, `GET ${COUNTERS}?limit=0`],
    [BAD, 'List', { sort: 'name' }, `GET ${COUNTERS}?sort=name`],
    [BAD, 'List', { cursor: 'x' }, `GET ${COUNTERS}?cursor=x`],
    [BAD, 'Rank', { info_key, prefix: 'x' }, `GET ${path}/rank?prefix=x`],
    [BAD, 'Lookup', {}, `GET ${COUNTERS}/lookup`],
    [BAD, 'Watch', { key: [''] }, `GET ${COUNTERS}/watch?key=`],
    [BAD, 'Transact', mixed, transact, mixed],
    [BAD, 'Transact', many, transact, many],
    [BAD, 'DeleteByPrefix', { prefix: '' }, `DELETE ${COUNTERS}?prefix=`],
  ];

  it("refuses what REST refuses, with REST's code, words and facts", async () => {
    for (const [status, method, request, route, body] of refusals) {
      const [verb = '', url = ''] = route.split(' ');
      const quoted =
        url.endsWith('increment') || url.endsWith('transactions') ? `${url}?int64=string` : url;
      const { detail, ...members } = (await service.http.request(verb, quoted, body)).body;
      const reply = await service.grpc.call(method, request);
      expect([method, reply.status, reply.message]).toEqual([method, status, detail]);
      for (const [name, fact] of Object.entries(members)) {
        if (['type', 'title', 'status'].includes(name)) continue;
        expect([name, decodeURIComponent(String(reply.trailers[name]))]).toEqual([
          name,
          String(fact),
        ]);
      }
    }
    expect((await service.grpc.call('List')).body.items).toMatchObject([{ info_num: MAX }]);
  });

  it('names a missing target, a bad new key and text that is not UTF-8', async () => {
    const notUtf8 = Buffer.from([0x0a, 2, 0x61, 0xff]);
    for (const [method, request, field] of [
      ['Delete', {}, 'info_key'],
      ['Update', { info_key, new_info_key: '' }, 'new_info_key'],
      ['Create', notUtf8, 'info_key'],
    ] as const) {
      const reply = await service.grpc.call(method, request);
      expect(reply).toMatchObject({ status: BAD, trailers: { field } });
    }
  });

  it('refuses a message over 1 MB or cut short, and goes on serving', async () => {
    const huge = await service.grpc.call('Create', { info_key: 'x'.repeat(2 ** 20) });
    expect(huge.status).toBe('RESOURCE_EXHAUSTED');
    const cut = await service.grpc.call('Create', Buffer.from([0x0a, 9, 0x61]));
    expect(cut.message).toContain('Error deserializing request');
    expect((await service.grpc.call('Sum')).body.count).toBe('1');
  });

  it('counts its errors in the metrics', async () => {
    const count = async () =>
      (await metricsOf(service))['numinfo_problems_total{code="not_found"}'];
    const before = Number(await count());
    await concurrently(3, 3, () => service.grpc.call('Get', { info_key: 'absent' }));
    expect(await count()).toBe(before + 3);
  });

  it('without keys, answers only to a loopback name', async () => {
    const options = { 'grpc.default_authority': 'example.test' };
    const client = new GrpcClient(service.grpc.address, undefined, options);
    expect((await client.call('Sum')).status).toBe('PERMISSION_DENIED');
  });

  describeWith('grpcurl')('with grpcurl', () => {
    async function grpcurl(flags: string[], ...words: string[]) {
      const args = ['-plaintext', ...flags, service.grpc.address, ...words];
      return (await run({ file: pathOf('grpcurl'), args })).output;
    }

    it('is listed and called by reflection', async () => {
      const name = 'numinfo.v1.NumInfoService';
      expect(await grpcurl([], 'list')).toBe(`grpc.health.v1.Health\n${name}\n`);
      const methods = Object.keys(methodsOf()).map((method) => `${name}.${method}\n`);
      expect(await grpcurl([], 'list', name)).toBe(methods.sort().join(''));
      expect(await grpcurl([], 'grpc.health.v1.Health/Check')).toContain('"SERVING"');

      const call = (method: string, data: string) => grpcurl(['-d', data], `${name}/${method}`);
      expect(await call('Set', `{"info_key":"curl","info_num":${MAX}}`)).toContain(`"${MAX}"`);
      expect((await readCounter(service, 'curl')).text).toContain(`:${MAX}}`);
      // A zero must still be sent, which takes the field's presence in the reflected schema.
      await call('Set', '{"info_key":"curl","info_num":0}');
      await call('Increment', '{"info_key":"curl","by":0}');
      expect((await readCounter(service, 'curl')).body.info_num).toBe(0);
      expect(await call('Increment', '{"infoKey":"curl","by":-1,"min":0}')).toContain(
        'FailedPrecondition',
      );
    });
  });
});
