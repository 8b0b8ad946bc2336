import { Injectable, type Type } from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost } from '@nestjs/core';
import { AccessGuard } from './access.guard.js';
import { METADATA } from './nest-internals.js';
import { ProblemFilter } from './problems.js';
import { NumInfoAdapter } from './server/adapter.js';

const ENHANCERS = [
  METADATA.GUARDS_METADATA,
  METADATA.INTERCEPTORS_METADATA,
  METADATA.PIPES_METADATA,
  METADATA.EXCEPTION_FILTERS_METADATA,
  METADATA.HEADERS_METADATA,
];

/** Tells which routes have nothing of the host's before them, and so may be answered elsewhere. */
@Injectable()
export class PlainRoutes {
  private readonly verdicts = new Map<object, boolean>();

  constructor(
    private readonly config: ApplicationConfig,
    private readonly host: HttpAdapterHost,
  ) {}

  /** Ask only once the application serves, when nothing more can be added. */
  has(controller: Type, handler: object, ownInterceptors = 0): boolean {
    let isPlain = this.verdicts.get(handler);
    if (isPlain === undefined) {
      const enhancers = [handler, controller].flatMap((target) =>
        ENHANCERS.flatMap((kind) => (Reflect.getMetadata(kind, target) ?? []) as unknown[]),
      );
      const path = String(Reflect.getMetadata(METADATA.PATH_METADATA, controller));
      isPlain = enhancers.length === ownInterceptors && !this.isIntercepted(path);
      this.verdicts.set(handler, isPlain);
    }
    return isPlain;
  }

  private isIntercepted(path: string): boolean {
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
    const adapter: unknown = this.host.httpAdapter;
    if (!(adapter instanceof NumInfoAdapter)) return true;
    return adapter.interceptsUnder(path) || globals.some((list) => list.length > 0);
  }
}
