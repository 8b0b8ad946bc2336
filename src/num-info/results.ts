import { ApiProperty, getSchemaPath } from '@nestjs/swagger';
import { NumInfo, type Counter } from './num-info.entity.js';

export class CounterPage {
  @ApiProperty({ type: [NumInfo] })
  readonly items!: readonly Counter[];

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

  @ApiProperty({ type: 'integer', example: 1 })
  readonly count!: number;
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
  @ApiProperty({ type: 'integer', example: 1 })
  readonly deleted!: number;

  @ApiProperty({ description: 'Whether to call again.', example: false })
  readonly more!: boolean;
}
