import { orNull } from './error.js';
import { toJson } from './json.js';
import { INT64, segment, withQuery } from './paths.js';
import type { Transport } from './transport.js';
import type { CallOptions, Fields, Schemas, Tally } from './types.js';

const pathOf = (name: string) => `/v1/tallies/${segment('name', name)}`;

/** Numbers in Redis. They take no idempotency key, so a write whose answer is lost is not retried. */
export class Tallies {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async get(name: string, options?: CallOptions): Promise<Tally | null> {
    return this.#transport.get<Tally>(withQuery(pathOf(name), INT64), options).catch(orNull);
  }

  async set(name: string, fields: Fields<'SetTallyDto'>, options?: CallOptions): Promise<Tally> {
    return this.#write('PUT', pathOf(name), fields, options);
  }

  async add(name: string, fields: Fields<'AddTallyDto'>, options?: CallOptions): Promise<Tally> {
    return this.#write('POST', `${pathOf(name)}/add`, fields, options);
  }

  async delete(name: string, options?: CallOptions): Promise<void> {
    await this.#transport.unkeyed({ method: 'DELETE', path: pathOf(name) }, options);
  }

  async batch(
    fields: Fields<'TallyBatchDto'>,
    options?: CallOptions,
  ): Promise<Schemas['TallyResults']> {
    return this.#write('POST', '/v1/tallies', fields, options);
  }

  #write<Value>(method: 'PUT' | 'POST', path: string, fields: object, options?: CallOptions) {
    const request = { method, path: withQuery(path, INT64), body: toJson(fields) };
    return this.#transport.unkeyed<Value>(request, options);
  }
}
