import { isInteger, isSafeNumber, LosslessNumber, parse } from 'lossless-json';

const MAX_BIGINT_DIGITS = 40;

// TypeScript 6, which `nest build` runs, has no type for it.
const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };

/** Where a number may begin that a double could change. It may be inside a string. */
const DELICATE_NUMBER = /(?:^|"\s*:|[,[])\s*-?(?:\d{16}|\d+[.eE])/;
/** Each name of a member ends so, and a string may hold more. */
const NAME_END = /"\s*:/g;

/** Whole numbers past 2^53 become bigints, and a name that is given two values is refused. */
export function parseJson(text: string): unknown {
  return parseNatively(text) ?? parse(text, null, parseNumber);
}

/** In a fifth of the time. It gives nothing where it might lose something, or the text is broken. */
function parseNatively(text: string): unknown {
  if (DELICATE_NUMBER.test(text)) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    return namesIn(value) === (text.match(NAME_END)?.length ?? 0) ? value : undefined;
  } catch {
    return undefined;
  }
}

function namesIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  const members = Object.values(value);
  let count = Array.isArray(value) ? 0 : members.length;
  for (const member of members) count += namesIn(member);
  return count;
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

const bare = (value: bigint) =>
  Number.isSafeInteger(Number(value)) ? Number(value) : rawJSON(String(value));

/** Writes bigints as bare, exact numbers. */
export const toJson = (value: unknown): string =>
  JSON.stringify(withoutBigints(value, bare) ?? null);

/** Writes bigints as strings. */
export const toQuotedJson = (value: unknown): string =>
  JSON.stringify(withoutBigints(value, String));

/** A copy takes a third of the time that a replacer would, which turns off V8's fast path. */
function withoutBigints(given: unknown, write: (value: bigint) => unknown): unknown {
  if (typeof given === 'bigint') return write(given);
  if (typeof given !== 'object' || given === null) return given;
  if (given instanceof LosslessNumber) return rawJSON(given.value);
  if (Array.isArray(given)) return given.map((item) => withoutBigints(item, write));
  const { toJSON } = given as { toJSON?: () => unknown };
  const value = typeof toJSON === 'function' ? toJSON.call(given) : given;
  if (value !== given) return withoutBigints(value, write);
  const copy: Record<string, unknown> = { ...given };
  for (const name in copy) {
    const member = copy[name];
    if (typeof member === 'bigint' || typeof member === 'object')
      copy[name] = withoutBigints(member, write);
  }
  return copy;
}
