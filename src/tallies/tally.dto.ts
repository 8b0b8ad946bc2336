import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import {
  Field,
  flag,
  identifier,
  int64,
  integer,
  listOf,
  oneOf,
  operationOf,
} from '../common/index.js';

const MAX_ITEMS = 1000;
const TTL = integer(1, 366 * 86_400_000);

const NAME = { description: 'Compared byte for byte.', example: 'online' };
const OP = { description: 'What to do.' };

export class SetTallyDto {
  @Field(int64, { description: 'A signed 64-bit integer, as a number or a decimal string.' })
  value!: bigint;

  @Field(TTL, { description: 'How long the tally lives from now.' }) ttl_ms!: number;
  @Field(flag, { description: 'Refuse if the tally exists.' }) if_absent = false;
}

export class AddTallyDto {
  @Field(listOf(int64, MAX_ITEMS), { description: 'Their sum is added. They may be negative.' })
  amounts!: bigint[];

  @Field(TTL, { description: 'How long the tally lives, if this call creates it.' })
  ttl_ms!: number;

  @Field(flag, { description: 'Restart the expiry of an existing tally too.' }) renew = false;
}

class GetTallyOperation {
  @Field(oneOf(['get']), OP) op!: 'get';
  @Field(identifier, NAME) name!: string;
}

class SetTallyOperation extends SetTallyDto {
  @Field(oneOf(['set']), OP) op!: 'set';
  @Field(identifier, NAME) name!: string;
}

export class AddTallyOperation extends AddTallyDto {
  @Field(oneOf(['add']), OP) op!: 'add';
  @Field(identifier, NAME) name!: string;
}

class DeleteTallyOperation {
  @Field(oneOf(['delete']), OP) op!: 'delete';
  @Field(identifier, NAME) name!: string;
}

export const OPERATIONS = {
  get: GetTallyOperation,
  set: SetTallyOperation,
  add: AddTallyOperation,
  delete: DeleteTallyOperation,
};

export type TallyOperation = InstanceType<(typeof OPERATIONS)[keyof typeof OPERATIONS]>;

export class TallyBatchDto {
  @Field(listOf(operationOf(OPERATIONS), MAX_ITEMS), {
    description: 'Run in order, with nothing between them.',
  })
  operations!: TallyOperation[];
}

const VALUE = { type: 'integer', format: 'int64', example: 6 } as const;
const TTL_LEFT = { type: 'integer', description: 'Until it expires.', example: 60_000 } as const;

export class Tally {
  @ApiProperty(VALUE) value!: bigint;
  @ApiProperty(TTL_LEFT) ttl_ms!: number;
}

class TallyError {
  @ApiProperty({ example: 'overflow' }) code!: string;
  @ApiProperty() detail!: string;
  @ApiPropertyOptional({ ...VALUE, nullable: true }) current?: bigint | null;
}

export class TallyResult {
  @ApiPropertyOptional({
    ...VALUE,
    nullable: true,
    description: 'After the operation, or for a delete before it. Null if there is no such tally.',
  })
  value?: bigint | null;

  @ApiPropertyOptional(TTL_LEFT) ttl_ms?: number;
  @ApiPropertyOptional({ description: 'In place of `value`.' }) error?: TallyError;
}

export class TallyResults {
  @ApiProperty({ type: [TallyResult] }) results!: TallyResult[];
}
