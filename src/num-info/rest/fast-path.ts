import type { IncomingMessage } from 'node:http';
import { Injectable, type Type } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { LRUCache } from 'lru-cache';
import { Problem, type Read } from '#cache';
import { Access, type Caller } from '../../access/index.js';
import { Settings } from '../../config/index.js';
import { EdgeStamps } from '../../edge/index.js';
import {
  CONDITIONS,
  defer,
  idempotencyKeyOf,
  jsonViewOf,
  onAdapter,
  parseBody,
  PlainRoutes,
  unescaped,
  unmetCondition,
  type Exchange,
} from '../../http/index.js';
import { CallerLimit } from '../../rate-limits/index.js';
import { routeStats, type RouteStats } from '../../telemetry/index.js';
import { NumInfoService } from '../num-info.service.js';
import { conditionsOf, incrementBy } from '../write/commands.js';
import { presenceOf, readResponse, type ReadRequest } from './read-response.js';
import { BASE_PATH, writeResponse } from './write-response.js';

const INCREMENT = new RegExp(`^${BASE_PATH}/key/([^/?#]+)/increment(?:\\?int64=string)?$`);
const KEYED_READ = new RegExp(`^${BASE_PATH}/key/([^/?#]+)([^#]*)$`);
const INCREMENTS = routeStats('POST', `${BASE_PATH}/key/:key/increment`);
const MAX_INCREMENT_BYTES = 1024;
/** What the query of one counter takes, and that of the largest other kind, a series. */
const QUERY_BYTES = { counter: 300, other: 2000 };
const MEMORY_SHARE = 1 / 2;

type KnownRead = ReadRequest & { route: RouteStats; isPublic: boolean };

/**
 * Answers reads and increments ahead of Fastify and Nest, whose routing and pipeline cost more than
 * a hit does. It calls what the full path calls, and leaves it all that is not a plain yes.
 */
@Injectable()
export class FastPath {
  /**
   * The queries, never the answers, of URLs that the full path has served. One that can be asked of
   * any counter is kept once, under the part of its URL that follows the key.
   */
  private reads?: LRUCache<string, KnownRead>;
  /** Clients repeat a few bodies, so each is parsed and validated once. Keyed by its bytes. */
  private readonly bodies = new LRUCache<string, ReturnType<typeof incrementBy>>({
    max: 1000,
    memoMethod: (bytes) => incrementBy(parseBody(Buffer.from(bytes, 'latin1')) as object),
  });
  private isIncrementPlain = () => false;

  constructor(
    private readonly settings: Settings,
    private readonly access: Access,
    private readonly limit: CallerLimit,
    private readonly counters: NumInfoService,
    private readonly plainRoutes: PlainRoutes,
    private readonly edge: EdgeStamps,
    host: HttpAdapterHost,
  ) {
    onAdapter(host, ({ usesFastPath, stages }) => {
      if (!usesFastPath) return;
      this.reads = new LRUCache({
        maxSize: Math.floor(settings.cacheMemoryBytes * MEMORY_SHARE),
        sizeCalculation: ({ query }, url) =>
          QUERY_BYTES[query.forKey ? 'counter' : 'other'] + 4 * url.length,
      });
      stages.fastPath = (exchange) => {
        const { method } = exchange.req;
        return method === 'GET'
          ? this.read(exchange)
          : method === 'POST' && this.increment(exchange);
      };
    });
  }

  remember(url: string, pattern: string, asked: ReadRequest, isPublic: boolean): void {
    const rest = asked.query.forKey && KEYED_READ.exec(url)?.[2];
    this.reads?.set(rest === undefined ? url : `*${rest}`, {
      ...asked,
      route: routeStats('GET', pattern),
      isPublic,
    });
  }

  /** Names the increment's route, whose guards and the like must not be skipped. */
  standInFor(controller: Type, method: string): void {
    const handler = Reflect.get(controller.prototype as object, method) as object;
    this.isIncrementPlain = () => this.plainRoutes.has(controller, handler);
  }

