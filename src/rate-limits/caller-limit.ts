import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { setImmediate as endOfTurn } from 'node:timers/promises';
import proxyAddr from '@fastify/proxy-addr';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import ipaddr from 'ipaddr.js';
import { Problem } from '#cache';
import { Access, type Sender, type Verdict } from '../access/index.js';
import { Settings, type Rate, type TrustProxy } from '../config/index.js';
import { onAdapter, type Unsent } from '../http/index.js';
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

/** One client's requests of one turn of the event loop. */
interface Burst {
  size: number;
  /** Of them all as one charge, unless they are more than a whole window allows. */
  allowance: Promise<Allowance | undefined>;
}

/** RATE_LIMIT: one allowance for each API key, or else each address, over all transports. */
@Injectable()
export class CallerLimit implements OnModuleInit {
  private readonly bursts = new Map<string, Burst>();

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
    const allowance = await this.count(this.clientOf(sender), rate);
    if (!allowance.allowed) throw rateLimited(allowance);
  }

  /** The same for an HTTP request, whose response also gets the RateLimit headers. */
  async admitRequest(response: Unsent, verdict: Verdict, rate: Rate): Promise<void> {
    enforce(await this.count(this.clientOf(response.req, verdict), rate), response);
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
      await this.admitRequest(reply.raw, verdict, rate);
      // The guard would wait for the database all over again.
      if (verdict instanceof Problem && verdict.code === 'unavailable') throw verdict;
    });
    // The fast path calls `admitRequest` itself.
    onAdapter(this.host, (ours) => ours.ownHooks++);
  }

  /** A burst takes one round trip to Redis. If it does not fit whole, each request asks alone. */
  private async count(client: string, rate: Rate): Promise<Allowance> {
    const burst = this.bursts.get(client) ?? this.openBurst(client, rate);
    const place = ++burst.size;
    const all = await burst.allowance;
    if (all?.allowed) {
      return Object.assign({}, all, { remaining: all.remaining + burst.size - place });
    }
    return all && burst.size === 1 ? all : this.limiter.count(FAMILY, client, rate);
  }

  private openBurst(client: string, rate: Rate): Burst {
    const allowance = endOfTurn().then(() => {
      this.bursts.delete(client);
      const { size } = burst;
      return size > rate.limit ? undefined : this.limiter.count(FAMILY, client, rate, size);
    });
    const burst: Burst = { size: 0, allowance };
    this.bursts.set(client, burst);
    return burst;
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
export function enforce(allowance: Allowance, response: Unsent, facts?: object): void {
  const { allowed, limit, remaining, reset_ms } = allowance;
  if (!allowed || remaining <= Number(response.getHeader('ratelimit-remaining') ?? Infinity)) {
    response
      .setHeader('ratelimit-limit', limit)
      .setHeader('ratelimit-remaining', remaining)
      .setHeader('ratelimit-reset', Math.ceil(reset_ms / 1000));
  }
  if (!allowed) throw rateLimited(allowance, facts);
}
