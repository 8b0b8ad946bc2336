import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'dotenv';
import { messageOf, StartError } from '#cache';

export type Lookup = (name: string) => string | undefined;

/** The process's environment, over `.env` in the working directory. */
export function environment(): Lookup {
  const inFile = envFile(existsSync('.env') ? textOf('.env') : '');
  // A tool that exports an env file may leave its BOM, or the space before an =, in a name.
  const padded = (name: string) => Object.keys(process.env).find((each) => each.trim() === name);
  return (name) => process.env[name] ?? process.env[padded(name) ?? name] ?? inFile(name);
}

function textOf(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    throw new StartError(`${file} must be a readable file saved as UTF-8: ${messageOf(error)}`);
  }
}

/**
 * dotenv skips a line that it cannot read, cuts a value at `#` and expands nothing. Unnoticed, that
 * would mean the wrong database or a guessable key. Lines of other programs are left alone.
 */
export function envFile(text: string): Lookup {
  const values: Partial<Record<string, string>> = parse(text);
  return (name) => {
    const mention = new RegExp(`^\\s*(?:export\\s+|set\\s+|\\$env:)?${name}\\b(.*)`, 'i');
    for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
      const rest = mention.exec(line)?.[1];
      if (rest === undefined) continue;
      const doubt = name in parse(line) ? doubtAbout(rest) : `must be written ${name}=value`;
      if (doubt) throw new StartError(`${name} on line ${index + 1} of .env ${doubt}`);
    }
    return values[name];
  };
}

function doubtAbout(assignment: string): string | undefined {
  const value = assignment.replace(/^\s*[=:]/, '').replace(/\s#.*/, '');
  if (/^\s*'/.test(value)) return undefined;
  if (/\$[a-z_{(]/i.test(value)) {
    return "holds a $, but nothing is expanded: write the value out, in 'single quotes' if the $ is part of it";
  }
  if (/^\s*[^"\s].*#|^#/.test(value)) {
    return "holds a #: put the value in 'single quotes', or a space before a comment";
  }
  return undefined;
}

/** What templates, shells and other tools' env files leave in a value, and how to say so. */
const LEFTOVERS: [sign: RegExp, complaint: string][] = [
  [/\s#|^#\s/, 'holds a comment: put it on a line of its own'],
  [/[\r\n]|\\[rn]$/, 'holds a line break: write the value on one line'],
  [
    /\$\{\w[^}]*\}|\$\(\w[^)]*\)|\{\{.+\}\}|(^|[:/@,])(\$[A-Z][A-Z\d_]+|%[A-Z_]{3,}%)($|[:/@,?])/,
    'holds a variable that was not expanded: write its value out',
  ],
  [/<[a-z][\w -]+>/i, 'holds a <placeholder>: write the real value in its place'],
  [
    /(^|[:/@,])(undefined|null|none)($|[/@,?]|:\d)/i,
    'holds "undefined", "null" or "none", as a missing variable leaves it: set that variable, or unset this one',
  ],
  [
    /^tcp:\/\//,
    'is a tcp:// address, as Kubernetes sets for a Service of that name: set it yourself, or set enableServiceLinks to false',
  ],
];

/** The value without the space and quotes around it, which `docker run --env-file` keeps. */
export function meantValue(raw: string): string {
  const text = raw
    .trim()
    .replace(/^(["'])((?:(?!\1).)*)\1(?:\s+#.*)?$/s, '$2')
    .trim();
  const [, complaint] = LEFTOVERS.find(([sign]) => sign.test(text)) ?? [];
  if (complaint) throw new Error(complaint);
  return text;
}
