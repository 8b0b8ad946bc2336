import { getSchemaPath } from '@nestjs/swagger';
import { oneOf } from './rules.js';
import { checked, fieldsOf, validated, type Rule } from './validation.js';

/** An object whose `op` says which DTO it is. Swagger needs those DTOs as extra models. */
export function operationOf(dtos: Record<string, new () => object>): Rule {
  const op = oneOf(Object.keys(dtos));
  return {
    expects: 'an operation',
    coerce(value, path) {
      const Dto = dtos[checked(op, `${path}.op`, fieldsOf(value, path).op) as string];
      return Dto && validated(Dto, value, path);
    },
    accepts: Boolean,
    schema: { oneOf: Object.values(dtos).map((Dto) => ({ $ref: getSchemaPath(Dto) })) },
  };
}
