import { NumInfo } from '../../../libs/client/src/index.js';
import { eventually, stacks, startInstance, startProxy } from '../../support/index.js';
import { losing30Percent, startLossyProxy } from './lossy-proxy.js';

const CREATE = { create: true };

describe.each(stacks)('the client, when answers are lost, on $name', (stack) => {
  let instance;
  let direct: NumInfo;

  beforeAll(async () => {
    instance = await startInstance(await stack.create());
    direct = new NumInfo({ url: instance.url });
  });

  it('counts 100,000 increments exactly, with 30% of answers lost and the service killed', async () => {
    const proxy = await startLossyProxy(instance.url);
    proxy.fate = losing30Percent();
    const counters = new NumInfo({ url: proxy.url, attemptMs: 500, deadlineMs: 100_000 });
    const results = new Set();
    let [sent, restart] = [0, undefined];
    const caller = async () => {
      while (sent < 100_000) {
        if (++sent === 50_000) restart = instance.kill().then(() => instance.start());
        const { info_key, info_num } = await counters.increment(`exact:${sent % 100}`, CREATE);
        results.add(`${info_key} ${info_num}`);
      }
    };
    await Promise.all(Array.from({ length: 8000 }, caller));
    await restart;

    expect(await direct.sum({ prefix: 'exact:' })).toEqual({ sum: 100_000n, count: 100 });
    // No two callers were given the same result.
    expect(results.size).toBe(100_000);
    expect(proxy.lost / proxy.answers).toBeCloseTo(0.3, 1);
  });

  it('is needed: a plain retrying client counts too many there', async () => {
    const proxy = await startLossyProxy(instance.url);
    proxy.fate = losing30Percent(['reset']);
    const post = () =>
      fetch(`${proxy.url}/v1/num-infos/key/plain/increment`, {
        method: 'POST',
        body: '{"create":true}',
      }).then((response) => response.json());
    await Promise.all(Array.from({ length: 100 }, () => eventually(post)));
    expect((await direct.get('plain')).info_num).toBeGreaterThan(130n);
  });

  it('lets another process settle the writes that it gave up on', async () => {
    const proxy = await startLossyProxy(instance.url);
    proxy.fate = () => 'reset';
    const counters = new NumInfo({ url: proxy.url, deadlineMs: 500 });
    const outcomes = await Promise.allSettled([
      counters.increment('doubt:a', { by: 5, ...CREATE }),
      counters.increment('doubt:a', { by: 7, max: 10, ...CREATE }),
      counters.create({ info_key: 'doubt:b', info_num: 1 }),
      counters.locks.acquire('doubt', { ttl_ms: 60_000 }),
    ]);
    const errors = outcomes.map(({ reason }) => reason);
    expect(errors.map((error) => error.mayHaveApplied)).toEqual([true, true, true, true]);

    const saved = JSON.parse(JSON.stringify(errors.map((error) => error.request)));
    const settled = await Promise.allSettled(saved.map((request) => direct.resend(request)));
    expect(settled).toMatchObject([
      { value: { info_num: 5n } },
      { reason: { code: 'out_of_bounds', current: 5n, mayHaveApplied: false } },
      { value: { info_key: 'doubt:b' } },
      { value: { token: expect.any(String) } },
    ]);
    expect((await direct.sum({ prefix: 'doubt:' })).sum).toBe(6n);

    const { token } = settled[3].value;
    const { request } = await counters.locks.release('doubt', { token }).catch((error) => error);
    await direct.resend(request);
  });

  it('feeds every change once, from now on', async () => {
    await direct.rules.set('feed:', { history_days: 1 });
    await direct.increment('feed:a', CREATE);
    const proxy = await startLossyProxy(instance.url);
    proxy.fate = losing30Percent(['reset', 'half', 'gateway']);
    const counters = new NumInfo({ url: proxy.url });
    const stop = new AbortController();
    const values = [];
    let writing;
    for await (const { items } of counters
      .feed({ prefix: 'feed:', cursor: 'now', limit: 7 }, stop)
      .pages()) {
      writing ??= Promise.all(Array.from({ length: 50 }, () => direct.increment('feed:a')));
      if (values.push(...items.map(({ info_num }) => Number(info_num))) >= 50) stop.abort();
    }
    await writing;
    expect(values).toEqual(Array.from({ length: 50 }, (_, n) => n + 2));
    expect(proxy.lost).toBeGreaterThan(0);
  });
});

describe('the client, when its connection fails', () => {
  let instance;
  let direct: NumInfo;

  beforeAll(async () => {
    instance = await startInstance();
    direct = new NumInfo({ url: instance.url });
  });

  it('watches on through a cut and through silence, and repeats nothing', async () => {
    const proxy = await startProxy(instance.url);
    const counters = new NumInfo({ url: proxy.url, silenceMs: 1000 });
    const [stop, failures] = [new AbortController(), []];
    const onRetry = ({ code }) => (failures.push(code), proxy.restore());
    const watch = counters.watch(['seen', 'unchanged'], { signal: stop.signal, onRetry });
    const next = async () => (await watch.next()).value;
    expect([await next(), await next()]).toEqual([
      { info_key: 'seen', info_num: null },
      { info_key: 'unchanged', info_num: null },
    ]);
    for (const fault of [() => proxy.cut(), () => proxy.blackHole()]) {
      fault();
      const counter = await direct.increment('seen', CREATE);
      expect(await next()).toEqual(counter);
    }
    expect(failures).toEqual(expect.arrayContaining(['connection_failed', 'timeout']));
    const last = watch.next();
    stop.abort();
    expect(await last).toEqual({ done: true, value: undefined });
  });

  it('does not add to a tally again', async () => {
    const proxy = await startLossyProxy(instance.url);
    proxy.fate = () => 'reset';
    const add = new NumInfo(proxy).tallies.add('once', { amounts: [1], ttl_ms: 60_000 });
    await expect(add).rejects.toMatchObject({ code: 'connection_failed', mayHaveApplied: true });
    expect((await direct.tallies.get('once')).value).toBe(1n);
  });

  it('tells the holder of a lock that can no longer be renewed', async () => {
    const proxy = await startLossyProxy(instance.url);
    const work = async ({ signal }) => {
      proxy.fate = () => 'reset';
      await eventually(() => signal.aborted);
    };
    await expect(
      new NumInfo(proxy).locks.withLock('cut', work, { ttl_ms: 500 }),
    ).rejects.toMatchObject({
      code: 'lock_not_held',
    });
  });

  it('knows that nothing was applied while the service is down', async () => {
    await instance.stop();
    const counters = new NumInfo({ url: instance.url, deadlineMs: 500 });
    await eventually(() =>
      expect(counters.increment('a')).rejects.toMatchObject({
        code: 'connection_failed',
        message: expect.stringContaining('ECONNREFUSED'),
        mayHaveApplied: false,
      }),
    );
  });
});
