import { existsSync } from 'node:fs';
import { parseArgs } from 'node:util';

const USAGE = `Options:
  --sections a,b   which tables to measure
  --targets a,b    which servers to run (bench only)
  --baseline FILE  also run this dist/src/main.js of another release, and its edge (bench only)
  --loads a,b      which loads to run (outside bench: the rows whose names contain one of these)
  --engine NAME    mariadb or sqlite alone, in sections that run on both
  --rounds N       measured rounds, of which the median is shown
  --seconds N      the length of a round
  --warm-up N      seconds of load before the first round
  --node=FLAGS     for the service, such as --node=--cpu-prof, which writes to this folder
  --chart FILE     also write an SVG chart (bench only)`;

function quit(message: string, code = 2): never {
  console.error(message);
  process.exit(code);
}

function parse() {
  const text = { type: 'string' } as const;
  const lists = { sections: text, targets: text, loads: text };
  const timing = { rounds: text, seconds: text, 'warm-up': text };
  try {
    const options = {
      ...lists,
      ...timing,
      node: text,
      engine: text,
      chart: text,
      baseline: text,
      help: { type: 'boolean' },
    } as const;
    return parseArgs({ options }).values;
  } catch (error) {
    return quit(`${(error as Error).message}\n${USAGE}`);
  }
}

export const options = parse();
if (options.help) quit(USAGE, 0);
if (options.baseline !== undefined && !existsSync(options.baseline)) {
  quit(`--baseline takes a release's dist/src/main.js, and "${options.baseline}" does not exist`);
}

export interface Timing {
  rounds: number;
  seconds: number;
  'warm-up': number;
}

export function timingOr(defaults: Timing): Timing {
  const timing = { ...defaults };
  for (const name of ['rounds', 'seconds', 'warm-up'] as const) {
    timing[name] = Number(options[name] ?? defaults[name]);
    if (!Number.isInteger(timing[name]) || timing[name] < 1)
      quit(`--${name} takes a whole number from 1`);
  }
  return timing;
}

/** The entries of `table` that the option names. */
export function choose<T>(
  option: 'sections' | 'targets' | 'loads',
  table: Record<string, T>,
  defaults = Object.keys(table),
): [string, T][] {
  return (options[option]?.split(',') ?? defaults).map((name) => [
    name,
    table[name] ?? quit(`--${option} takes ${Object.keys(table).join(', ')}, not "${name}"`),
  ]);
}
