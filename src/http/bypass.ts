import type { IncomingMessage } from 'node:http';
import { Injectable, type ExecutionContext } from '@nestjs/common';
import {
  EXCEPTION_FILTERS_METADATA,
  GUARDS_METADATA,
  HEADERS_METADATA,
  INTERCEPTORS_METADATA,
  PIPES_METADATA,
} from '@nestjs/common/constants.js';
import { ApplicationConfig, HttpAdapterHost } from '@nestjs/core';
import { Access, type Caller } from '../access/index.js';
import { Problem } from '../common/index.js';
import { Settings, type Scope } from '../config/index.js';
import { AccessGuard, neededScope } from './access.guard.js';
import { NumInfoAdapter, type Taker } from './adapter.js';
import { CONDITIONS, unmetCondition } from './conditions.js';
import { crossOrigin } from './cross-origin.js';
import { ProblemFilter } from './problems.js';

const ENHANCERS = [
  GUARDS_METADATA,
  INTERCEPTORS_METADATA,
  PIPES_METADATA,
  EXCEPTION_FILTERS_METADATA,
  HEADERS_METADATA,
];

/** Lets hot routes answer ahead of Fastify, but only where no check of the full path is lost. */
@Injectable()
export class Bypass {
  private readonly takers = new Map<string | undefined, Taker>();
  private adapter?: NumInfoAdapter;

  constructor(
    private readonly access: Access,
    private readonly config: ApplicationConfig,
    private readonly settings: Settings,
    host: HttpAdapterHost,
  ) {
    host.init$.subscribe(() => {
      const adapter: unknown = host.httpAdapter;
      if (!(adapter instanceof NumInfoAdapter)) return;
      this.adapter = adapter;
      adapter.door.crossOrigin = crossOrigin(settings);
      adapter.door.take = (request, response) =>
        this.takers.get(request.method)?.(request, response) ?? false;
    });
  }

  add(method: 'GET' | 'POST', taker: Taker): void {
    this.takers.set(method, taker);
  }

  /**
   * The scope that this route needs, if our access check is all that stands before its handler,
   * apart from as many interceptors as the shortcut stands in for.
   */
  scopeOf(context: ExecutionContext, replaced = 0): Scope | undefined {
    const enhancers = [context.getHandler(), context.getClass()].flatMap((target) =>
      ENHANCERS.flatMap((kind) => (Reflect.getMetadata(kind, target) ?? []) as unknown[]),
    );
    const scope = neededScope(context);
    const isPlain = enhancers.length === replaced && this.isPlainApp();
    return isPlain && scope !== 'none' ? scope : undefined;
  }

  /** Anything but a plain yes is left to the full path. */
  admit(request: IncomingMessage, scope: Scope, isPublic = false): Caller | undefined {
    const { headers } = request;
    // An application that sets no CORS_ORIGINS may have its own CORS in Fastify.
    if (headers.origin !== undefined && this.settings.corsOrigins.length === 0) return undefined;
    if (unmetCondition(request, CONDITIONS)) return undefined;
    const verdict = this.access.check(request, scope, isPublic);
    return verdict instanceof Problem ? undefined : verdict;
  }

  private isPlainApp(): boolean {
    const { config } = this;
    const globals = [
      config.getGlobalGuards().filter((guard) => !(guard instanceof AccessGuard)),
      config.getGlobalFilters().filter((filter) => !(filter instanceof ProblemFilter)),
      config.getGlobalInterceptors(),
      config.getGlobalPipes(),
      config.getGlobalRequestGuards(),
      config.getGlobalRequestFilters(),
      config.getGlobalRequestInterceptors(),
      config.getGlobalRequestPipes(),
    ];
    return this.adapter?.hasMiddleware === false && globals.every((list) => list.length === 0);
  }
}
