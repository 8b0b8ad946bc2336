import { isDeepStrictEqual } from 'node:util';
import { digest, Problem } from '#cache';
import { toQuotedJson } from '../../common/index.js';
import type { BatchCommand, Command, Step } from './commands.js';
import type { BatchIncrement, SetOperation } from './write.dto.js';

// Stored records hold digests of this form, so a list never changes: not even its order.
const COMMAND = ['op', 'target', 'input', 'when', 'steps', 'prefix', 'limit'];
const CONDITIONS = ['if_match', 'if_none_match', 'if_num', 'if_absent'];
const OPERATION = ['op', 'info_key', 'if_num', 'if_absent'];
const INPUTS = {
  create: ['name', 'info_num', 'info_key'],
  set: ['info_num', 'name', 'only_if', ...OPERATION],
  increment: ['by', 'create', 'min', 'max', ...OPERATION],
  update: ['info_key', 'name', 'info_num'],
  import: [],
};

/** Tells a retry from another request, across releases too. */
export function fingerprintOf(command: Command): string {
  const isBatch = command.op === 'batch';
  return digest(isBatch ? JSON.stringify(command.steps.map(rowOf)) : toQuotedJson(formOf(command)));
}

type AnyOperation = Partial<Omit<BatchIncrement, 'op'> & Omit<SetOperation, 'op'>>;

/** A batch's form, which takes a tenth of the time. A later field goes at the end of the row. */
function rowOf(step: Step | Problem): unknown {
  if (step instanceof Problem) return step.message;
  const input = step.input as AnyOperation;
  const { by = '', min = '', max = '', info_num = '', if_num = '' } = input;
  const { create, name, only_if, if_absent, ttl_ms, returns_to, persist, reason } = input;
  const numbers = `${String(by)} ${String(min)} ${String(max)} ${String(info_num)} ${String(if_num)}`;
  const row = [
    step.op,
    step.target,
    numbers,
    create,
    name,
    only_if,
    if_absent,
    ttl_ms,
    returns_to,
    persist,
    reason,
    input.times,
  ];
  while (row.at(-1) === undefined) row.pop();
  return row;
}

function formOf(command: Exclude<Command, BatchCommand>): object {
  if (command.op === 'delete_by_prefix') return ordered(command, COMMAND);
  if (command.op === 'transaction') {
    return ordered({ ...command, steps: command.steps.map(formOf) }, COMMAND);
  }
  const input =
    command.op === 'delete' ? command.input.reason : ordered(command.input, INPUTS[command.op]);
  return ordered({ ...command, input, when: ordered(command.when, CONDITIONS) }, COMMAND);
}

/** A field that is not listed is a later one, and counts only where it is not at its default. */
function ordered(value: object, listed: string[]): object {
  const fields = value as Record<string, unknown>;
  const form: Record<string, unknown> = {};
  for (const name of listed) form[name] = fields[name];
  const later = Object.keys(fields).filter((name) => fields[name] !== undefined && !(name in form));
  for (const name of later.sort()) {
    const defaults = new (value.constructor as new () => Record<string, unknown>)();
    if (!isDeepStrictEqual(fields[name], defaults[name])) form[name] = fields[name];
  }
  return form;
}
