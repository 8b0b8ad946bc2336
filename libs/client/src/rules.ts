import { orNull } from './error.js';
import { toJson } from './json.js';
import { listing, type Listing } from './listing.js';
import { INT64, segment, withQuery } from './paths.js';
import type { Transport } from './transport.js';
import type { CallOptions, Fields, Query, Rule } from './types.js';

const pathOf = (prefix: string) => `/v1/prefixes/${segment('prefix', prefix)}`;

/** The rules of prefixes. Changing one needs `admin`, and takes no idempotency key. */
export class Rules {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async get(prefix: string, options?: CallOptions): Promise<Rule | null> {
    return this.#transport.get<Rule>(withQuery(pathOf(prefix), INT64), options).catch(orNull);
  }

  list(query?: Query<'rulesListRules'>, options?: CallOptions): Listing<Rule> {
    return listing(this.#transport, '/v1/prefixes', { ...query, ...INT64 }, options);
  }

  /** Replaces the whole rule. */
  async set(prefix: string, rule: Fields<'RuleDto'>, options?: CallOptions): Promise<Rule> {
    const path = withQuery(pathOf(prefix), INT64);
    return this.#transport.unkeyed({ method: 'PUT', path, body: toJson(rule) }, options);
  }

  async delete(prefix: string, options?: CallOptions): Promise<void> {
    await this.#transport.unkeyed({ method: 'DELETE', path: pathOf(prefix) }, options);
  }
}
