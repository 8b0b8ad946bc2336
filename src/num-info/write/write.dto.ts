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

const KEY = ['Unique, and compared byte for byte.', 'post:7:likes'] as const;
const NAME = ['A label for people.', 'Likes'] as const;
const NUM = 'A signed 64-bit integer, as a number or a decimal string.';
const IF_NUM = 'Refuse unless the counter holds this value.';
const IF_ABSENT = 'Refuse unless the counter does not exist.';
const OP = 'What to do.';

export class CreateDto {
  @Field(...KEY) @IsIdentifier() info_key!: string;
  @Field(...NAME) @IsText() name = '';
  @Field(NUM) @IsInt64() info_num = 0n;
}

export class UpdateDto {
  @Field(...KEY) @IsOptional() @IsIdentifier() info_key?: string;
  @Field(...NAME) @IsOptional() @IsText() name?: string;
  @Field(NUM) @IsOptional() @IsInt64() info_num?: bigint;
}

export class SetDto {
  @Field(NUM) @IsInt64() info_num!: bigint;
  @Field(...NAME) @IsOptional() @IsText() name?: string;

  @Field('Leave an existing counter as it is unless the new value is greater, or less.')
  @IsOptional()
  @IsIn(['greater', 'less'])
  only_if?: 'greater' | 'less';
}

export class IncrementDto {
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

export class SetOperation extends SetDto {
  @Field(OP) @IsIn(['set']) op!: 'set';
  @Field(...KEY) @IsIdentifier() info_key!: string;
  @Field(IF_NUM) @IsOptional() @IsInt64() if_num?: bigint;
  @Field(IF_ABSENT) @IsOptional() @IsBoolean() if_absent?: boolean;
}

export class DeleteOperation {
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

export class TransactionDto {
  @Field('Applied in order, all or none.')
  @IsList(MAX_OPERATIONS)
  @IsOperation(OPERATIONS, { each: true })
  operations!: (IncrementOperation | SetOperation | DeleteOperation)[];
}

export class DeleteByPrefixDto {
  @Field('Taken literally.', 'post:7:')
  @IsText()
  @IsNotEmpty({ message: `$property must be ${text.expects}, and not empty` })
  prefix!: string;

  @Field('The most to delete in this call.')
  @IsIntBetween(1, MAX_OPERATIONS)
  limit = MAX_OPERATIONS;
}
