import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { IsBoolean, IsIn } from 'class-validator';
import {
  Field,
  IsIdentifier,
  IsInt64,
  IsIntBetween,
  IsList,
  IsOperation,
} from '../common/index.js';

const MAX_ITEMS = 1000;
const MAX_TTL_MS = 366 * 86_400_000;

const NAME = ['Compared byte for byte.', 'online'] as const;
const OP = 'What to do.';

export class SetTallyDto {
  @Field('A signed 64-bit integer, as a number or a decimal string.') @IsInt64() value!: bigint;

  @Field('How long the tally lives from now.') @IsIntBetween(1, MAX_TTL_MS) ttl_ms!: number;
  @Field('Refuse if the tally exists.') @IsBoolean() if_absent = false;
}

export class AddTallyDto {
  @Field('Their sum is added. They may be negative.')
  @IsList(MAX_ITEMS)
  @IsInt64({ each: true })
  amounts!: bigint[];

  @Field('How long the tally lives, if this call creates it.')
  @IsIntBetween(1, MAX_TTL_MS)
  ttl_ms!: number;

  @Field('Restart the expiry of an existing tally too.') @IsBoolean() renew = false;
}

class GetTallyOperation {
  @Field(OP) @IsIn(['get']) op!: 'get';
  @Field(...NAME) @IsIdentifier() name!: string;
}

class SetTallyOperation extends SetTallyDto {
  @Field(OP) @IsIn(['set']) op!: 'set';
  @Field(...NAME) @IsIdentifier() name!: string;
}

export class AddTallyOperation extends AddTallyDto {
  @Field(OP) @IsIn(['add']) op!: 'add';
  @Field(...NAME) @IsIdentifier() name!: string;
}

class DeleteTallyOperation {
  @Field(OP) @IsIn(['delete']) op!: 'delete';
  @Field(...NAME) @IsIdentifier() name!: string;
}

export const OPERATIONS = {
  get: GetTallyOperation,
  set: SetTallyOperation,
  add: AddTallyOperation,
  delete: DeleteTallyOperation,
};

export type TallyOperation = InstanceType<(typeof OPERATIONS)[keyof typeof OPERATIONS]>;

export class TallyBatchDto {
  @Field('Run in order, with nothing between them.')
  @IsList(MAX_ITEMS)
  @IsOperation(OPERATIONS, { each: true })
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

export interface Outcome {
  verdict: 'done' | 'created' | 'exists' | 'overflow' | 'not_stored';
  /** As the operation left it, or as a delete found it. */
  tally?: Tally;
}

export abstract class TallyStore {
  /** Runs the operations with nothing between them. One that fails leaves the others applied. */
  abstract run(operations: TallyOperation[]): Promise<Outcome[]>;
}

export const sumOf = (amounts: bigint[]) => amounts.reduce((sum, amount) => sum + amount, 0n);
