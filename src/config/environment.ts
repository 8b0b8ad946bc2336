import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'dotenv';
import { messageOf } from '../common/index.js';
import { StartError } from './start-error.js';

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
