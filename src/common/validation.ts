import { ApiProperty, getSchemaPath, type ApiPropertyOptions } from '@nestjs/swagger';
import {
  getMetadataStorage,
  type ValidationArguments,
  type ValidationOptions,
} from 'class-validator';
import { invalid, Problem } from '#cache';
import { checked, constraintOf, oneOf, ruleOf, type Constraint, type Rule } from './rules.js';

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
type Check = (value: unknown) => boolean;
type FieldRule = Rule & { required: boolean; check: Check };
type Rules = Map<string, FieldRule>;

const RULES = new WeakMap<object, Rules>();
const rulesOf = (Dto: object | null): Rules =>
  Dto
    ? (RULES.get(Dto) ?? rulesOf(Object.getPrototypeOf(Dto) as object | null))
    : (new Map() as Rules);

/**
 * Describes a field for Swagger, and gives it the coercion and the wording of errors that go with
 * its class-validator constraints. Write it first. A field with an initial value has that default.
 */
export function Field(description: string, example?: unknown) {
  return (prototype: object, name: string): void => {
    const Dto = prototype.constructor as DtoClass<Record<string, unknown>>;
    const initial = new Dto()[name];
    const constraints = getMetadataStorage()
      .getTargetValidationMetadatas(Dto, '', false, false)
      .filter(({ propertyName }) => propertyName === name);
    const rule = ruleOf(constraints);
    const required =
      initial === undefined && !constraints.some((each) => each.name === 'isOptional');
    const check = checkOf(constraints);
    RULES.set(Dto, new Map(rulesOf(Dto)).set(name, { ...rule, required, check }));

    ApiProperty({
      ...rule.schema,
      description,
      example,
      required,
      default: typeof initial === 'bigint' ? Number(initial) : initial,
    } as ApiPropertyOptions)(prototype, name);
  };
}

/** class-validator's own validators. Its executor would look them up for each object, at ten times their cost. */
function checkOf(all: Constraint[]): Check {
  const checks = all.flatMap(({ constraintCls, constraints, each }) =>
    getMetadataStorage()
      .getTargetValidatorConstraints(constraintCls)
      .map(({ instance }): Check => {
        const args = { constraints } as ValidationArguments;
        const check = (value: unknown) => instance.validate(value, args) as boolean;
        return (value) => (each && Array.isArray(value) ? value.every(check) : check(value));
      }),
  );
  return (value) => checks.every((check) => check(value));
}

/** Makes a checked DTO from what a caller sent, or throws a problem that names the field. */
export function validated<Dto extends object>(Dto: DtoClass<Dto>, input: unknown, at = ''): Dto {
  const rules = rulesOf(Dto);
  const given = fieldsOf(input, at);
  const dto = new Dto() as Record<string, unknown>;
  for (const name in given) {
    const [rule, sent] = [rules.get(name), given[name]];
    if (!rule) {
      const known = [...rules.keys()].join(', ') || 'none';
      throw invalid(pathOf(at, name.slice(0, 100)), `is not known here (known: ${known})`);
    }
    if (sent === undefined) continue;
    const value = sent !== null && rule.coerce ? rule.coerce(sent, pathOf(at, name)) : sent;
    if (value === null || !rule.check(value)) throw refusal(pathOf(at, name), value, rule);
    dto[name] = value;
  }
  rules.forEach((rule, name) => {
    if (rule.required && dto[name] === undefined) throw refusal(pathOf(at, name), undefined, rule);
  });
  return dto as Dto;
}

const pathOf = (at: string, name: string) => (at ? `${at}.${name}` : name);

const refusal = (path: string, value: unknown, { expects, required }: FieldRule) =>
  invalid(path, complaintAbout(value, expects, required));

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

/**
 * An object whose `op` says which DTO it is. Swagger needs those DTOs as extra models. With
 * `keepsProblems`, a wrong one is not refused, but replaced by its `Problem`.
 */
export function IsOperation(
  dtos: Record<string, DtoClass>,
  { keepsProblems = false, ...options }: ValidationOptions & { keepsProblems?: boolean },
) {
  const op = oneOf(Object.keys(dtos));
  const kinds = [...Object.values(dtos), ...(keepsProblems ? [Problem] : [])];
  return constraintOf('isOperation', {
    expects: 'an operation',
    coerce(value, path) {
      const read = () => {
        const Dto = dtos[checked(op, `${path}.op`, fieldsOf(value, path).op) as string];
        return Dto && validated(Dto, value, path);
      };
      return keepsProblems ? orProblem(read) : read();
    },
    accepts: (value) => kinds.some((Kind) => value instanceof Kind),
    schema: { oneOf: Object.values(dtos).map((Dto) => ({ $ref: getSchemaPath(Dto) })) },
  })(options);
}

export function orProblem<Value>(make: () => Value): Value | Problem {
  try {
    return make();
  } catch (error) {
    if (error instanceof Problem) return error;
    throw error;
  }
}