  private recall(url: string): KnownRead | undefined {
    const [, escaped = '', rest] = KEYED_READ.exec(url) ?? [];
    // Keeping the order of use would cost more than it does to learn an evicted URL again.
    const like = rest === undefined ? undefined : this.reads?.peek(`*${rest}`);
    if (!like) return url.startsWith('/') ? this.reads?.peek(url) : undefined;
    try {
      const query = like.query.forKey?.(unescaped(escaped) ?? '');
      return query
        ? { query, view: like.view, route: like.route, isPublic: like.isPublic }
        : undefined;
    } catch {
      return undefined;
    }
  }

  private read(exchange: Exchange): boolean {
    const request = exchange.req;
    const asked = this.recall(request.url ?? '');
    const caller = asked && this.admit(request, 'read', asked.isPublic);
    if (!caller || caller.reach?.objectionTo(asked.query.reveals())) return false;
    exchange.route = asked.route;
    if (asked.query.isTransient || this.settings.rateLimit) {
      this.limited(exchange, caller, () => defer(() => this.answer(exchange, asked, caller)));
    } else {
      this.answer(exchange, asked, caller);
    }
    return true;
  }

  private answer(exchange: Exchange, asked: KnownRead, caller: Caller): void {
    const request = exchange.req;
    const respond = (read: Read<unknown>) => {
      const made = readResponse(request.headers, asked, read, caller);
      if (asked.isPublic) this.edge.stamp(request.headers, caller, read, made.headers);
      exchange.send(made);
    };
    const fail = (error: unknown) => exchange.fail(error);
    // A read has applied every acknowledged write, so its key needs no poll of its own.
    const answer = (read: Read<unknown>) => {
      if (this.access.holds(caller)) respond(read);
      else
        this.access
          .confirm(caller, 'read')
          .then(() => respond(read))
          .catch(fail);
    };
    try {
      caller.guest?.confine(asked.query.reveals());
      const hit = this.counters.peek(asked.query);
      if (hit) answer(hit);
      else this.counters.read(asked.query, presenceOf(request)).then(answer).catch(fail);
    } catch (error) {
      fail(error);
    }
  }

  private increment(exchange: Exchange): boolean {
    const request = exchange.req;
    const { url = '', headers } = request;
    const key = unescaped(INCREMENT.exec(url)?.[1] ?? '');
    const isSmall =
      !headers['transfer-encoding'] &&
      Number(headers['content-length'] ?? 0) <= MAX_INCREMENT_BYTES;
    const caller = key && isSmall && this.isIncrementPlain() && this.admit(request, 'write');
    if (!caller) return false;

    exchange.route = INCREMENTS;
    const answer = async (bytes: string) => {
      try {
        if (!this.access.isConfirmed(caller)) await this.access.confirm(caller, 'write');
        const command = this.bodies.memo(bytes)(key, conditionsOf(headers));
        const outcome = await this.counters.execute(command, idempotencyKeyOf(headers), caller);
        exchange.send(writeResponse(command, outcome, jsonViewOf(request), request));
      } catch (error) {
        exchange.fail(error);
      }
    };
    this.limited(exchange, caller, () => exchange.readBody((bytes) => void answer(bytes)));
    return true;
  }

  /** Goes on once RATE_LIMIT, if it is set, has counted the request. */
  private limited(exchange: Exchange, caller: Caller, proceed: () => void): void {
    const rate = this.settings.rateLimit;
    if (!rate) {
      proceed();
      return;
    }
    this.limit
      .admitRequest(exchange, caller, rate)
      .then(proceed, (error: unknown) => exchange.fail(error));
  }

  /** A stored key is yet to be confirmed. A guest's increment needs the full path's rate limit. */
  private admit(
    request: IncomingMessage,
    scope: 'read' | 'write',
    isPublic = false,
  ): Caller | undefined {
    // An application that sets no CORS_ORIGINS may have its own CORS in Fastify.
    const isForeign =
      request.headers.origin !== undefined && this.settings.corsOrigins.length === 0;
    if (isForeign || unmetCondition(request, CONDITIONS)) return undefined;
    const verdict = this.access.check(request, scope, isPublic);
    return verdict instanceof Problem ? undefined : verdict;
  }
}
