import { ApiProperty } from '@nestjs/swagger';
import { IsIn, IsOptional, MaxLength } from 'class-validator';
import { Field, IsIdentifier, IsIntBetween, IsText } from '../../common/index.js';

const OPS = [
  ...(['create', 'set', 'increment', 'update', 'delete'] as const),
  ...(['rename', 'expire', 'return', 'import'] as const),
];
export type HistoryOp = (typeof OPS)[number];

const STEPS = ['minute', 'hour', 'day', 'month'] as const;
export type SeriesStep = (typeof STEPS)[number];

const TIME = 'RFC 3339. A date or time with no offset is read in `tz`.';

export class SubjectDto {
  @Field('One counter. Give this or `prefix`.', 'post:7:likes')
  @IsOptional()
  @IsIdentifier()
  key?: string;

  @Field('Every key that starts with this.') @IsOptional() @IsText() prefix?: string;
}

export class HistoryDto extends SubjectDto {
  @Field('`at` is the order of the commits.') @IsIn(['-at', 'at']) sort: '-at' | 'at' = '-at';
  @Field('The size of a page.') @IsIntBetween(1, 1000) limit = 100;

  @Field('The `next_cursor` of the page before, or `now` to skip all that has been.')
  @IsOptional()
  @MaxLength(100, { message: '$property must be the next_cursor of an earlier page' })
  cursor?: string;

  @Field('With `sort=at`, a feed: it always gives a cursor, and waits this long for a change.')
  @IsOptional()
  @IsIntBetween(0, 30_000)
  wait_ms?: number;
}

export class SeriesDto extends SubjectDto {
  @Field('The length of a bucket.') @IsIn(STEPS) step: SeriesStep = 'day';
  @Field(`The start, which is included. ${TIME}`, '2027-01-01') @IsText() from!: string;
  @Field(`The end, which is not; now by default. ${TIME}`) @IsOptional() @IsText() to?: string;
  @Field('An IANA time zone, such as Asia/Kolkata.') @IsText() tz = 'UTC';
}

const text = (description: string) => ApiProperty({ type: String, nullable: true, description });
const amount = (description: string) => ApiProperty({ type: 'integer', description, example: 1 });

export class HistoryItem {
  @ApiProperty({ format: 'date-time' }) readonly at!: string;
  @ApiProperty({ enum: OPS }) readonly op!: HistoryOp;
  @ApiProperty({ type: 'integer', format: 'int64', example: 1 }) readonly id!: number;
  @ApiProperty({ example: 'post:7:likes' }) readonly info_key!: string;
  @amount('What the value under this key changed by. It may pass 64 bits.') readonly by!: bigint;

  @ApiProperty({
    type: 'integer',
    format: 'int64',
    nullable: true,
    description: 'The value afterwards; null where the counter left this key.',
  })
  readonly info_num!: bigint | null;

  @text("The API key's name.") readonly actor!: string | null;
  @text("The write's own. A return has the key of its hold.") readonly reason!: string | null;
}

export class HistoryPage {
  @ApiProperty({ type: [HistoryItem] }) readonly items!: readonly Readonly<HistoryItem>[];
  @text('Null on the last page, and never in a feed.') readonly next_cursor!: string | null;
}

export class SeriesBucket {
  @ApiProperty({ format: 'date-time', description: 'Its start, in `tz`.' }) readonly at!: string;
  @amount('The sum of the rises.') readonly added!: bigint;
  @amount('The sum of the falls, as a positive number.') readonly removed!: bigint;
}

export class Series {
  @ApiProperty({ type: [SeriesBucket] }) readonly items!: readonly Readonly<SeriesBucket>[];
}
