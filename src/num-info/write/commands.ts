import type { IncomingHttpHeaders } from 'node:http';
import { invalid } from '#cache';
import { validated, type Input } from '../../common/index.js';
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

/** One change to one counter. */
export type Step = { when: Conditions } & (
  | { op: 'create'; target: string; input: dto.CreateDto }
  | { op: 'set'; target: string; input: dto.SetDto }
  | { op: 'increment'; target: string; input: dto.IncrementDto }
  | { op: 'update'; target: Target; input: dto.UpdateDto }
  | { op: 'delete'; target: Target }
);

export interface TransactionCommand {
  op: 'transaction';
  steps: Step[];
}

export interface DeleteByPrefix {
  op: 'delete_by_prefix';
  prefix: string;
  limit: number;
}

export type Command = Step | TransactionCommand | DeleteByPrefix;

/** Every transport makes its writes here, so all of them are validated alike. */
export const commands = {
  create(fields: Input<dto.CreateDto>): Step {
    const input = validated(dto.CreateDto, fields);
    return { op: 'create', target: input.info_key, input, when: {} };
  },

  set(key: string, fields: Input<dto.SetDto>, when: VersionConditions = {}): Step {
    return { op: 'set', target: keyOf(key), input: validated(dto.SetDto, fields), when };
  },

  increment(key: string, fields?: Input<dto.IncrementDto>, when: VersionConditions = {}): Step {
    return incrementBy(fields)(key, when);
  },

  update(target: Target, fields: Input<dto.UpdateDto>, when: VersionConditions = {}): Step {
    return {
      op: 'update',
      target: targetOf(target),
      input: validated(dto.UpdateDto, fields),
      when,
    };
  },

  delete(target: Target, when: VersionConditions = {}): Step {
    return { op: 'delete', target: targetOf(target), when };
  },

  transaction(fields: Input<dto.TransactionDto>): TransactionCommand {
    const steps = validated(dto.TransactionDto, fields).operations.map((input, index): Step => {
      const { op, info_key: target, if_num, if_absent } = input;
      const at = `operations[${index}].`;
      if (if_absent && if_num !== undefined) throw invalid(`${at}if_num`, 'rules out if_absent');
      const when = { if_num, if_absent };
      if (op === 'increment') return { op, target, input: inOrder(input, at), when };
      return op === 'set' ? { op, target, input, when } : { op, target, when };
    });
    return { op: 'transaction', steps };
  },

  deleteByPrefix(fields: Input<dto.DeleteByPrefixDto>): DeleteByPrefix {
    const { prefix, limit } = validated(dto.DeleteByPrefixDto, fields);
    return { op: 'delete_by_prefix', prefix, limit };
  },
};

/** Validates the fields once, for any number of increments. */
export function incrementBy(fields?: Input<dto.IncrementDto>) {
  const input = inOrder(validated(dto.IncrementDto, fields), '');
  return (key: string, when: VersionConditions): Step => ({
    op: 'increment',
    target: keyOf(key),
    input,
    when,
  });
}

function inOrder(input: dto.IncrementDto, at: string): dto.IncrementDto {
  const { min, max } = input;
  if (min !== undefined && max !== undefined && min > max) {
    throw invalid(`${at}min`, 'must not be above max');
  }
  return input;
}

export function stepsOf(command: Command): Step[] {
  if (command.op === 'delete_by_prefix') return [];
  return command.op === 'transaction' ? command.steps : [command];
}

export function conditionsOf(headers: IncomingHttpHeaders): VersionConditions {
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  return {
    if_match: match === undefined ? undefined : parseEtags(match),
    if_none_match: noneMatch === undefined ? undefined : parseEtags(noneMatch),
  };
}
