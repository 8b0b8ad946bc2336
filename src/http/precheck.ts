import { Injectable, type ExecutionContext, type Type } from '@nestjs/common';
import { DiscoveryService, HttpAdapterHost, MetadataScanner } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { FASTIFY_ROUTE_CONFIG_METADATA } from '@nestjs/platform-fastify/constants.js';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Access } from '../access/index.js';
import { AccessGuard } from './access.guard.js';
import { NumInfoAdapter } from './adapter.js';
import { unmetCondition } from './conditions.js';
import { isRead } from './connection.js';
import { refuseWrongMethod } from './methods.js';
import { honouredBy } from './operation.js';

type Handler = () => unknown;

interface RouteConfig {
  /** A method that is inherited has several controllers. */
  nest?: { handler: Handler; controllers: Set<Type> };
}

/** Refuses what the headers alone decide, before the body is read. Nest's guards run after that. */
@Injectable()
export class Precheck {
  private readonly guard: AccessGuard;

  constructor(
    access: Access,
    discovery: DiscoveryService,
    scanner: MetadataScanner,
    host: HttpAdapterHost,
  ) {
    this.guard = new AccessGuard(access);
    for (const { metatype } of discovery.getControllers()) {
      const prototype = metatype?.prototype as Record<string, Handler>;
      for (const name of scanner.getAllMethodNames(prototype)) {
        noteHandler(metatype as Type, prototype[name] as Handler);
      }
    }
    host.init$.subscribe(() => {
      const adapter: unknown = host.httpAdapter;
      if (adapter instanceof NumInfoAdapter) adapter.precheck = this.check.bind(this);
    });
  }

  private check(request: FastifyRequest, reply: FastifyReply): void {
    const context = contextOf(request);
    if (!context) return;
    const honoured = honouredBy(context);
    // The router takes any word for an id, such as that of GET /transactions.
    const { id } = request.params as { id?: string };
    if (honoured && id !== undefined && Number.isNaN(Number(id))) refuseWrongMethod(request, reply);

    const refusal = honoured && unmetCondition(request.raw, honoured);
    if (refusal || !isRead(request.raw)) this.guard.canActivate(context);
    if (refusal) throw refusal;
  }
}

/** Fastify knows nothing of controllers, but Nest passes this metadata on as the route's config. */
function noteHandler(controller: Type, handler: Handler): void {
  const config = Reflect.getMetadata(FASTIFY_ROUTE_CONFIG_METADATA, handler) as
    RouteConfig | undefined;
  const nest = { handler, controllers: new Set(config?.nest?.controllers).add(controller) };
  Reflect.defineMetadata(FASTIFY_ROUTE_CONFIG_METADATA, { ...config, nest }, handler);
}

/** Undefined for a route that is not Nest's, or whose controller is in doubt. */
function contextOf(request: FastifyRequest): ExecutionContext | undefined {
  const { nest } = request.routeOptions.config as RouteConfig;
  if (nest?.controllers.size !== 1) return undefined;
  const [controller] = nest.controllers;
  return new ExecutionContextHost([request], controller, nest.handler);
}
