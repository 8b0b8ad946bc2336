import { ApiProperty, getSchemaPath, type ApiPropertyOptions } from '@nestjs/swagger';
import { getMetadataStorage, validateSync, type ValidationOptions } from 'class-validator';
import { invalid, Problem } from '#cache';
import { checked, constraintOf, oneOf, ruleOf, type Rule } from './rules.js';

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
    Reflect.defineMetadata(RULES, new Map(rulesOf(Dto)).set(name, { ...rule, required }), Dto);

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

  const dto = new Dto();
  for (const [name, rule] of rules) {
    const value = given[name];
    if (value === undefined) continue;
    // @IsOptional would let it through.
    if (value === null)
      throw invalid(path(name), complaintAbout(value, rule.expects, rule.required));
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
