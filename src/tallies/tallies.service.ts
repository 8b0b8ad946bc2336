import { Injectable } from '@nestjs/common';
import { Problem } from '#cache';
import type { Reach } from '../access/index.js';
import { checked, identifier, validated, type Input } from '../common/index.js';
import * as dto from './tally.dto.js';

const nameOf = (input: string) => checked(identifier, 'name', input) as string;

/** Counters that expire. They are not durable: they live in Redis, or else in this process. */
@Injectable()
export class TalliesService {
  constructor(private readonly store: dto.TallyStore) {}

  async get(name: string): Promise<dto.Tally | null> {
    return (await this.run({ op: 'get', name: nameOf(name) })).tally ?? null;
  }

  async set(
    name: string,
    options: Input<dto.SetTallyDto>,
  ): Promise<dto.Tally & { created: boolean }> {
    const target = { op: 'set', name: nameOf(name) } as const;
    const outcome = await this.run(Object.assign(validated(dto.SetTallyDto, options), target));
    return Object.assign(written(outcome), { created: outcome.verdict === 'created' });
  }

  /** A missing tally starts at 0. */
  async add(name: string, options: Input<dto.AddTallyDto>): Promise<dto.Tally> {
    const target = { op: 'add', name: nameOf(name) } as const;
    return written(await this.run(Object.assign(validated(dto.AddTallyDto, options), target)));
  }

  /** Returns whether there was such a tally. */
  async delete(name: string): Promise<boolean> {
    return (await this.run({ op: 'delete', name: nameOf(name) })).tally !== undefined;
  }

  /** A malformed batch runs nothing. An operation that fails leaves the others applied. */
  async batch(batch: Input<dto.TallyBatchDto>, reach?: Reach): Promise<dto.TallyResults> {
    const { operations } = validated(dto.TallyBatchDto, batch);
    const objections = operations.map(({ name }) => reach?.objectionTo([name]));
    const allowed = operations.filter((_, index) => !objections[index]);
    const outcomes = allowed.length > 0 ? await this.store.run(allowed) : [];
    let next = 0;
    return {
      results: objections.map((objection) =>
        objection ? errorOf(objection) : resultOf(outcomes[next++] as dto.Outcome),
      ),
    };
  }

  private async run(operation: dto.TallyOperation): Promise<dto.Outcome> {
    const [outcome] = (await this.store.run([operation])) as [dto.Outcome];
    const refusal = refusalOf(outcome);
    if (refusal) throw refusal;
    return outcome;
  }
}

const written = ({ tally }: dto.Outcome) => tally as dto.Tally;

function refusalOf({ verdict, tally }: dto.Outcome): Problem | undefined {
  const facts = { current: tally?.value ?? null };
  switch (verdict) {
    case 'exists':
      return new Problem('condition_failed', 'The tally exists, and if_absent was set.', facts);
    case 'overflow':
      return new Problem('overflow', 'The sum or the result would not fit in 64 bits.', facts);
    case 'not_stored':
      return new Problem('not_applied', 'The store of tallies is full, or refused this operation.');
    default:
      return undefined;
  }
}

function resultOf(outcome: dto.Outcome): dto.TallyResult {
  const refusal = refusalOf(outcome);
  return refusal ? errorOf(refusal) : (outcome.tally ?? { value: null });
}

const errorOf = ({ code, message, facts }: Problem): dto.TallyResult => ({
  error: { code, detail: message, ...facts },
});
