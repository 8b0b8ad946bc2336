import { IsBoolean, IsIn, IsNotEmpty, IsOptional } from 'class-validator';
import {
  Field,
  IsIdentifier,
  IsInt64,
  IsIntBetween,
  IsList,
  IsOperation,
  IsText,
  text,
} from '../../common/index.js';

const MAX_OPERATIONS = 1000;
/** With each counted by its `times`: as many as one commit takes. */
export const MAX_BATCH_WRITES = 2000;
/** A hundred years. */
export const MAX_TTL_MS = 36_525 * 86_400_000;

const KEY = ['Unique, and compared byte for byte.', 'post:7:likes'] as const;
const NAME = ['A label for people.', 'Likes'] as const;
const NUM = 'A signed 64-bit integer, as a number or a decimal string.';
const IF_NUM = 'Refuse unless the counter holds this value.';
const IF_ABSENT = 'Refuse unless the counter does not exist.';
const OP = 'What to do.';

const PERSIST = 'Remove the expiry. A hold ends, and keeps its units.';

export class ReasonDto {
  @Field('Why, for the history.') @IsOptional() @IsText() reason?: string;
}

export class ExpiryDto extends ReasonDto {
  @Field('Expire after this long. An increment uses it only when it creates.')
  @IsOptional()
  @IsIntBetween(1, MAX_TTL_MS)
  ttl_ms?: number;

  @Field('Make this a hold: as it expires, its value is added to the counter with this key.')
  @IsOptional()
  @IsIdentifier()
  returns_to?: string;
}

export class CreateDto extends ExpiryDto {
  @Field(...KEY) @IsIdentifier() info_key!: string;
  @Field(...NAME) @IsText() name = '';
  @Field(NUM) @IsInt64() info_num = 0n;
}

export class UpdateDto extends ExpiryDto {
  @Field(...KEY) @IsOptional() @IsIdentifier() info_key?: string;
  @Field(...NAME) @IsOptional() @IsText() name?: string;
  @Field(NUM) @IsOptional() @IsInt64() info_num?: bigint;
  @Field(PERSIST) @IsOptional() @IsBoolean() persist?: boolean;
}

export class SetDto extends ExpiryDto {
  @Field(NUM) @IsInt64() info_num!: bigint;
  @Field(...NAME) @IsOptional() @IsText() name?: string;

  @Field('Leave an existing counter as it is unless the new value is greater, or less.')
  @IsOptional()
  @IsIn(['greater', 'less'])
  only_if?: 'greater' | 'less';

  @Field(PERSIST) @IsOptional() @IsBoolean() persist?: boolean;
}

export class IncrementDto extends ExpiryDto {
  @Field('The amount to add. It may be negative.') @IsInt64() by = 1n;
  @Field('Refuse a fall to below this.') @IsOptional() @IsInt64() min?: bigint;
  @Field('Refuse a rise to above this.') @IsOptional() @IsInt64() max?: bigint;
  @Field('Start a missing counter at 0.') @IsBoolean() create = false;
}

export class IncrementOperation extends IncrementDto {
  @Field(OP) @IsIn(['increment']) op!: 'increment';
  @Field(...KEY) @IsIdentifier() info_key!: string;
  @Field(IF_NUM) @IsOptional() @IsInt64() if_num?: bigint;
  @Field(IF_ABSENT) @IsOptional() @IsBoolean() if_absent?: boolean;
}

export class BatchIncrement extends IncrementOperation {
  @Field('Apply it this many times in a row, or until it is refused.')
  @IsOptional()
  @IsIntBetween(1, MAX_BATCH_WRITES)
  times?: number;
}

export class SetOperation extends SetDto {
  @Field(OP) @IsIn(['set']) op!: 'set';
  @Field(...KEY) @IsIdentifier() info_key!: string;
  @Field(IF_NUM) @IsOptional() @IsInt64() if_num?: bigint;
  @Field(IF_ABSENT) @IsOptional() @IsBoolean() if_absent?: boolean;
}

export class DeleteOperation extends ReasonDto {
  @Field(OP) @IsIn(['delete']) op!: 'delete';
  @Field(...KEY) @IsIdentifier() info_key!: string;
  @Field(IF_NUM) @IsOptional() @IsInt64() if_num?: bigint;
  @Field(IF_ABSENT) @IsOptional() @IsBoolean() if_absent?: boolean;
}

export const OPERATIONS = {
  increment: IncrementOperation,
  set: SetOperation,
  delete: DeleteOperation,
};

export const BATCH_OPERATIONS = { ...OPERATIONS, increment: BatchIncrement };

export class TransactionDto extends ReasonDto {
  @Field('Applied in order, all or none.')
  @IsList(MAX_OPERATIONS)
  @IsOperation(OPERATIONS, { each: true })
  operations!: (IncrementOperation | SetOperation | DeleteOperation)[];
}

export class BatchDto extends ReasonDto {
  @Field('Applied in order, each on its own.')
  @IsList(MAX_OPERATIONS)
  @IsOperation(BATCH_OPERATIONS, { each: true, keepsProblems: true })
  operations!: (BatchIncrement | SetOperation | DeleteOperation)[];
}

export class DeleteByPrefixDto extends ReasonDto {
  @Field('Taken literally.', 'post:7:')
  @IsText()
  @IsNotEmpty({ message: `$property must be ${text.expects}, and not empty` })
  prefix!: string;

  @Field('The most to delete in this call.')
  @IsIntBetween(1, MAX_OPERATIONS)
  limit = MAX_OPERATIONS;
}
