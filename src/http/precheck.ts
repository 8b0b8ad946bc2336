import { Injectable, type ExecutionContext, type Type } from '@nestjs/common';
import { DiscoveryService, HttpAdapterHost } from '@nestjs/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { handlersIn, invalid, type Problem } from '#cache';
import { Access } from '../access/index.js';
import { AccessGuard } from './access.guard.js';
import { unmetCondition } from './conditions.js';
import { ExecutionContextHost, FASTIFY_ROUTE_CONFIG_METADATA } from './nest-internals.js';
import { operationOf } from './operation.js';
import { onAdapter } from './server/adapter.js';
import { isRead } from './server/connection.js';
import { refuseWrongMethod } from './url.js';

type Handler = () => unknown;

interface RouteConfig {
  /** A method that is inherited has several controllers. */
  nest?: { handler: Handler; controllers: Set<Type> };
}

/** Refuses what the headers alone decide, before the body is read. Nest's guards run after that. */
@Injectable()
export class Precheck {
  private readonly guard: AccessGuard;

  constructor(access: Access, discovery: DiscoveryService, host: HttpAdapterHost) {
    this.guard = new AccessGuard(access);
    for (const { controller, handler } of handlersIn(discovery)) noteHandler(controller, handler);
    onAdapter(host, (adapter) => (adapter.precheck = this.check.bind(this)));
  }

  private check(request: FastifyRequest, reply: FastifyReply): Promise<void> | undefined {
    const context = contextOf(request);
    if (!context) return undefined;
    const operation = operationOf(context);
    // The router takes any word for an id, such as that of GET /transactions.
    const { id } = request.params as { id?: string };
    if (operation && id !== undefined && Number.isNaN(Number(id)))
      refuseWrongMethod(request, reply);

    const refusal =
      operation &&
      (unmetCondition(request.raw, operation.honours) ??
        (operation.takesQuery ? undefined : strayParameter(request)));
    const refuse = () => {
      if (refusal) throw refusal;
    };
    const screened = (refusal ?? !isRead(request.raw)) && this.guard.screen(context);
    if (screened instanceof Promise) return screened.then(refuse);
    refuse();
    return undefined;
  }
}

function strayParameter({ query }: FastifyRequest): Problem | undefined {
  const name = Object.keys(query as object).find((each) => each !== 'int64');
  return name === undefined
    ? undefined
    : invalid(name.slice(0, 100), 'is not a query parameter of this route');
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
