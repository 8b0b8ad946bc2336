import { Problem } from '#cache';
import type { Reach } from '../../access/index.js';
import { notFound } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import type { Command, Step } from './commands.js';
import { refused, type Outcome } from './outcome.js';

// Keeps the writes of a limited API key under its prefixes.

/** Judges the keys that a command names. In a batch, a forbidden step is its own refusal. */
export function confined(command: Command, reach: Reach): Command {
  if (command.op === 'batch') {
    const steps = command.steps.map((step) =>
      step instanceof Problem ? step : (reach.objectionTo(keysOf(step)) ?? step),
    );
    return { ...command, steps };
  }
  if (command.op === 'transaction') {
    for (const [operation_index, step] of command.steps.entries()) {
      const objection = reach.objectionTo(keysOf(step));
      if (objection) throw new Problem(objection.code, objection.message, { operation_index });
    }
  } else {
    reach.confine(command.op === 'delete_by_prefix' ? [command.prefix] : keysOf(command));
  }
  return command;
}

function keysOf({ target, input }: Step): string[] {
  const { info_key, returns_to } = input as Partial<Counter>;
  return [target, info_key, returns_to].filter((key) => typeof key === 'string');
}

/** Judges what only the locked row shows: whose an id is, and where a hold's units will go. */
export function objectionToRow(step: Step, row: Counter | null, reach?: Reach) {
  if (!row || !reach) return undefined;
  const { info_key, returns_to } = row;
  if (!reach.covers(info_key)) return notFound(step.target);
  if (returns_to === undefined || reach.covers(returns_to)) return undefined;
  const detail = `The hold "${info_key}" returns to a counter outside the prefixes of this API key.`;
  return new Problem('forbidden', detail, { info_key });
}

/** A key of the same name, with other prefixes, may have made the first write to this id. */
export function confinedReplay(command: Command, first: Outcome, reach?: Reach): Outcome {
  const key = first.items[0]?.info_key ?? (first.refusal?.facts.info_key as string | undefined);
  const isById = 'target' in command && typeof command.target === 'number';
  return isById && key !== undefined && reach?.covers(key) === false
    ? refused(notFound(command.target))
    : { ...first, replayed: true };
}
