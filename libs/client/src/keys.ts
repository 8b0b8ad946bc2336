import { toJson } from './json.js';
import { segment } from './paths.js';
import type { Transport } from './transport.js';
import type { CallOptions, Fields, Schemas } from './types.js';

const KEYS = '/v1/keys';

/** API keys. All but `current` need `admin`. */
export class Keys {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** The key of this client. */
  current(options?: CallOptions): Promise<Schemas['CurrentKey']> {
    return this.#transport.get(`${KEYS}/current`, options);
  }

  async list(options?: CallOptions): Promise<Schemas['StoredKey'][]> {
    return (await this.#transport.get<Schemas['KeyList']>(KEYS, options)).items;
  }

  /** The answer has the secret, this once. */
  async create(
    fields: Fields<'CreateKeyDto'>,
    options?: CallOptions,
  ): Promise<Schemas['CreatedKey']> {
    return this.#transport.unkeyed({ method: 'POST', path: KEYS, body: toJson(fields) }, options);
  }

  async revoke(id: string, options?: CallOptions): Promise<void> {
    const path = `${KEYS}/${segment('id', id)}`;
    await this.#transport.unkeyed({ method: 'DELETE', path }, options);
  }
}
