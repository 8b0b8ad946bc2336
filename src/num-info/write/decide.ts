import { invalid, Problem, type ProblemCode } from '#cache';
import { fitsInt64 } from '../../common/index.js';
import { notFound } from '../keys.js';
import { timeOf, versionOf, type Counter } from '../num-info.entity.js';
import type { RuleSet } from '../rules/rule-set.js';
import type { ImportedRow, Step } from './commands.js';
import type { IncrementDto, SetDto, UpdateDto } from './write.dto.js';

/** The id of a counter that is not yet inserted. */
const NO_ID = 0;

/** What a batch is decided by, beside its rows. */
export interface Context {
  /** By the database's clock. */
  now: number;
  rules: RuleSet;
}

type Decision = Counter | null | Problem;

/** What a step leaves of a counter: a new state, the same one, or null. Or why it is refused. */
export function decide(step: Step, current: Counter | null, context: Context): Decision {
  const next = checkConditions(step, current) ?? apply(step, current, context);
  if (next === null || next === current || next instanceof Problem) return next;
  return checkHold(next) ?? checkBounds(current, next, context.rules) ?? next;
}

function apply(step: Step, current: Counter | null, context: Context): Decision {
  const { now } = context;
  switch (step.op) {
    case 'create':
      if (current) return keyExists(step.target);
      return changed(fresh(step.target, context), step.input, now);
    case 'set':
      if (current && !beats(step.input, current)) return current;
      return changed(current ?? fresh(step.target, context), step.input, now);
    case 'increment': {
      const { target, input, when } = step;
      if (!current && !input.create && !when.if_absent) return notFound(target);
      const info_num = incremented(input, current, target);
      if (info_num instanceof Problem) return info_num;
      return { ...(current ?? changed(fresh(target, context), input, now)), info_num };
    }
    case 'update':
      return current ? changed(current, step.input, now) : notFound(step.target);
    case 'delete':
      return current || step.when.if_absent ? null : notFound(step.target);
    case 'import':
      return imported(step.input, current, fresh(step.target, context));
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

/** A new counter, with the expiry that its rules give it. */
export const fresh = (key: string, { now, rules }: Context): Counter =>
  changed(blank(key), { ttl_ms: rules.for(key).ttl_ms }, now);

function changed(counter: Counter, fields: UpdateDto, now: number): Counter {
  const { ttl_ms, returns_to = counter.returns_to, persist } = fields;
  const next = {
    id: counter.id,
    name: fields.name ?? counter.name,
    info_key: fields.info_key ?? counter.info_key,
    info_num: fields.info_num ?? counter.info_num,
  };
  if (persist) return next;
  const expires_at = ttl_ms === undefined ? counter.expires_at : timeOf(now + ttl_ms);
  return Object.assign(next, expires_at && { expires_at }, returns_to && { returns_to });
}

function beats({ only_if, info_num }: SetDto, current: Counter): boolean {
  if (only_if === undefined) return true;
  return only_if === 'greater' ? info_num > current.info_num : info_num < current.info_num;
}

function incremented(
  { by, min, max }: Pick<IncrementDto, 'by' | 'min' | 'max'>,
  current: Counter | null,
  key: string,
): bigint | Problem {
  const info_num = (current?.info_num ?? 0n) + by;
  const refuse = (code: ProblemCode, limit: string) =>
    refusalOf(code, key, current, wouldBecome(info_num, limit));
  // A bound stops only a move towards it, so a counter that is outside can come back.
  if (by < 0n && min !== undefined && info_num < min) {
    return refuse('out_of_bounds', `below min ${String(min)}`);
  }
  if (by > 0n && max !== undefined && info_num > max) {
    return refuse('out_of_bounds', `above max ${String(max)}`);
  }
  return fitsInt64(info_num) ? info_num : refuse('overflow', 'outside 64 bits');
}

function imported(row: ImportedRow, current: Counter | null, blank: Counter): Decision {
  const { on_conflict, name, info_num, expires_at, returns_to } = row;
  if (current && on_conflict === 'fail') return keyExists(current.info_key);
  if (current && on_conflict === 'skip') return current;
  if (current && on_conflict === 'add') {
    const sum = incremented({ by: info_num }, current, current.info_key);
    return sum instanceof Problem ? sum : { ...current, info_num: sum };
  }
  const next = changed(current ?? blank, { name, info_num, persist: expires_at !== undefined }, 0);
  return Object.assign(next, expires_at && { expires_at }, returns_to && { returns_to });
}

function checkHold({ info_key, expires_at, returns_to }: Counter): Problem | undefined {
  if (returns_to === undefined) return undefined;
  if (returns_to === info_key) return invalid('returns_to', 'must not be the counter itself');
  return expires_at ? undefined : invalid('returns_to', 'needs an expiry: give ttl_ms');
}

/** A counter that is already outside the same bound may move towards it. */
function checkBounds(current: Counter | null, next: Counter, rules: RuleSet): Problem | undefined {
  const { info_key, info_num } = next;
  const { min, max } = rules.for(info_key);
  if (min === undefined && max === undefined) return undefined;
  const startOf = (name: 'min' | 'max', bound: bigint) =>
    current && rules.for(current.info_key)[name] === bound ? current.info_num : bound;
  const refuse = (limit: string) =>
    refusalOf('out_of_bounds', info_key, current, wouldBecome(info_num, `${limit} of its prefix`));
  if (min !== undefined && info_num < min && info_num < startOf('min', min)) {
    return refuse(`below the min ${String(min)}`);
  }
  if (max !== undefined && info_num > max && info_num > startOf('max', max)) {
    return refuse(`above the max ${String(max)}`);
  }
  return undefined;
}

const wouldBecome = (value: bigint, limit: string) =>
  `would become ${String(value)}, which is ${limit}`;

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
