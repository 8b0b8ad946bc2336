import { toJson } from './json.js';
import { listing, type Listing } from './listing.js';
import { segment } from './paths.js';
import type { Transport } from './transport.js';
import type { CallOptions } from './types.js';

export interface ApiKey {
  id: number | string;
  name: string;
  scope: 'read' | 'write' | 'admin';
  prefixes?: string[] | null;
}

/** API keys. */
export class Keys {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** The answer has the secret, this once. */
  async create(
    fields: Omit<ApiKey, 'id'>,
    options?: CallOptions,
  ): Promise<ApiKey & { secret: string }> {
    return this.#transport.unkeyed(
      { method: 'POST', path: '/v1/keys', body: toJson(fields) },
      options,
    );
  }

  list(query?: object, options?: CallOptions): Listing<ApiKey> {
    return listing(this.#transport, '/v1/keys', { ...query }, options);
  }

  async revoke(id: ApiKey['id'], options?: CallOptions): Promise<void> {
    const path = `/v1/keys/${segment('id', String(id))}`;
    await this.#transport.unkeyed({ method: 'DELETE', path }, options);
  }
}
