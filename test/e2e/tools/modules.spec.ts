import { once } from 'node:events';
import { Controller, Get, Module, type INestApplication } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import {
  AppModule,
  LimitsService,
  LocksService,
  NumInfoAdapter,
  RateLimit,
  Settings,
  TalliesService,
} from '../../../src/index.js';
import {
  concurrently,
  connectAny,
  HttpClient,
  LOOPBACK,
  sqliteStack,
} from '../../support/index.js';
import { MINUTE } from './routes.js';

const TWO = { limit: 2, window_ms: 10 * MINUTE };

@Controller('own')
class OwnController {
  constructor(
    readonly locks: LocksService,
    readonly limits: LimitsService,
    readonly tallies: TalliesService,
  ) {}

  @Get('a') @RateLimit(TWO) a() {}
  @Get('b') @RateLimit(TWO) b() {}
  @Get('c') @RateLimit({ ...TWO, name: 'both' }) c() {}
  @Get('d') @RateLimit({ ...TWO, name: 'both' }) d() {}
  @Get('e') @RateLimit({ ...TWO, by: ({ headers }) => String(headers['x-user']) }) e() {}
  @Get('f') @RateLimit({ ...TWO, limit: 9 }) @RateLimit(TWO) f() {}
}

@Module({ controllers: [OwnController] })
class OwnModule {}

let app: INestApplication;
let own: OwnController;
let http: HttpClient;
let query: Awaited<ReturnType<typeof connectAny>>;

beforeAll(async () => {
  const env = await sqliteStack.create();
  const root = AppModule.forRoot({ settings: new Settings(env), imports: [OwnModule] });
  const module = await Test.createTestingModule({ imports: [root] }).compile();
  app = module.createNestApplication(new NumInfoAdapter(), { logger: false });
  await app.listen(0, LOOPBACK);
  own = app.get(OwnController);
  http = new HttpClient(await app.getUrl());
  query = await connectAny(env.DATABASE_URL);
});

afterAll(() => app.close());

it('gives any module the tallies and limits', async () => {
  const { tallies, limits } = own;
  await tallies.add('n', { amounts: [2n ** 60n, 1], ttl_ms: MINUTE });
  expect((await tallies.get('n'))?.value).toBe(2n ** 60n + 1n);
  const answers = await concurrently(3, 1, () => limits.consume('n', TWO));
  expect(answers.map(({ allowed }) => allowed)).toEqual([true, true, false]);
  const once = () => limits.consume('once', TWO, { idempotencyKey: 'k' });
  expect(await once()).toEqual(await once());
});

describe('@RateLimit()', () => {
  const statuses = (routes: string, user = '') =>
    concurrently(routes.length, 1, async (index) => {
      return (await http.get(`/own/${routes[index]}`, { 'x-user': user })).status;
    });

  it('gives each route its own allowance, unless they share a name', async () => {
    expect(await statuses('aaab')).toEqual([200, 200, 429, 200]);
    expect(await statuses('cdc')).toEqual([200, 200, 429]);
  });

  it('counts by what `by` returns', async () => {
    expect(await statuses('eee', 'u1')).toEqual([200, 200, 429]);
    expect(await statuses('e', 'u2')).toEqual([200]);
  });

  it('stacks, and reports the tightest', async () => {
    expect((await http.get('/own/f')).headers['ratelimit-remaining']).toBe('1');
    expect(await statuses('ff')).toEqual([200, 429]);
  });

  it('refuses a bad rate where it is declared', () => {
    expect(() => RateLimit({ limit: 0, window_ms: 1 })).toThrow('limit must be');
  });
});

describe('withLock', () => {
  it('runs one at a time, with rising fences', async () => {
    const events: number[] = [];
    const work = async ({ fence }: { fence: number }) => {
      events.push(fence);
      const rival = own.locks.acquire('turns', { ttl_ms: MINUTE });
      await expect(rival).rejects.toMatchObject({ code: 'lock_held' });
      events.push(fence);
    };
    await concurrently(10, 10, () => own.locks.withLock('turns', work, { wait_ms: 30_000 }));
    expect(new Set(events).size).toBe(10);
    expect(events).toEqual(events.toSorted((left, right) => left - right));
  });

  it('renews past its time to live, and releases after an error', async () => {
    const outlast = async () => {
      const rival = own.locks.acquire('renewed', { ttl_ms: 1, wait_ms: 3500 });
      await expect(rival).rejects.toMatchObject({ code: 'lock_held' });
      throw new Error('from the work');
    };
    const held = own.locks.withLock('renewed', outlast, { ttl_ms: 3000 });
    await expect(held).rejects.toThrow('from the work');
    expect(await own.locks.withLock('renewed', () => 'free')).toBe('free');
  });

  it('aborts its signal and rejects once the lock is lost', async () => {
    const work = async ({ signal }: { signal: AbortSignal }) => {
      await query(`DELETE FROM lock_grant WHERE name = 'lost'`);
      await once(signal, 'abort');
    };
    const held = own.locks.withLock('lost', work, { ttl_ms: 2000 });
    await expect(held).rejects.toMatchObject({ code: 'lock_not_held' });
  });
});
