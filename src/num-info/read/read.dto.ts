import { Field, identifier, integer, listOf, oneOf, text } from '../../common/index.js';

const SORTS = ['id', '-id', 'info_key', '-info_key', 'info_num', '-info_num'] as const;
export type Sort = (typeof SORTS)[number];

const MAX_CURSOR_LENGTH = 2100;

const cursor = {
  expects: 'the next_cursor of an earlier page',
  accepts: (value: unknown) => typeof value === 'string' && value.length <= MAX_CURSOR_LENGTH,
  schema: { type: 'string' },
} as const;

export class PrefixDto {
  @Field(text, { description: 'Only keys that start with this, taken literally.' })
  prefix = '';
}

export class ListDto extends PrefixDto {
  @Field(oneOf(SORTS), { description: '`-info_num` is the leaderboard. Ties go by id.' })
  sort: Sort = 'id';

  @Field(integer(1, 1000), { description: 'The size of a page.' })
  limit = 100;

  @Field(cursor, { description: 'The `next_cursor` of the page before.', optional: true })
  cursor?: string;
}

export class RankDto extends PrefixDto {
  @Field(integer(0, 100), { description: 'How many neighbours to give on each side.' })
  around = 0;
}

export class LookupDto {
  @Field(listOf(identifier, 1000), { description: 'The keys.', example: ['post:7:likes'] })
  key!: string[];
}

export class WatchDto {
  @Field(listOf(identifier, 100), { description: 'The keys.', example: ['post:7:likes'] })
  key!: string[];
}
