import { parseArgs } from 'node:util';

export type Invocation =
  | { command: 'serve' | 'help' | 'version' }
  | { command: 'migrate'; check: boolean }
  | { command: 'copy'; from: string; to: string };

export class UsageError extends Error {}

const OPTIONS = {
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
  check: { type: 'boolean' },
  from: { type: 'string' },
  to: { type: 'string' },
} as const;

const OPTIONS_OF = new Map([
  ['serve', []],
  ['migrate', ['check']],
  ['copy', ['from', 'to']],
]);

/** Not strict, because the errors of parseArgs repeat arguments, and a URL holds a password. */
export function parseArguments(args: string[]): Invocation {
  const parsed = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  const { values, tokens } = parsed;
  const [command = 'serve', extra] = parsed.positionals;
  if (values.help || command === 'help') return { command: 'help' };
  if (values.version) return { command: 'version' };

  const options = tokens.filter((token) => token.kind === 'option');
  // Before the command, for which an unknown option's value would be taken.
  const stranger = options.find(({ name }) => !Object.hasOwn(OPTIONS, name));
  if (stranger) throw new UsageError(`unknown option ${shown(stranger.rawName)}`);
  const known = OPTIONS_OF.get(command);
  if (!known) throw new UsageError(`unknown command ${shown(command)}`);
  for (const [index, { name, rawName, value }] of options.entries()) {
    if (!known.includes(name)) throw new UsageError(`${command} has no option ${shown(rawName)}`);
    if (options.findIndex((other) => other.name === name) < index) {
      throw new UsageError(`${rawName} is given twice`);
    }
    if (name === 'check' && value !== undefined) throw new UsageError('--check takes no value');
    if (name !== 'check' && (!value || value.startsWith('-'))) {
      throw new UsageError(`${rawName} needs a URL`);
    }
  }
  if (extra !== undefined) throw new UsageError(`unexpected argument ${shown(extra)}`);

  if (command === 'serve') return { command };
  if (command === 'migrate') return { command, check: values.check === true };
  const { from, to } = values;
  if (typeof from === 'string' && typeof to === 'string') return { command: 'copy', from, to };
  throw new UsageError(`copy needs ${from ? '--to' : '--from'} URL`);
}

/** Only as far as it looks like a word: what follows may be a secret. */
const shown = (argument: string) => JSON.stringify(argument.replace(/([:=]).+/s, '$1...'));
