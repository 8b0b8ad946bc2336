import { GrpcClient, methodsOf, startGrpcInstance, type GrpcInstance } from '../../support/grpc.js';
import {
  concurrently,
  describeWith,
  increment,
  keyPath,
  metricsOf,
  pathOf,
  readCounter,
  run,
  setCounter,
  stacks,
  warm,
} from '../../support/index.js';

const MAX = '9223372036854775807';
const MIN = '-9223372036854775808';
const COUNTERS = '/v1/num-infos';

const keysOf = (items: { info_key: string }[]) => items.map(({ info_key }) => info_key);

describe.each(stacks)('gRPC on $name', (stack) => {
  let service: GrpcInstance;

  async function ok(method: string, request: object) {
    const { status, message, body } = await service.grpc.call(method, request);
    expect([status, message]).toEqual(['OK', 'OK']);
    return body;
  }

  beforeAll(async () => {
    service = await startGrpcInstance(await stack.create());
  });

  it('creates, reads, changes and deletes, by id and by key', async () => {
    const created = await ok('Create', { info_key: '赞 🎉', name: 'Likes', info_num: 41 });
    const { id, version } = created;
    expect(created).toEqual({ id, name: 'Likes', info_key: '赞 🎉', info_num: '41', version });
    expect(await ok('Get', { id })).toEqual(created);
    expect(await ok('Get', { info_key: '赞 🎉' })).toEqual(created);
    const rest = await readCounter(service, '赞 🎉');
    expect([String(rest.body.id), rest.headers.etag]).toEqual([id, `"${version}"`]);

    const renamed = await ok('Update', { id, new_info_key: 'likes' });
    expect(renamed).toMatchObject({ id, name: 'Likes', info_key: 'likes', info_num: '41' });
    const cleared = await ok('Update', { info_key: 'likes', name: '', info_num: 0 });
    expect(cleared).toMatchObject({ id, name: '', info_num: '0' });

    await ok('Delete', { id });
    await ok('Create', { info_key: 'likes' });
    await ok('Delete', { info_key: 'likes' });
    expect((await service.grpc.call('Get', { info_key: 'likes' })).status).toBe('NOT_FOUND');
  });

  it('tells a zero from a field that is not set', async () => {
    const info_key = 'zero';
    expect(await ok('Set', { info_key, info_num: 0 })).toMatchObject({ created: true });
    expect((await ok('Increment', { info_key, by: 0 })).info_num).toBe('0');
    expect((await ok('Increment', { info_key })).info_num).toBe('1');
    expect(await ok('Set', { info_key, info_num: 0, only_if: 'greater' })).toMatchObject({
      created: false,
      counter: { info_num: '1' },
    });
    const fall = await service.grpc.call('Increment', { info_key, by: -2, min: 0 });
    expect(fall.trailers).toMatchObject({ code: 'out_of_bounds', current: '1' });
  });

  it('keeps all 64 bits between gRPC and REST, and caches them', async () => {
    await ok('Set', { info_key: 'wide:max', info_num: MAX });
    await warm(service, 'wide:max');
    expect((await readCounter(service, 'wide:max')).text).toContain(`"info_num":${MAX}}`);

    const hits = async () => (await metricsOf(service))['numinfo_reads_total{level="memory"}'] ?? 0;
    const before = await hits();
    expect((await ok('Get', { info_key: 'wide:max' })).info_num).toBe(MAX);
    expect(await hits()).toBe(before + 1);

    await setCounter(service, 'wide:min', MIN);
    expect((await ok('Get', { info_key: 'wide:min' })).info_num).toBe(MIN);
    expect((await ok('Increment', { info_key: 'wide:min', by: MAX })).info_num).toBe('-1');
    await ok('Update', { info_key: 'wide:min', info_num: MAX });
    expect(await ok('Sum', { prefix: 'wide:' })).toEqual({
      sum: `${2n * BigInt(MAX)}`,
      count: '2',
    });
  });

  it('lists, ranks, looks up and deletes under a prefix', async () => {
    const prefix = 'game:';
    for (const n of [1, 2, 3]) await setCounter(service, `game:${n}`, n * 10);
    const listing = { prefix, sort: '-info_num', limit: 2 };
    const first = await ok('List', { ...listing, cursor: '' });
    const last = await ok('List', { ...listing, cursor: first.next_cursor });
    expect(keysOf([...first.items, ...last.items])).toEqual(['game:3', 'game:2', 'game:1']);
    expect(last.next_cursor).toBe('');

    const { items, ...place } = await ok('Rank', { info_key: 'game:1', prefix, around: 1 });
    expect([place, keysOf(items)]).toEqual([{ rank: '3', total: '3' }, ['game:2', 'game:1']]);
    expect((await ok('Lookup', { key: ['game:9', 'game:3'] })).items).toEqual([
      { info_key: 'game:9', counter: null },
      { info_key: 'game:3', counter: first.items[0] },
    ]);

    expect(await ok('DeleteByPrefix', { prefix, limit: 2 })).toEqual({ deleted: '2', more: true });
    expect(await ok('DeleteByPrefix', { prefix })).toEqual({ deleted: '1', more: false });
  });

  it('applies a transaction whole or not at all', async () => {
    const operations = [
      { op: 'set', info_key: 'tx:a', info_num: 100, if_absent: true },
      { op: 'increment', info_key: 'tx:b', by: 30, create: true },
      { op: 'delete', info_key: 'tx:a', if_num: 100 },
    ];
    expect((await ok('Transact', { operations })).items).toMatchObject([
      { info_key: 'tx:a', counter: { info_num: '100' } },
      { info_key: 'tx:b', counter: { info_num: '30' } },
      { info_key: 'tx:a', counter: null },
    ]);
    const refused = await service.grpc.call('Transact', { operations: operations.slice(1) });
    expect(refused.trailers).toMatchObject({ operation_index: '1', info_key: 'tx:a' });
    expect((await ok('Get', { info_key: 'tx:b' })).info_num).toBe('30');
  });

  it('takes a version or an ETag as a condition', async () => {
    const info_key = 'versioned';
    const fresh = { info_key, info_num: 1, if_none_match: ['*'] };
    const { version } = (await ok('Set', fresh)).counter;
    await ok('Increment', { info_key, if_match: ['other', version] });
    for (const method of ['Increment', 'Set', 'Update', 'Delete']) {
      const stale = await service.grpc.call(method, { info_key, info_num: 9, if_match: [version] });
      expect([method, stale.status, stale.trailers.current]).toEqual([method, 'ABORTED', '2']);
    }
    expect((await service.grpc.call('Set', fresh)).status).toBe('ABORTED');
    await ok('Delete', {
      info_key,
      if_match: [(await readCounter(service, info_key)).headers.etag],
    });
  });

  it('applies a repeated write once, whichever transport repeats it', async () => {
    const once = { 'idempotency-key': 'order-1' };
    const request = { info_key: 'once', by: 5, create: true };
    const send = (fields = {}) => service.grpc.call('Increment', { ...request, ...fields }, once);
    const replies = await Promise.all(Array.from({ length: 10 }, () => send()));
    expect(replies.map(({ body }) => body.info_num)).toEqual(Array(10).fill('5'));
    expect(replies.filter(({ headers }) => 'idempotent-replayed' in headers)).toHaveLength(9);

    const rest = await increment(service, 'once', { by: 5, create: true }, once);
    expect([rest.body.info_num, rest.headers['idempotent-replayed']]).toEqual([5, 'true']);
    expect(await send({ by: 6 })).toMatchObject({
      status: 'INVALID_ARGUMENT',
      trailers: { code: 'idempotency_mismatch' },
    });
  });

  it('replays a refusal', async () => {
    const send = () =>
      service.grpc.call('Increment', { info_key: 'late' }, { 'idempotency-key': 'order-2' });
    await send();
    await setCounter(service, 'late', 0);
    expect(await send()).toMatchObject({
      status: 'NOT_FOUND',
      headers: { 'idempotent-replayed': 'true' },
    });
  });
});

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
