import type { ModuleMetadata } from '@nestjs/common';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { DataSource } from 'typeorm';
import { Lease, MemberTable } from '#cache';
import {
  AppModule,
  EntityCache,
  NumInfoAdapter,
  NumInfoService,
  Settings,
} from '../../../src/index.js';
import { defer, eventually, HttpClient, LOOPBACK, type Env } from '../../support/index.js';

export type Host = Awaited<ReturnType<typeof host>>;

/** NumInfo in this process, inside an application of the test's own. */
export async function host(
  env: Env,
  { imports = [], ...own }: ModuleMetadata = {},
  prepare?: (app: NestFastifyApplication) => unknown,
  { fastPath = true } = {},
) {
  const module = await Test.createTestingModule({
    imports: [AppModule.forRoot({ settings: new Settings(env) }), ...imports],
    ...own,
  }).compile();
  const app = module.createNestApplication<NestFastifyApplication>(
    new NumInfoAdapter({ fastPath }),
    {
      logger: false,
    },
  );
  await prepare?.(app);
  await app.listen(0, LOOPBACK);
  let closed: Promise<void>;
  const close = () => (closed ??= app.close());
  defer(close);
  return {
    app,
    close,
    http: new HttpClient(await app.getUrl()),
    source: app.get(DataSource),
    cache: app.get(EntityCache),
    counters: app.get(NumInfoService),
  };
}

/** Two instances that hold leases if they have Redis, and so would show a missed invalidation. */
export async function hostPair(env: Env, metadata: ModuleMetadata): Promise<Host[]> {
  const pair = [await host(env, metadata), await host(env, metadata)];
  const isLeased = ({ app }) => app.get(Lease).isHeld && app.get(MemberTable).members.size === 2;
  if (env.REDIS_URL) await eventually(() => pair.every(isLeased));
  return pair;
}

/** A promise with its `resolve`, to hold code at a chosen point. */
export function latch() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
