import { ApiProperty, getSchemaPath } from '@nestjs/swagger';
import { IsIn, IsOptional, MaxLength } from 'class-validator';
import { Field, IsIdentifier, IsIntBetween, IsList, IsText } from '../../common/index.js';
import { NumInfo, type Counter } from '../num-info.entity.js';

const SORTS = ['id', '-id', 'info_key', '-info_key', 'info_num', '-info_num'] as const;
export type Sort = (typeof SORTS)[number];

const MAX_CURSOR_LENGTH = 2100;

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
}

export class RankDto extends PrefixDto {
  @Field('How many neighbours to give on each side.') @IsIntBetween(0, 100) around = 0;
}

export class LookupDto {
  @Field('The keys.', ['post:7:likes']) @IsList(1000) @IsIdentifier({ each: true }) key!: string[];
}

export class WatchDto {
  @Field('The keys.', ['post:7:likes']) @IsList(100) @IsIdentifier({ each: true }) key!: string[];
}

export class CounterPage {
  @ApiProperty({ type: [NumInfo] }) readonly items!: readonly Counter[];
  @ApiProperty({ type: String, nullable: true, description: 'Null on the last page.' })
  readonly next_cursor!: string | null;
}

export class CounterRank {
  @ApiProperty({ type: 'integer', description: 'The highest is 1.', example: 3 })
  readonly rank!: number;

  @ApiProperty({ type: 'integer', description: 'How many are ranked.', example: 120 })
  readonly total!: number;

  @ApiProperty({ type: [NumInfo], description: 'The counter among its neighbours, best first.' })
  readonly items!: readonly Counter[];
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
