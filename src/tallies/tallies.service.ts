import { Injectable } from '@nestjs/common';
import { checked, identifier, Problem, validated, type Input } from '../common/index.js';
import { TallyStore, type Outcome } from './tally-store.js';
import {
  AddTallyDto,
  SetTallyDto,
  TallyBatchDto,
  type Tally,
  type TallyOperation,
  type TallyResult,
  type TallyResults,
} from './tally.dto.js';

const nameOf = (input: string) => checked(identifier, 'name', input) as string;

/** Counters that expire. They are not durable: they live in Redis, or else in this process. */
@Injectable()
export class TalliesService {
  constructor(private readonly store: TallyStore) {}

  async get(name: string): Promise<Tally | null> {
    return (await this.run({ op: 'get', name: nameOf(name) })).tally ?? null;
  }

  async set(name: string, options: Input<SetTallyDto>): Promise<Tally & { created: boolean }> {
    const target = { op: 'set', name: nameOf(name) } as const;
    const outcome = await this.run(Object.assign(validated(SetTallyDto, options), target));
    return Object.assign(written(outcome), { created: outcome.verdict === 'created' });
  }

  /** A missing tally starts at 0. */
  async add(name: string, options: Input<AddTallyDto>): Promise<Tally> {
    const target = { op: 'add', name: nameOf(name) } as const;
    return written(await this.run(Object.assign(validated(AddTallyDto, options), target)));
  }

  /** Returns whether there was such a tally. */
  async delete(name: string): Promise<boolean> {
    return (await this.run({ op: 'delete', name: nameOf(name) })).tally !== undefined;
  }

  /** A malformed batch runs nothing. An operation that fails leaves the others applied. */
  async batch(batch: Input<TallyBatchDto>): Promise<TallyResults> {
    const { operations } = validated(TallyBatchDto, batch);
    return { results: (await this.store.run(operations)).map(resultOf) };
  }

  private async run(operation: TallyOperation): Promise<Outcome> {
    const [outcome] = (await this.store.run([operation])) as [Outcome];
    const refusal = refusalOf(outcome);
    if (refusal) throw refusal;
    return outcome;
  }
}

const written = ({ tally }: Outcome) => tally as Tally;

function refusalOf({ verdict, tally }: Outcome): Problem | undefined {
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

function resultOf(outcome: Outcome): TallyResult {
  const refusal = refusalOf(outcome);
  if (!refusal) return outcome.tally ?? { value: null };
  return { error: { code: refusal.code, detail: refusal.message, ...refusal.facts } };
}
