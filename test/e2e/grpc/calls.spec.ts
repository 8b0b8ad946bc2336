import { startGrpcInstance, type GrpcInstance } from '../../support/grpc.js';
import {
  increment,
  metricsOf,
  readCounter,
  setCounter,
  stacks,
  warm,
} from '../../support/index.js';

const MAX = '9223372036854775807';
const MIN = '-9223372036854775808';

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
    const lowest = { prefix, sort: 'info_num', ties: 'shared' };
    expect(await ok('Rank', { info_key: 'game:1', ...lowest })).toMatchObject({ rank: '1' });
    expect((await ok('List', { ...lowest, offset: 2 })).items).toMatchObject([
      { ...first.items[0], rank: '3' },
    ]);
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
