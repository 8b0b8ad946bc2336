import type { IncomingMessage, ServerResponse } from 'node:http';
import { Injectable, type ExecutionContext } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { isPublicRoute } from '../access/index.js';
import { Settings, type Scope } from '../config/index.js';
import { Bypass, send, sendProblem } from '../http/index.js';
import { CacheService } from './cache.service.js';
import { EdgeStamps } from './edge-stamps.js';
import type { Read } from './query.js';
import { confine, presenceOf, responseTo, type CachedRoute } from './response.js';

const ROUTE_OVERHEAD_BYTES = 300;
const MEMORY_SHARE = 1 / 2;

interface KnownRoute extends CachedRoute {
  scope: Scope;
  isPublic: boolean;
}

/**
 * Answers a URL that the interceptor has answered before, ahead of Fastify and Nest, whose
 * routing and pipeline cost more than a hit does. It remembers the query, never the answer.
 */
@Injectable()
export class Shortcut {
  private readonly routes: LRUCache<string, KnownRoute>;

  constructor(
    settings: Settings,
    private readonly cache: CacheService,
    private readonly bypass: Bypass,
    private readonly edge: EdgeStamps,
  ) {
    this.routes = new LRUCache({
      maxSize: Math.floor(settings.cacheMemoryBytes * MEMORY_SHARE),
      sizeCalculation: (_, url) => ROUTE_OVERHEAD_BYTES + 4 * url.length,
    });
    bypass.add('GET', (request, response) => this.take(request, response));
  }

  /** Returns whether nothing but the URL and our access check decides this route's answer. */
  learn(url: string, { query, view }: CachedRoute, context: ExecutionContext): boolean {
    const scope = this.bypass.scopeOf(context, 1);
    if (scope) this.routes.set(url, { query, view, scope, isPublic: isPublicRoute(context) });
    return scope !== undefined;
  }

  private take(request: IncomingMessage, response: ServerResponse): boolean {
    const route = this.routes.get(request.url ?? '');
    const caller = route && this.bypass.admit(request, route.scope, route.isPublic);
    if (!caller) return false;

    const answer = (read: Read<unknown>) => {
      const made = responseTo(request.headers, route, read, caller);
      this.edge.stamp(request.headers, read, made.headers);
      send(response, made);
    };
    const fail = (error: unknown) => sendProblem(request, response, error);
    try {
      confine(caller, route.query);
      const hit = this.cache.peek(route.query);
      if (hit) answer(hit);
      else this.cache.read(route.query, presenceOf(request)).then(answer).catch(fail);
    } catch (error) {
      fail(error);
    }
    return true;
  }
}
