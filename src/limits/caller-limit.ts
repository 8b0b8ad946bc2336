import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { Access, type Sender } from '../access/index.js';
import { Problem } from '../common/index.js';
import { Settings } from '../config/index.js';
import { ClientAddress } from './client-address.js';
import { enforce, rateLimited } from './enforce.js';
import { Limiter } from './limiter.js';

const FAMILY = 'caller';

/** RATE_LIMIT: one allowance for each API key, or else each address, over all transports. */
@Injectable()
export class CallerLimit implements OnModuleInit {
  constructor(
    private readonly settings: Settings,
    private readonly limiter: Limiter,
    private readonly access: Access,
    private readonly addresses: ClientAddress,
    private readonly host: HttpAdapterHost,
  ) {}

  /** Counts a call that is not HTTP, and throws `rate_limited` past the limit. */
  async admit(sender: Sender): Promise<void> {
    const rate = this.settings.rateLimit;
    if (!rate) return;
    const client = this.keyOf(sender) ?? this.addresses.of(sender);
    const allowance = await this.limiter.count(FAMILY, client, rate);
    if (!allowance.allowed) throw rateLimited(allowance);
  }

  /** The name of the request's API key if that is valid, or else its address. */
  clientOf({ raw }: FastifyRequest): string {
    return this.keyOf(raw) ?? this.addresses.of(raw);
  }

  /** A hook, since a guard would miss wrong keys, unknown paths and bodies that do not parse. */
  onModuleInit(): void {
    const rate = this.settings.rateLimit;
    const adapter = this.host.httpAdapter as HttpAdapterHost['httpAdapter'] | null;
    if (!rate || !adapter) return;
    adapter.getInstance<FastifyInstance>().addHook('preParsing', async (request, reply) => {
      if (isExempt(request)) return;
      enforce(await this.limiter.count(FAMILY, this.clientOf(request), rate), reply);
    });
  }

  private keyOf(sender: Sender): string | undefined {
    const verdict = this.access.check(sender, 'read');
    return verdict instanceof Problem ? undefined : verdict.key;
  }
}

/** Health probes, and routes marked `@RouteConfig({ rateLimit: false })`. */
function isExempt({ routeOptions: { url = '', config } }: FastifyRequest): boolean {
  return url.startsWith('/health/') || (config as { rateLimit?: unknown }).rateLimit === false;
}
