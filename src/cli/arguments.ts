import { parseArgs, type ParseArgsOptionsConfig } from 'node:util';
import type { ExportOptions } from './export.js';
import type { ImportOptions } from './import/import.js';

export type Invocation =
  | { command: 'serve' | 'help' | 'version' }
  | { command: 'migrate'; check: boolean }
  | { command: 'copy'; from: string; to: string }
  | ({ command: 'export' } & ExportOptions)
  | ({ command: 'import' } & ImportOptions);

export class UsageError extends Error {}

/** What each option needs: nothing, some text, or one of these words. */
const NEEDS = {
  help: undefined,
  version: undefined,
  check: undefined,
  'dry-run': undefined,
  again: undefined,
  from: 'a URL',
  to: 'a URL',
  prefix: 'a prefix',
  match: 'a pattern',
  output: 'a file',
  format: ['csv', 'jsonl'],
  'on-conflict': ['fail', 'skip', 'set', 'add'],
} as Record<string, string | string[] | undefined>;

const SHORT: Partial<Record<string, string>> = { help: 'h', version: 'v', output: 'o' };

const OPTIONS: ParseArgsOptionsConfig = Object.fromEntries(
  Object.entries(NEEDS).map(([name, need]) => [
    name,
    { type: need ? 'string' : 'boolean', ...(SHORT[name] && { short: SHORT[name] }) },
  ]),
);

const OPTIONS_OF = new Map([
  ['serve', []],
  ['migrate', ['check']],
  ['copy', ['from', 'to']],
  ['export', ['prefix', 'format', 'output']],
  ['import', ['prefix', 'on-conflict', 'dry-run', 'match', 'again']],
]);

/** Not strict, because the errors of parseArgs repeat arguments, and a URL holds a password. */
export function parseArguments(args: string[]): Invocation {
  const parsed = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  const { values, tokens } = parsed;
  const [command = 'serve', ...operands] = parsed.positionals;
  if (values.help || command === 'help') return { command: 'help' };
  if (values.version) return { command: 'version' };

  const options = tokens.filter((token) => token.kind === 'option');
  // Before the command, for which an unknown option's value would be taken.
  const stranger = options.find(({ name }) => !Object.hasOwn(OPTIONS, name));
  if (stranger) throw new UsageError(`unknown option ${shown(stranger.rawName)}`);
  const known = OPTIONS_OF.get(command);
  if (!known) throw new UsageError(`unknown command ${shown(command)}`);
  for (const [index, option] of options.entries()) {
    const { name, rawName } = option;
    if (!known.includes(name)) throw new UsageError(`${command} has no option ${shown(rawName)}`);
    if (options.findIndex((other) => other.name === name) < index) {
      throw new UsageError(`${rawName} is given twice`);
    }
    checkValue(option);
  }
  const source = command === 'import' ? operands.shift() : undefined;
  if (operands[0] !== undefined) throw new UsageError(`unexpected argument ${shown(operands[0])}`);

  const { from, to, prefix, format, output, match } = values as Partial<Record<string, string>>;
  switch (command) {
    case 'migrate':
      return { command, check: values.check === true };
    case 'copy':
      if (from && to) return { command, from, to };
      throw new UsageError(`copy needs ${from ? '--to' : '--from'} URL`);
    case 'export':
      return { command, prefix, format, output };
    case 'import': {
      if (!source) throw new UsageError('import needs a file, - or a Redis URL');
      if (match && !source.includes('://')) throw new UsageError('--match is for Redis');
      const onConflict = (values['on-conflict'] ?? 'fail') as ImportOptions['onConflict'];
      const [dryRun, again] = [values['dry-run'] === true, values.again === true];
      return { command, source, prefix, match, onConflict, dryRun, again };
    }
    default:
      return { command: 'serve' };
  }
}

function checkValue(option: {
  name: string;
  rawName: string;
  value?: string;
  inlineValue?: boolean;
}) {
  const { name, rawName, value, inlineValue } = option;
  const need = NEEDS[name];
  if (!need && value !== undefined) throw new UsageError(`${rawName} takes no value`);
  if (Array.isArray(need) && !need.includes(value ?? '')) {
    throw new UsageError(`${rawName} needs one of ${need.join(', ')}`);
  }
  const isMissing = value === undefined || (value === '' && name !== 'prefix');
  if (typeof need === 'string' && (isMissing || (value.startsWith('-') && !inlineValue))) {
    throw new UsageError(`${rawName} needs ${need}`);
  }
}

/** Only as far as it looks like a word: what follows may be a secret. */
const shown = (argument: string) => JSON.stringify(argument.replace(/([:=]).+/s, '$1...'));
