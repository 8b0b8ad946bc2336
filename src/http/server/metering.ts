import { ServerResponse } from 'node:http';
import type { FastifyRequest, onRequestHookHandler } from 'fastify';
import { routeStats, type RouteStats } from '../../telemetry/index.js';

/** Unknown paths, preflights, and what an overload refuses before routing. */
export const UNROUTED = routeStats('ANY', 'unrouted');

/** Counts itself as its answer begins, so the length of a stream is not taken for latency. */
export class MeteredResponse extends ServerResponse {
  route = UNROUTED;
  /** Absent on the fast path. */
  routed?: FastifyRequest = undefined;
  private readonly arrivedMs = performance.now();

  override writeHead(...args: [status: number, headers?: unknown]): this {
    super.writeHead(...(args as [number]));
    const waits = this.routed && isLongPoll(this.routed);
    this.route.count(this.statusCode, waits ? undefined : performance.now() - this.arrivedMs);
    return this;
  }
}

const isLongPoll = ({ url, query, body }: FastifyRequest) =>
  url.endsWith('/v1/edge/poll') ||
  [query, body].some((input) => Number((Object(input) as { wait_ms?: unknown }).wait_ms) > 0);

/** For an answer that Fastify does not route. */
export function countAs(response: ServerResponse, route: RouteStats): void {
  (response as MeteredResponse).route = route;
}

export const noteRoute: onRequestHookHandler = (request, { raw }, done) => {
  const { url } = request.routeOptions;
  if (url !== undefined) {
    Object.assign(raw, { route: routeStats(request.method, url), routed: request });
  }
  done();
};
