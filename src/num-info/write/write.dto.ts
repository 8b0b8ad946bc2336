import {
  Field,
  flag,
  identifier,
  int64,
  integer,
  listOf,
  oneOf,
  operationOf,
  text,
} from '../../common/index.js';

const MAX_OPERATIONS = 1000;

const KEY = { description: 'Unique, and compared byte for byte.', example: 'post:7:likes' };
const NAME = { description: 'A label for people.', example: 'Likes', optional: true };
const NUM = { description: 'A signed 64-bit integer, as a number or a decimal string.' };
const IF_NUM = { description: 'Refuse unless the counter holds this value.', optional: true };
const IF_ABSENT = { description: 'Refuse unless the counter does not exist.', optional: true };
const OP = { description: 'What to do.' };

export class CreateDto {
  @Field(identifier, KEY) info_key!: string;
  @Field(text, NAME) name = '';
  @Field(int64, NUM) info_num = 0n;
}

export class UpdateDto {
  @Field(identifier, { ...KEY, optional: true }) info_key?: string;
  @Field(text, NAME) name?: string;
  @Field(int64, { ...NUM, optional: true }) info_num?: bigint;
}

export class SetDto {
  @Field(int64, NUM) info_num!: bigint;
  @Field(text, NAME) name?: string;

  @Field(oneOf(['greater', 'less']), {
    description: 'Leave an existing counter as it is unless the new value is greater, or less.',
    optional: true,
  })
  only_if?: 'greater' | 'less';
}

export class IncrementDto {
  @Field(int64, { description: 'The amount to add. It may be negative.' }) by = 1n;
  @Field(int64, { description: 'Refuse a fall to below this.', optional: true }) min?: bigint;
  @Field(int64, { description: 'Refuse a rise to above this.', optional: true }) max?: bigint;
  @Field(flag, { description: 'Start a missing counter at 0.' }) create = false;
}

export class IncrementOperation extends IncrementDto {
  @Field(oneOf(['increment']), OP) op!: 'increment';
  @Field(identifier, KEY) info_key!: string;
  @Field(int64, IF_NUM) if_num?: bigint;
  @Field(flag, IF_ABSENT) if_absent?: boolean;
}

export class SetOperation extends SetDto {
  @Field(oneOf(['set']), OP) op!: 'set';
  @Field(identifier, KEY) info_key!: string;
  @Field(int64, IF_NUM) if_num?: bigint;
  @Field(flag, IF_ABSENT) if_absent?: boolean;
}

export class DeleteOperation {
  @Field(oneOf(['delete']), OP) op!: 'delete';
  @Field(identifier, KEY) info_key!: string;
  @Field(int64, IF_NUM) if_num?: bigint;
  @Field(flag, IF_ABSENT) if_absent?: boolean;
}

export const OPERATIONS = {
  increment: IncrementOperation,
  set: SetOperation,
  delete: DeleteOperation,
};

export class TransactionDto {
  @Field(listOf(operationOf(OPERATIONS), MAX_OPERATIONS), {
    description: 'Applied in order, all or none.',
  })
  operations!: (IncrementOperation | SetOperation | DeleteOperation)[];
}

export class DeleteByPrefixDto {
  @Field(
    {
      ...text,
      expects: `${text.expects}, and not empty`,
      accepts: (value) => value !== '' && text.accepts(value),
    },
    { description: 'Taken literally.', example: 'post:7:' },
  )
  prefix!: string;

  @Field(integer(1, MAX_OPERATIONS), { description: 'The most to delete in this call.' })
  limit = MAX_OPERATIONS;
}
