import { ApiProperty } from '@nestjs/swagger';
import { Field, integer } from '../common/index.js';
import { MAX_LIMIT, MAX_WINDOW_MS } from '../config/index.js';

export class RateDto {
  @Field(integer(1, MAX_LIMIT), { description: 'How much one window allows.' }) limit!: number;

  @Field(integer(1, MAX_WINDOW_MS), {
    description: 'A window opens at the first call. Each length of window is counted apart.',
  })
  window_ms!: number;
}

export class ConsumeDto extends RateDto {
  @Field(integer(0, MAX_LIMIT), { description: 'How much this call takes. 0 only looks.' })
  cost = 1;
}

export class Allowance {
  @ApiProperty({ description: 'A call that is not allowed takes nothing.' }) allowed!: boolean;
  @ApiProperty({ type: 'integer', example: 5 }) limit!: number;
  @ApiProperty({ type: 'integer', example: 4 }) remaining!: number;

  @ApiProperty({ type: 'integer', description: 'Until the window ends.', example: 60_000 })
  reset_ms!: number;
}
