import { ApiExtraModels, ApiProperty, ApiPropertyOptional, getSchemaPath } from '@nestjs/swagger';
import { IsIn, IsOptional, MaxLength } from 'class-validator';
import { Field, IsIdentifier, IsIntBetween, IsList, IsText } from '../../common/index.js';
import { NumInfo, type Counter } from '../num-info.entity.js';

const VALUE_SORTS = ['info_num', '-info_num'] as const;
const SORTS = ['id', '-id', 'info_key', '-info_key', ...VALUE_SORTS] as const;
const TIES = ['id', 'shared'] as const;
export type ValueSort = (typeof VALUE_SORTS)[number];
export type Sort = (typeof SORTS)[number];

export const isValueSort = (sort: Sort): sort is ValueSort => sort.endsWith('info_num');

const MAX_CURSOR_LENGTH = 2100;
const MAX_OFFSET = 2 ** 31 - 1;
const ABOUT_TIES =
  'Gives each item its `rank`. Equal values rank by `id` (1, 2, 3, 4), or are `shared` (1, 2, 2, 4).';

export class PrefixDto {
  @Field('Only keys that start with this, taken literally.') @IsText() prefix = '';
}

export class ListDto extends PrefixDto {
  @Field('`-info_num` is the leaderboard. Ties go by id.') @IsIn(SORTS) sort: Sort = 'id';

  @Field('The size of a page.') @IsIntBetween(1, 1000) limit = 100;

  @Field('The `next_cursor` of the page before.')
  @IsOptional()
  @MaxLength(MAX_CURSOR_LENGTH, { message: '$property must be the next_cursor of an earlier page' })
  cursor?: string;

  @Field('How many to skip, in place of `cursor`. It needs a sort by `info_num`.')
  @IsOptional()
  @IsIntBetween(0, MAX_OFFSET)
  offset?: number;

  @Field(`${ABOUT_TIES} It needs a sort by \`info_num\`.`)
  @IsOptional()
  @IsIn(TIES)
  ties?: (typeof TIES)[number];
}

export class RankDto extends PrefixDto {
  @Field('How many neighbours to give on each side.') @IsIntBetween(0, 100) around = 0;

  @Field('`info_num` ranks the lowest first.') @IsIn(VALUE_SORTS) sort: ValueSort = '-info_num';

  @Field(ABOUT_TIES) @IsOptional() @IsIn(TIES) ties?: (typeof TIES)[number];
}

export class LookupDto {
  @Field('The keys.', ['post:7:likes']) @IsList(1000) @IsIdentifier({ each: true }) key!: string[];
}

export class WatchDto {
  @Field('The keys.', ['post:7:likes']) @IsList(100) @IsIdentifier({ each: true }) key!: string[];
}

export class RankedCounter extends NumInfo {
  @ApiPropertyOptional({ type: 'integer', description: 'Only where `ties` was given.', example: 3 })
  readonly rank?: number;
}

export class CounterPage {
  @ApiProperty({ type: [RankedCounter] }) readonly items!: readonly Readonly<RankedCounter>[];
  @ApiProperty({ type: String, nullable: true, description: 'Null on the last page.' })
  readonly next_cursor!: string | null;
}

export class CounterRank {
  @ApiProperty({ type: 'integer', description: 'The best is 1.', example: 3 })
  readonly rank!: number;

  @ApiProperty({ type: 'integer', description: 'How many are ranked.', example: 120 })
  readonly total!: number;

  @ApiProperty({
    type: [RankedCounter],
    description: 'The counter among its neighbours, best first.',
  })
  readonly items!: readonly Readonly<RankedCounter>[];
}

export class CounterSum {
  @ApiProperty({ type: 'integer', description: 'Exact, past 64 bits too.', example: 42 })
  readonly sum!: bigint;

  @ApiProperty({ type: 'integer', example: 1 }) readonly count!: number;
}

export class CounterItems {
  @ApiProperty({
    type: 'array',
    items: { type: 'object', nullable: true, allOf: [{ $ref: getSchemaPath(NumInfo) }] },
    description: 'In the order asked; null where there is no counter.',
  })
  readonly items!: readonly (Counter | null)[];
}

export class CountersDeleted {
  @ApiProperty({ type: 'integer', example: 1 }) readonly deleted!: number;
  @ApiProperty({ description: 'Whether to call again.', example: false }) readonly more!: boolean;
}

export class BatchError {
  @ApiProperty({ type: 'integer', example: 409 }) readonly status!: number;
  @ApiProperty({ example: 'out_of_bounds' }) readonly code!: string;
  @ApiProperty({ description: 'The cause, for people.' }) readonly detail!: string;
  @ApiPropertyOptional({ description: 'The input that is wrong.' }) readonly field?: string;
  @ApiPropertyOptional() readonly info_key?: string;

  @ApiPropertyOptional({ type: 'integer', format: 'int64', nullable: true })
  readonly current?: bigint | null;
}

export class BatchRefusal {
  @ApiProperty() readonly error!: BatchError;

  @ApiPropertyOptional({
    type: 'integer',
    description: 'How many of its `times` came before that.',
  })
  readonly applied?: number;

  @ApiPropertyOptional({ type: NumInfo, description: 'As the last of those left it.' })
  readonly counter?: Counter;
}

@ApiExtraModels(BatchRefusal)
export class BatchResults {
  @ApiProperty({
    type: 'array',
    items: {
      type: 'object',
      nullable: true,
      oneOf: [NumInfo, BatchRefusal].map((each) => ({ $ref: getSchemaPath(each) })),
    },
    description: 'For each operation: its counter, null for a delete, or why it was refused.',
  })
  readonly results!: readonly (Counter | BatchRefusal | null)[];
}
