import { isInteger, isSafeNumber, LosslessNumber, parse } from 'lossless-json';

const MAX_BIGINT_DIGITS = 40;

// TypeScript 6, which `nest build` runs, has no type for it.
const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };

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
  return JSON.stringify(withoutBigints(value) ?? null);
}

/** A copy takes a third of the time that a replacer would, which turns off V8's fast path. */
function withoutBigints(given: unknown): unknown {
  if (typeof given === 'bigint') {
    return Number.isSafeInteger(Number(given)) ? Number(given) : rawJSON(String(given));
  }
  if (typeof given !== 'object' || given === null) return given;
  if (given instanceof LosslessNumber) return rawJSON(given.value);
  if (Array.isArray(given)) return given.map(withoutBigints);
  const { toJSON } = given as { toJSON?: () => unknown };
  const value = typeof toJSON === 'function' ? toJSON.call(given) : given;
  if (value !== given) return withoutBigints(value);
  const copy: Record<string, unknown> = { ...given };
  for (const name in copy) copy[name] = withoutBigints(copy[name]);
  return copy;
}

/** Writes bigints as strings. */
export function toQuotedJson(value: unknown): string {
  return JSON.stringify(value, (_, member: unknown) =>
    typeof member === 'bigint' ? member.toString() : member,
  );
}
