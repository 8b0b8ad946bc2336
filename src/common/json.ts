import { isInteger, isSafeNumber, LosslessNumber, parse, stringify } from 'lossless-json';

const MAX_BIGINT_DIGITS = 40;

/** Whole numbers past 2^53 become bigints. */
export function parseJson(text: string): unknown {
  return parse(text, null, parseNumber);
}

function parseNumber(text: string): number | bigint | LosslessNumber {
  const number = Number(text);
  if (!Number.isInteger(number)) return number;
  if (isInteger(text) && text.length <= MAX_BIGINT_DIGITS) {
    return Number.isSafeInteger(number) ? number : BigInt(text);
  }
  // 1.00000000000000000001 must not pass for 1.
  return Number.isSafeInteger(number) && !isSafeNumber(text) ? new LosslessNumber(text) : number;
}

/** Writes bigints as bare, exact numbers. */
export function toJson(value: unknown): string {
  return stringify(value) ?? 'null';
}

/** Writes bigints as strings. */
export function toQuotedJson(value: unknown): string {
  return JSON.stringify(value, (_, member: unknown) =>
    typeof member === 'bigint' ? member.toString() : member,
  );
}
