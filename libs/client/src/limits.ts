import { isPastLimit } from './error.js';
import { segment } from './paths.js';
import { keyed, type Transport } from './transport.js';
import type { Fields, Schemas, WriteOptions } from './types.js';

type Allowance = Schemas['Allowance'];

export class Limits {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Past the limit it resolves too, with `allowed: false`. */
  async consume(
    name: string,
    fields: Fields<'ConsumeDto'>,
    options?: WriteOptions,
  ): Promise<Allowance> {
    const request = keyed('POST', `/v1/limits/${segment('name', name)}/consume`, fields, options);
    try {
      return await this.#transport.json(request, { signal: options?.signal });
    } catch (error) {
      if (!isPastLimit(error)) throw error;
      const { allowed, limit, remaining, reset_ms } = error as Allowance;
      return { allowed, limit, remaining, reset_ms };
    }
  }
}
