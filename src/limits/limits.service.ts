import { Injectable } from '@nestjs/common';
import { checked, identifier, invalid, validated, type Input } from '../common/index.js';
import { ConsumeDto, type Allowance } from './limit.dto.js';
import { Limiter } from './limiter.js';

/** Named rate limits, shared by all instances. */
@Injectable()
export class LimitsService {
  constructor(private readonly limiter: Limiter) {}

  /** A refusal is an answer with `allowed: false`, not an error. */
  async consume(name: string, options: Input<ConsumeDto>): Promise<Allowance> {
    checked(identifier, 'name', name);
    const { cost, ...rate } = validated(ConsumeDto, options);
    if (cost > rate.limit) throw invalid('cost', 'is above limit, so it could never be allowed');
    return this.limiter.count('named', name, rate, cost);
  }
}
