import { ApiProperty, type ApiPropertyOptions } from '@nestjs/swagger';
import { ValidateBy, validateSync } from 'class-validator';
import { invalid } from './problem.js';

/** One kind of field: how it is read, checked, explained in errors and shown in Swagger. */
export interface Rule {
  /** Completes the sentence "<field> must be ...". */
  expects: string;
  accepts(value: unknown): boolean;
  /** Turns other spellings of a good value into the one that `accepts` knows. */
  coerce?(value: unknown, path: string): unknown;
  schema: ApiPropertyOptions;
}

export interface FieldOptions {
  description: string;
  example?: unknown;
  /** A field with an initial value in its class is optional too, and has that default. */
  optional?: boolean;
}

/** What a caller may pass for a DTO: a 64-bit field also takes a number or a decimal string. */
export type Input<Dto> = { [Field in keyof Dto]?: Loose<Dto[Field]> };
type Loose<Value> = Value extends bigint
  ? bigint | number | string
  : Value extends (infer Item)[]
    ? readonly Loose<Item>[]
    : Value extends object
      ? Input<Value>
      : Value;

type DtoClass<Dto = object> = new () => Dto;
type Rules = Map<string, Rule & { required: boolean }>;

const RULES = Symbol('rules');
const rulesOf = (dto: object) => Reflect.getMetadata(RULES, dto) as Rules | undefined;

export function Field(rule: Rule, { description, example, optional }: FieldOptions) {
  return (prototype: object, name: string): void => {
    const Dto = prototype.constructor as DtoClass<Record<string, unknown>>;
    const initial = new Dto()[name];
    const required = !optional && initial === undefined;
    const validate = (value: unknown) => (value === undefined ? !required : rule.accepts(value));

    Reflect.defineMetadata(RULES, new Map(rulesOf(Dto)).set(name, { ...rule, required }), Dto);
    ValidateBy({ name: 'field', validator: { validate } })(prototype, name);
    ApiProperty({
      ...rule.schema,
      description,
      example,
      required,
      default: typeof initial === 'bigint' ? Number(initial) : initial,
    } as ApiPropertyOptions)(prototype, name);
  };
}

/** Makes a checked DTO from what a caller sent, or throws a problem that names the field. */
export function validated<Dto extends object>(Dto: DtoClass<Dto>, input: unknown, at = ''): Dto {
  const rules = rulesOf(Dto) ?? (new Map() as Rules);
  const path = (name: string) => (at ? `${at}.${name}` : name);
  const given = fieldsOf(input, at);
  for (const name in given) {
    if (rules.has(name)) continue;
    const known = [...rules.keys()].join(', ') || 'none';
    throw invalid(path(name.slice(0, 100)), `is not known here (known: ${known})`);
  }

  // Filled in the order of the class, so equal requests serialise equally.
  const dto = new Dto();
  for (const [name, rule] of rules) {
    const value = given[name];
    if (value === undefined) continue;
    Reflect.set(dto, name, rule.coerce ? rule.coerce(value, path(name)) : value);
  }
  const [error] = validateSync(dto, { forbidUnknownValues: false });
  if (!error) return dto;
  const { expects = 'valid', required = true } = rules.get(error.property) ?? {};
  throw invalid(path(error.property), complaintAbout(error.value, expects, required));
}

function complaintAbout(value: unknown, expects: string, required: boolean): string {
  if (value === undefined) return `is required and must be ${expects}`;
  if (value !== null) return `must be ${expects}`;
  return `must not be null: ${required ? '' : 'leave it out, or '}give ${expects}`;
}

export function fieldsOf(input: unknown, at: string): Record<string, unknown> {
  if (input === undefined) return {};
  if (typeof input !== 'object' || input === null || Array.isArray(input)) {
    throw invalid(at || 'body', 'must be a JSON object');
  }
  return input as Record<string, unknown>;
}

/** Checks a value that stands alone, such as a part of the path. */
export function checked(rule: Rule, name: string, value: unknown): unknown {
  const clean = rule.coerce ? rule.coerce(value, name) : value;
  if (!rule.accepts(clean)) throw invalid(name, `must be ${rule.expects}`);
  return clean;
}
