import { startGrpcInstance } from '../support/grpc.js';
import { increment, keyPath, metricsOf, setCounter } from '../support/index.js';

const BY_KEY = 'method="GET",route="/v1/num-infos/key/:key"';
const HISTORY = 'method="GET",route="/v1/num-infos/history"';
const rpc = (name: string) => `method="gRPC",route="/numinfo.v1.NumInfoService/${name}"`;

describe('traffic by route', () => {
  let instance, http;

  async function figuresOf(labels: string) {
    const all = await metricsOf(instance);
    const answers = (status) => all[`numinfo_requests_total{${labels},status="${status}"}`];
    const duration = (part, more = '') =>
      all[`numinfo_request_duration_seconds_${part}{${labels}${more}}`];
    return {
      done: answers('2xx'),
      refused: answers('4xx'),
      timed: duration('count'),
      inBuckets: duration('bucket', ',le="+Inf"'),
    };
  }

  beforeAll(async () => {
    instance = await startGrpcInstance();
    ({ http } = instance);
    await http.put('/v1/prefixes/a', { history_days: 1 });
    await setCounter(instance, 'a', 1);
  });

  it('counts the full and the fast path under one pattern, and no URL', async () => {
    for (const key of ['a', 'a', 'a', 'secret-1', 'secret-2']) await http.get(keyPath(key));
    await http.get('/secret-3');
    expect(await figuresOf(BY_KEY)).toEqual({ done: 3, refused: 2, timed: 5, inBuckets: 5 });
    expect(await figuresOf('method="ANY",route="unrouted"')).toMatchObject({ refused: 1 });
    expect((await http.get('/metrics')).text).not.toContain('secret');

    const { routes, reads } = (await http.get('/v1/activity')).body;
    const { rate, p50_ms, p99_ms, ...rest } = routes.find(
      ({ method, route }) => method === 'GET' && route.endsWith(':key'),
    );
    expect(rest).toMatchObject({ refused: 2, failed: 0 });
    expect(Math.min(rate, p50_ms)).toBeGreaterThan(0);
    expect(p99_ms).toBeGreaterThanOrEqual(p50_ms);
    expect(reads.memory + reads.database).toBeGreaterThanOrEqual(5);
  });

  it('counts gRPC calls once each', async () => {
    for (const info_key of ['a', 'a', 'absent']) await instance.grpc.call('Get', { info_key });
    expect(await figuresOf(rpc('Get'))).toEqual({ done: 2, refused: 1, timed: 3, inBuckets: 3 });
  });

  it('times a stream as it opens, and a long poll not at all', async () => {
    const watch = await http.open('GET', '/v1/num-infos/watch?key=a');
    const whileOpen = await figuresOf('method="GET",route="/v1/num-infos/watch"');
    watch.destroy();
    expect(whileOpen).toMatchObject({ done: 1, timed: 1 });

    await http.get('/v1/num-infos/history?key=a');
    await http.get('/v1/num-infos/history?key=a&sort=at&cursor=now&wait_ms=20');
    expect(await figuresOf(HISTORY)).toMatchObject({ done: 2, timed: 1 });
    await instance.grpc.call('History', { key: 'a' });
    await instance.grpc.call('History', { key: 'a', sort: 'at', cursor: 'now', wait_ms: 20 });
    expect(await figuresOf(rpc('History'))).toMatchObject({ done: 2, timed: 1 });
  });

  it('lists the most written counters by writes, however many shared a commit', async () => {
    await Promise.all(
      Array.from({ length: 40 }, () => increment(instance, 'hot:1', { create: true })),
    );
    const operations = Array(7).fill({ op: 'increment', info_key: 'hot:2', create: true });
    await http.post('/v1/num-infos/batch', { operations });
    await increment(instance, 'hot:2', { max: 0 });
    expect((await http.get('/v1/activity/counters?prefix=hot:')).body.items).toEqual([
      { info_key: 'hot:1', writes: 40 },
      { info_key: 'hot:2', writes: 7 },
    ]);
    const increments = 'method="POST",route="/v1/num-infos/key/:key/increment"';
    expect(await figuresOf(increments)).toMatchObject({ done: 40, refused: 1 });
  });
});
