import { applyDecorators } from '@nestjs/common';
import type { ApiPropertyOptions } from '@nestjs/swagger';
import * as validator from 'class-validator';
import { invalid } from '#cache';

/** One kind of field: how it is read, checked, explained in errors and shown in Swagger. */
export interface Rule {
  /** Completes the sentence "<field> must be ...". */
  expects: string;
  accepts(value: unknown): boolean;
  /** Turns other spellings of a good value into the one that `accepts` knows. */
  coerce?(value: unknown, path: string): unknown;
  schema: ApiPropertyOptions;
}

const DECIMAL = /^\s*[+-]?\d{1,40}\s*$/;
const CONTROL = /\p{Cc}/u;

const MAX_TEXT_LENGTH = 255;

export const fitsInt64 = (value: bigint) => BigInt.asIntN(64, value) === value;

const isDecimal = (value: unknown): value is string =>
  typeof value === 'string' && DECIMAL.test(value);

export const int64: Rule = {
  expects: 'a whole number from -9223372036854775808 to 9223372036854775807',
  coerce(value, path) {
    if (isDecimal(value) || Number.isSafeInteger(value)) return BigInt(value as string | number);
    // 1e18 is in range, but may have been rounded on its way here.
    if (!Number.isInteger(value)) return value;
    throw invalid(path, `must be ${int64.expects}, in plain digits or a string past 2^53`);
  },
  accepts: (value) => typeof value === 'bigint' && fitsInt64(value),
  schema: { type: 'integer', format: 'int64' },
};

export const integer = (minimum: number, maximum: number): Rule => ({
  expects: `a whole number from ${minimum} to ${maximum}`,
  coerce: (value) => (isDecimal(value) ? Number(value) : value),
  accepts: (value) =>
    validator.isInt(value) && (value as number) >= minimum && (value as number) <= maximum,
  schema: { type: 'integer', minimum, maximum },
});

const flag: Rule = {
  expects: 'true or false',
  accepts: validator.isBoolean,
  schema: { type: 'boolean' },
};

export const oneOf = (choices: readonly string[]): Rule => ({
  expects: `one of ${choices.join(', ')}`,
  accepts: (value) => validator.isIn(value, choices),
  schema: { type: 'string', enum: [...choices] },
});

/** Length is in code points, as the database counts it. */
function isText(value: unknown): value is string {
  if (typeof value !== 'string' || value.length > 2 * MAX_TEXT_LENGTH) return false;
  const fits = value.length <= MAX_TEXT_LENGTH || Array.from(value).length <= MAX_TEXT_LENGTH;
  return fits && value.isWellFormed();
}

export const text: Rule = {
  expects: `well-formed text of at most ${MAX_TEXT_LENGTH} characters`,
  accepts: isText,
  schema: { type: 'string', maxLength: MAX_TEXT_LENGTH },
};

/** A name that can stand in a URL's path, where clients would resolve "." and "..". */
export const identifier: Rule = {
  expects: `well-formed text of 1 to ${MAX_TEXT_LENGTH} characters, with no control character, and not "." or ".."`,
  accepts: (value) =>
    isText(value) && value !== '' && value !== '.' && value !== '..' && !CONTROL.test(value),
  schema: { type: 'string', minLength: 1, maxLength: MAX_TEXT_LENGTH },
};

/** A lone item counts as a list of one, which is how a query string gives it. */
const listOf = (item: Rule, maxItems: number): Rule => ({
  expects: `a list of 1 to ${maxItems} items`,
  coerce(value, path) {
    const items: unknown = typeof value === 'string' ? [value] : value;
    if (!Array.isArray(items) || items.length > maxItems) return items;
    return Array.from(items, (each, index) => checked(item, `${path}[${index}]`, each));
  },
  accepts: (value) => Array.isArray(value) && value.length > 0 && value.length <= maxItems,
  schema: { type: 'array', items: item.schema as object, minItems: 1, maxItems },
});

/** Checks a value that stands alone, such as a part of the path. */
export function checked(rule: Rule, name: string, value: unknown): unknown {
  const clean = rule.coerce ? rule.coerce(value, name) : value;
  if (!rule.accepts(clean)) throw invalid(name, `must be ${rule.expects}`);
  return clean;
}

/** Makes a class-validator constraint of a rule that it has none for. */
export const constraintOf = (name: string, rule: Rule) => (options?: validator.ValidationOptions) =>
  validator.ValidateBy(
    { name, validator: { validate: (value) => rule.accepts(value) } },
    { message: `$property must be ${rule.expects}`, context: rule, ...options },
  );

export const IsInt64 = constraintOf('isInt64', int64);
export const IsText = constraintOf('isText', text);
export const IsIdentifier = constraintOf('isIdentifier', identifier);

export const IsIntBetween = (min: number, max: number) =>
  applyDecorators(validator.IsInt(), validator.Min(min), validator.Max(max));
export const IsList = (maxItems: number) =>
  applyDecorators(validator.IsArray(), validator.ArrayNotEmpty(), validator.ArrayMaxSize(maxItems));

export type Constraint = ReturnType<
  validator.MetadataStorage['getTargetValidationMetadatas']
>[number];

/** The rule that a field's constraints amount to. A message of the field's own is kept. */
export function ruleOf(all: Constraint[]): Rule {
  const named = (name: string) => all.find((each) => each.name === name);
  const argumentOf = (name: string) => named(name)?.constraints[0] as never;
  const own = all.find(({ context }) => context)?.context as Rule | undefined;
  const pattern = named('matches') && (argumentOf('matches') as RegExp).source;
  const rule =
    own ??
    (named('isInt') && integer(argumentOf('min'), argumentOf('max'))) ??
    (named('isIn') && oneOf(argumentOf('isIn'))) ??
    (named('isBoolean') && flag) ??
    ({
      expects: 'text',
      accepts: validator.isString,
      schema: { type: 'string', pattern },
    } satisfies Rule);
  const message = all.find((each) => each.message && !each.context)?.message;
  const item = message
    ? { ...rule, expects: String(message).replace('$property must be ', '') }
    : rule;
  return named('isArray') ? listOf(item, argumentOf('arrayMaxSize')) : item;
}
