import type { IncomingHttpHeaders } from 'node:http';
import { invalid, Problem } from '#cache';
import { orProblem, validated, type Input } from '../../common/index.js';
import { parseEtags } from '../../http/index.js';
import { keyOf, targetOf, type Target } from '../keys.js';
import * as dto from './write.dto.js';

/** Lists of versions, as `versionOf` gives them. "*" matches any counter that exists. */
export interface VersionConditions {
  if_match?: string[];
  if_none_match?: string[];
}

interface Conditions extends VersionConditions {
  if_num?: bigint;
  if_absent?: boolean;
}

/** A row of a file. Null means no expiry, even under a rule that gives one. */
export interface ImportedRow extends dto.ReasonDto {
  info_num: bigint;
  name?: string;
  expires_at?: string | null;
  returns_to?: string;
  on_conflict: 'fail' | 'skip' | 'set' | 'add';
}

/** One change to one counter. */
export type Step = { when: Conditions } & (
  | { op: 'create'; target: string; input: dto.CreateDto }
  | { op: 'set'; target: string; input: dto.SetDto }
  | { op: 'increment'; target: string; input: dto.IncrementDto }
  | { op: 'update'; target: Target; input: dto.UpdateDto }
  | { op: 'delete'; target: Target; input: dto.ReasonDto }
  | { op: 'import'; target: string; input: ImportedRow }
);

export interface TransactionCommand {
  op: 'transaction';
  steps: Step[];
}

export interface BatchCommand {
  op: 'batch';
  /** One that was refused before it reached the database is its problem. */
  steps: (Step | Problem)[];
}

export interface DeleteByPrefix {
  op: 'delete_by_prefix';
  prefix: string;
  limit: number;
  reason?: string;
}

/** Asks for nothing: a batch expires every due counter that it locks. */
export interface Expire {
  op: 'expire';
  /** The counter, and where it returns to. */
  targets: string[];
}

export type Command = Step | TransactionCommand | BatchCommand | DeleteByPrefix;

/** Every transport makes its writes here, so all of them are validated alike. */
export const commands = {
  create(fields: Input<dto.CreateDto>): Step {
    const input = consistent(validated(dto.CreateDto, fields));
    return { op: 'create', target: input.info_key, input, when: {} };
  },

  set(key: string, fields: Input<dto.SetDto>, when: VersionConditions = {}): Step {
    return {
      op: 'set',
      target: keyOf(key),
      input: consistent(validated(dto.SetDto, fields)),
      when,
    };
  },

  increment(key: string, fields?: Input<dto.IncrementDto>, when: VersionConditions = {}): Step {
    return incrementBy(fields)(key, when);
  },

  update(target: Target, fields: Input<dto.UpdateDto>, when: VersionConditions = {}): Step {
    return {
      op: 'update',
      target: targetOf(target),
      input: consistent(validated(dto.UpdateDto, fields)),
      when,
    };
  },

  delete(target: Target, fields?: Input<dto.ReasonDto>, when: VersionConditions = {}): Step {
    return {
      op: 'delete',
      target: targetOf(target),
      input: validated(dto.ReasonDto, fields),
      when,
    };
  },

  transaction(fields: Input<dto.TransactionDto>): TransactionCommand {
    const { operations, reason } = validated(dto.TransactionDto, fields);
    return {
      op: 'transaction',
      steps: operations.map((each, index) => stepOf(each, index, reason)),
    };
  },

  batch(fields: Input<dto.BatchDto>): BatchCommand {
    const { operations, reason } = validated(dto.BatchDto, fields);
    const steps = operations.map((each, index) =>
      each instanceof Problem ? each : orProblem(() => stepOf(each, index, reason)),
    );
    if (weightOf(steps) > dto.MAX_BATCH_WRITES) {
      throw invalid('operations', `must come to at most ${dto.MAX_BATCH_WRITES} with their times`);
    }
    return { op: 'batch', steps };
  },

  deleteByPrefix(fields: Input<dto.DeleteByPrefixDto>): DeleteByPrefix {
    const { prefix, limit, reason } = validated(dto.DeleteByPrefixDto, fields);
    return { op: 'delete_by_prefix', prefix, limit, reason };
  },
};

function stepOf(input: dto.TransactionDto['operations'][number], index: number, reason?: string) {
  const { op, info_key: target, if_num, if_absent } = input;
  const at = `operations[${index}].`;
  if (if_absent && if_num !== undefined) throw invalid(`${at}if_num`, 'rules out if_absent');
  if (reason !== undefined) input.reason ??= reason;
  return { op, target, input: consistent(input, at), when: { if_num, if_absent } } as Step;
}

/** Validates the fields once, for any number of increments. */
export function incrementBy(fields?: Input<dto.IncrementDto>) {
  const input = consistent(validated(dto.IncrementDto, fields));
  return (key: string, when: VersionConditions): Step => ({
    op: 'increment',
    target: keyOf(key),
    input,
    when,
  });
}

/** Refuses fields that contradict each other. */
export function consistent<Fields extends object>(input: Fields, at = ''): Fields {
  const { min, max, persist, ttl_ms, returns_to } = input as Partial<dto.IncrementDto & dto.SetDto>;
  if (min !== undefined && max !== undefined && min > max) {
    throw invalid(`${at}min`, 'must not be above max');
  }
  if (persist && (ttl_ms ?? returns_to) !== undefined) {
    throw invalid(`${at}persist`, 'rules out ttl_ms and returns_to');
  }
  return input;
}

/** How often a step of a batch is to be applied. */
export const timesOf = (step: Step | Problem) =>
  step instanceof Problem ? 1 : ((step.input as dto.BatchIncrement).times ?? 1);

export const weightOf = (steps: (Step | Problem)[]) =>
  steps.reduce((sum, step) => sum + timesOf(step), 0);

export function stepsOf(command: Command): Step[] {
  if (command.op === 'delete_by_prefix') return [];
  if (command.op === 'batch')
    return command.steps.filter((step): step is Step => !(step instanceof Problem));
  return command.op === 'transaction' ? command.steps : [command];
}

export function conditionsOf(headers: IncomingHttpHeaders): VersionConditions {
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  return {
    if_match: match === undefined ? undefined : parseEtags(match),
    if_none_match: noneMatch === undefined ? undefined : parseEtags(noneMatch),
  };
}
