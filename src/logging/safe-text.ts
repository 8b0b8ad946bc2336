import { messageOf } from '../common/index.js';

const MAX_TEXT_LENGTH = 2000;
const MAX_CAUSES = 5;

/** Where MySQL and Redis quote a statement's values in their own messages. */
const QUOTED_VALUES = /(Duplicate entry|to use near|value:|with args beginning with:) ['`].*/s;
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** One line of bounded length, which cannot drive a terminal or pass for another line. */
export function safeText(text: string): string {
  return text
    .slice(0, MAX_TEXT_LENGTH)
    .replace(QUOTED_VALUES, '$1 [hidden]')
    .replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The error and its causes. Drivers hang SQL, parameters and passwords on the other fields. */
export function safeCauses(error: unknown): string[] {
  const causes = [];
  for (let each = error; each !== undefined && causes.length < MAX_CAUSES;) {
    const { name, code, cause } = Object(each) as Record<string, unknown>;
    const label = [code, name].find((part) => typeof part === 'string') ?? 'Thrown';
    causes.push(safeText(`${label}: ${messageOf(each)}`));
    each = cause;
  }
  return causes;
}

export function framesOf({ stack = '', message }: Error): string[] {
  const lines = stack.replace(message, '').split('\n');
  return lines.filter((line) => /^\s+at /.test(line)).map((line) => safeText(line.trim()));
}
