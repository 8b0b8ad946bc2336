import { isDeepStrictEqual } from 'node:util';
import { digest, Problem } from '#cache';
import { toQuotedJson } from '../../common/index.js';
import type { Command } from './commands.js';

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
export const fingerprintOf = (command: Command): string => digest(toQuotedJson(formOf(command)));

function formOf(command: Command): object {
  if (command.op === 'delete_by_prefix') return ordered(command, COMMAND);
  if (command.op === 'transaction' || command.op === 'batch') {
    const steps = command.steps.map((step) =>
      step instanceof Problem ? step.message : formOf(step),
    );
    return ordered({ ...command, steps }, COMMAND);
  }
  const { reason } = command.input;
  const input = command.op === 'delete' ? reason : ordered(command.input, INPUTS[command.op]);
  return ordered({ ...command, input, when: ordered(command.when, CONDITIONS) }, COMMAND);
}

/** A field that is not listed is a later one, and counts only where it is not at its default. */
function ordered(value: object, listed: string[]): object {
  const fields = value as Record<string, unknown>;
  const form: Record<string, unknown> = {};
  for (const name of listed) form[name] = fields[name];
  for (const name of Object.keys(fields)
    .filter((name) => !(name in form))
    .sort()) {
    const defaults = new (value.constructor as new () => Record<string, unknown>)();
    if (!isDeepStrictEqual(fields[name], defaults[name])) form[name] = fields[name];
  }
  return form;
}
