import { Problem, type ProblemCode } from '#cache';
import { fitsInt64 } from '../../common/index.js';
import { notFound } from '../keys.js';
import { versionOf, type Counter } from '../num-info.entity.js';
import type { Step } from './commands.js';
import type { IncrementDto, SetDto } from './write.dto.js';

/** The id of a counter that is not yet inserted. */
const NO_ID = 0;

/** What a step leaves of a counter: a new state, the same one, or null. Or why it is refused. */
export function decide(step: Step, current: Counter | null): Counter | null | Problem {
  const refusal = checkConditions(step, current);
  if (refusal) return refusal;

  switch (step.op) {
    case 'create':
      return current ? keyExists(step.target) : changed(blank(step.target), step.input);
    case 'set':
      if (current && !beats(step.input, current)) return current;
      return changed(current ?? blank(step.target), step.input);
    case 'increment':
      if (!current && !step.input.create && !step.when.if_absent) return notFound(step.target);
      return incremented(step.input, current, step.target);
    case 'update':
      return current ? changed(current, step.input) : notFound(step.target);
    case 'delete':
      return current || step.when.if_absent ? null : notFound(step.target);
  }
}

export const keyExists = (info_key: string) =>
  new Problem('key_exists', `A counter with the key "${info_key}" exists.`, { info_key });

export const blank = (info_key: string): Counter => ({
  id: NO_ID,
  name: '',
  info_key,
  info_num: 0n,
});

const changed = (counter: Counter, fields: Partial<Counter>): Counter => ({
  id: counter.id,
  name: fields.name ?? counter.name,
  info_key: fields.info_key ?? counter.info_key,
  info_num: fields.info_num ?? counter.info_num,
});

function beats({ only_if, info_num }: SetDto, current: Counter): boolean {
  if (only_if === undefined) return true;
  return only_if === 'greater' ? info_num > current.info_num : info_num < current.info_num;
}

function incremented({ by, min, max }: IncrementDto, current: Counter | null, key: string) {
  const info_num = (current?.info_num ?? 0n) + by;
  const refuse = (code: ProblemCode, limit: string) =>
    refusalOf(code, key, current, `would become ${String(info_num)}, which is ${limit}`);
  // A bound stops only a move towards it, so a counter that is outside can come back.
  if (by < 0n && min !== undefined && info_num < min) {
    return refuse('out_of_bounds', `below min ${String(min)}`);
  }
  if (by > 0n && max !== undefined && info_num > max) {
    return refuse('out_of_bounds', `above max ${String(max)}`);
  }
  if (!fitsInt64(info_num)) return refuse('overflow', 'outside 64 bits');
  return changed(current ?? blank(key), { info_num });
}

function checkConditions({ op, target, when }: Step, current: Counter | null): Problem | undefined {
  const refuse = (code: ProblemCode, what: string) =>
    refusalOf(code, current?.info_key ?? String(target), current, what);
  if (when.if_absent && current)
    return refuse('condition_failed', 'exists, and if_absent was asked');
  if (when.if_num !== undefined && when.if_num !== current?.info_num) {
    return refuse('condition_failed', `does not hold if_num ${String(when.if_num)}`);
  }
  // RFC 9110: a request that would be a 404 anyway ignores its preconditions.
  if (!current && (op === 'update' || op === 'delete')) return undefined;
  if (when.if_match && !matches(when.if_match, current)) {
    return refuse('precondition_failed', 'does not match If-Match; read it again');
  }
  if (when.if_none_match && matches(when.if_none_match, current)) {
    return refuse('precondition_failed', 'matches If-None-Match');
  }
  return undefined;
}

const matches = (versions: string[], counter: Counter | null) =>
  counter !== null && (versions.includes('*') || versions.includes(versionOf(counter)));

function refusalOf(code: ProblemCode, info_key: string, counter: Counter | null, what: string) {
  const facts = { info_key, current: counter?.info_num ?? null };
  return new Problem(code, `The counter "${info_key}" ${what}.`, facts);
}
