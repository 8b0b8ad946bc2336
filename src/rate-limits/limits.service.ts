import { Injectable } from '@nestjs/common';
import { invalid } from '#cache';
import { checked, identifier, validated, type Input } from '../common/index.js';
import { recordId } from '../idempotency/index.js';
import { KeyedLimiter } from './keyed-limiter.js';
import { ConsumeDto, type Allowance } from './limit.dto.js';
import { Limiter, type Consumption } from './limiter.js';

/** Named rate limits, shared by all instances. */
@Injectable()
export class LimitsService {
  constructor(
    private readonly limiter: Limiter,
    private readonly keyed: KeyedLimiter,
  ) {}

  /** A refusal is an answer with `allowed: false`, not an error. */
  async consume(
    name: string,
    input: Input<ConsumeDto>,
    options: { idempotencyKey?: string } = {},
  ): Promise<Allowance> {
    // A copy, since the answer is kept for repeats.
    return structuredClone((await this.execute(name, input, options.idempotencyKey)).allowance);
  }

  /** For transports, which must also tell whether the answer was replayed. */
  async execute(
    name: string,
    input: Input<ConsumeDto>,
    idempotencyKey?: string,
    space?: string,
  ): Promise<Consumption> {
    checked(identifier, 'name', name);
    const { cost, ...rate } = validated(ConsumeDto, input);
    if (cost > rate.limit) throw invalid('cost', 'is above limit, so it could never be allowed');
    const charge = { family: 'named', name, rate, cost };
    if (idempotencyKey === undefined) return this.limiter.charge(charge);
    return this.keyed.charge(charge, recordId(idempotencyKey, space));
  }
}
