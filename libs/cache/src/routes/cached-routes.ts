import { types } from 'node:util';
import { setImmediate } from 'node:timers/promises';
import { Injectable, type OnModuleInit, type Type } from '@nestjs/common';
import { ApplicationConfig, DiscoveryService, MetadataScanner } from '@nestjs/core';
import { isObservable, lastValueFrom } from 'rxjs';
import { digest, messageOf, StartError } from '../common/index.js';
import {
  currentLoad,
  EntityCache,
  prefixOf,
  Registry,
  unregistered,
  Usage,
  type Served,
} from '../entities/index.js';
import { CACHE_STATUS, type Level } from '../levels/index.js';
import { sendsAsItIs, type Response } from './adapter-internals.js';
import {
  ROUTES,
  type CachedRoute,
  type Call,
  type Handler,
  type Routes,
} from './cached.decorator.js';
import { jsonTextOf } from './json-text.js';
import { hasOwnResponse, isGet, isIntercepted } from './nest-internals.js';

// What Express and Fastify have in common.
interface Request {
  hostname: string;
  originalUrl: string;
  raw?: unknown;
}

interface Known {
  prefix: string;
  usage: Usage;
  /** Whether what the handler returns goes straight to the adapter. */
  isDirect: boolean;
}

/** Every method of every controller. */
export function handlersIn(discovery: DiscoveryService) {
  return discovery.getControllers().flatMap(({ metatype }) => {
    const controller = metatype as Type;
    const methods = controller.prototype as Record<string, Handler>;
    const names = new MetadataScanner().getAllMethodNames(methods);
    return names.map((name) => ({ controller, name, handler: methods[name] as Handler }));
  });
}

/** Answers the routes that have `@Cached`, and refuses to start with one that cannot work. */
@Injectable()
export class CachedRoutes implements Routes, OnModuleInit {
  /** Whether a hit may be answered with its JSON, which is then made only once. */
  protected readonly sendsText: boolean = true;
  /** By controller too, since a handler may be inherited. */
  private readonly known = new Map<unknown, Map<CachedRoute, Known>>();

  constructor(
    private readonly discovery: DiscoveryService,
    private readonly cache: EntityCache,
    private readonly registry: Registry,
    private readonly config: ApplicationConfig,
  ) {}

  onModuleInit(): void {
    for (const { controller, name, handler } of handlersIn(this.discovery)) {
      const route = Reflect.getMetadata(ROUTES, handler) as CachedRoute | undefined;
      if (!route) continue;
      const label = `${controller.name}.${name}`;
      try {
        this.check(route, handler);
        // Two versions of an API may share their names and their URLs.
        const prefix =
          prefixOf(route.options) + digest(label + String(controller) + String(route.handler));
        const isDirect =
          this.sendsText &&
          handler === route.standIn &&
          !isIntercepted(this.config, controller, handler);
        const routes = this.known.get(controller) ?? new Map<CachedRoute, Known>();
        this.known.set(controller, routes.set(route, { prefix, usage: Usage.of(label), isDirect }));
      } catch (error) {
        throw new StartError(`@Cached on ${label}: ${messageOf(error)}`);
      }
    }
  }

  answer(route: CachedRoute, call: Call): unknown {
    const { options, handler } = route;
    const run = () => handler.apply(call.controller, call.args);
    const known = this.known.get(call.controller.constructor)?.get(route);
    if (!known) return run();
    const { prefix, usage, isDirect } = known;
    const response = call.response as Response;
    const finish = ({ value, text, level }: Served<unknown>) => {
      this.respond(route, call, level);
      if (text) response.header('content-type', 'application/json; charset=utf-8');
      return text ?? value;
    };
    let key;
    try {
      key = prefix + keyOf(route, call);
    } catch (error) {
      usage.counts.bypass++;
      usage.report(messageOf(error));
      return finish({ value: run() });
    }
    const loader = () => watchingHeaders(response, run);
    const render =
      isDirect && sendsAsItIs(response)
        ? (value: unknown) => jsonTextOf(value, response)
        : undefined;
    const served = this.cache.read({ key, options, loader, usage, render, isRefreshed: false });
    return served instanceof Promise ? served.then(finish) : endOfTurn().then(() => finish(served));
  }

  /** Comes before the value is sent. There is no level where it could not be cached. */
  protected respond(_route: CachedRoute, { response }: Call, level?: Level): void {
    (response as Response).header('cache-status', CACHE_STATUS[level ?? 'none']);
  }

  private check({ options, takesResponse }: CachedRoute, handler: Handler): void {
    const stranger = options.entities?.find((entity) => !this.registry.tablesOf(entity));
    if (stranger) throw new Error(`${unregistered(stranger)}.`);
    if (!isGet(handler)) throw new Error('Only a GET route can be cached.');
    if (takesResponse || hasOwnResponse(handler)) {
      throw new Error(
        'A hit skips the handler, so it cannot use @Res, @Sse, @Redirect or @Render. Return the body, or call EntityCache.wrap in the handler.',
      );
    }
    if (!options.shared && !options.per) {
      throw new Error(
        'Say who may share an answer. Write { shared: true } if all whom the guards let in get the same one for a URL, or else name the caller, as in { per: (request) => request.user.id }.',
      );
    }
  }
}

/** JSON has no bigint, and writes every set and map as `{}`. */
function exactly(_: string, value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}n`;
  return types.isSet(value) || types.isMap(value) ? [...value] : value;
}

let turn: Promise<void> | undefined;

/**
 * Hits are answered together, once the turn's requests have been read. A write to a socket between
 * every two requests would evict the CPU's caches, and wake the client each time.
 */
const endOfTurn = () => (turn ??= setImmediate().then(() => (turn = undefined)));

const isPlain = (value: unknown) => typeof value === 'string' || typeof value === 'number';

/** With the arguments, which a pipe or a parameter decorator may have looked up. */
function keyOf({ options }: CachedRoute, call: Call): string {
  const request = call.request as Request;
  const audience = options.per ? options.per(request) : 'all';
  if (audience === '' || !(isPlain(audience) || typeof audience === 'bigint')) {
    throw new TypeError('"per" must give a number, or a string that is not empty');
  }
  const isRequest = (arg: unknown) => arg === request || arg === (request.raw ?? request);
  const args = call.args.map((arg) => (isRequest(arg) ? 0 : arg));
  const parts = [request.hostname, request.originalUrl, audience, ...args];
  return parts.every(isPlain) ? JSON.stringify(parts) : JSON.stringify(parts, exactly);
}

async function watchingHeaders(response: Response, run: () => unknown): Promise<unknown> {
  const state = () => JSON.stringify([response.statusCode, response.getHeaders()]);
  const before = state();
  const result = await run();
  const value = isObservable(result) ? await lastValueFrom(result) : result;
  if (state() !== before)
    currentLoad()?.bypass('it sets a header or a status, which a hit would not');
  return value;
}
