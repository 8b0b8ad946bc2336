import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import proxyAddr from '@fastify/proxy-addr';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import ipaddr from 'ipaddr.js';
import { Problem } from '#cache';
import { Access, type Sender } from '../access/index.js';
import { Settings, type TrustProxy } from '../config/index.js';
import type { Allowance } from './limit.dto.js';
import { Limiter } from './limiter.js';

/** Who a request is from, as limits count it: an IPv4 address or an IPv6 /64. */
export function clientAddress({ socket, headers }: Sender, trustProxy?: TrustProxy): string {
  const remoteAddress = socket.remoteAddress ?? '';
  const forwardedFor = headers['x-forwarded-for']?.toString();
  if (!trustProxy || !forwardedFor) return networkOf(remoteAddress);
  const hops = { socket: { remoteAddress }, headers: { 'x-forwarded-for': forwardedFor } };
  const trusted = (address: string, hop: number) => trustProxy(withoutPort(address), hop);
  return networkOf(proxyAddr(hops as unknown as IncomingMessage, trusted));
}

/** gRPC and some proxies add the port, which changes with every connection. */
const withoutPort = (address: string) =>
  isIP(address) ? address : address.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');

/** One IPv6 subscriber holds a whole /64. All that is no address shares one name. */
function networkOf(text: string): string {
  const bare = withoutPort(text);
  if (!ipaddr.isValid(bare)) return 'unknown';
  const address = ipaddr.process(bare);
  if (!(address instanceof ipaddr.IPv6)) return address.toString();
  return `${new ipaddr.IPv6([...address.parts.slice(0, 4), 0, 0, 0, 0]).toString()}/64`;
}

const FAMILY = 'caller';

/** RATE_LIMIT: one allowance for each API key, or else each address, over all transports. */
@Injectable()
export class CallerLimit implements OnModuleInit {
  constructor(
    private readonly settings: Settings,
    private readonly limiter: Limiter,
    private readonly access: Access,

    private readonly host: HttpAdapterHost,
  ) {}

  /** Counts a call that is not HTTP, and throws `rate_limited` past the limit. */
  async admit(sender: Sender): Promise<void> {
    const rate = this.settings.rateLimit;
    if (!rate) return;
    const allowance = await this.limiter.count(FAMILY, this.clientOf(sender), rate);
    if (!allowance.allowed) throw rateLimited(allowance);
  }

  /** The name of the request's API key if that is valid, or else its address. */
  clientOf(sender: Sender, verdict = this.access.check(sender, 'read')): string {
    const key = verdict instanceof Problem ? undefined : verdict.key;
    return key ?? clientAddress(sender, this.settings.trustProxy);
  }

  /** A hook, since a guard would miss wrong keys, unknown paths and bodies that do not parse. */
  onModuleInit(): void {
    const rate = this.settings.rateLimit;
    const adapter = this.host.httpAdapter as HttpAdapterHost['httpAdapter'] | null;
    if (!rate || !adapter) return;
    adapter.getInstance<FastifyInstance>().addHook('preParsing', async (request, reply) => {
      if (isExempt(request)) return;
      // A key that is new to this instance must not count against its address.
      const verdict = await this.access.screen(request.raw, 'read');
      enforce(await this.limiter.count(FAMILY, this.clientOf(request.raw, verdict), rate), reply);
      // The guard would wait for the database all over again.
      if (verdict instanceof Problem && verdict.code === 'unavailable') throw verdict;
    });
  }
}

/** Health probes, and routes marked `@RouteConfig({ rateLimit: false })`. */
function isExempt({ routeOptions: { url = '', config } }: FastifyRequest): boolean {
  return url.startsWith('/health/') || (config as { rateLimit?: unknown }).rateLimit === false;
}

export function rateLimited(allowance: Allowance, facts: object = {}): Problem {
  const { allowed, limit, remaining, reset_ms } = allowance;
  const detail = `The rate limit of ${limit} does not allow this now; retry in ${reset_ms} ms.`;
  return new Problem('rate_limited', detail, { ...facts, allowed, limit, remaining, reset_ms });
}

/** Sets the RateLimit headers, which show the tightest limit met, and throws a refusal. */
export function enforce(allowance: Allowance, reply: FastifyReply, facts?: object): void {
  const { allowed, limit, remaining, reset_ms } = allowance;
  if (!allowed || remaining <= Number(reply.getHeader('ratelimit-remaining') ?? Infinity)) {
    // On the raw response, so that routes which write it themselves carry them too.
    reply.raw
      .setHeader('ratelimit-limit', limit)
      .setHeader('ratelimit-remaining', remaining)
      .setHeader('ratelimit-reset', Math.ceil(reset_ms / 1000));
  }
  if (!allowed) throw rateLimited(allowance, facts);
}
