import { ApiProperty } from '@nestjs/swagger';
import { Field, IsIntBetween } from '../common/index.js';
import { MAX_LIMIT, MAX_WINDOW_MS } from '../config/index.js';

export class RateDto {
  @Field('How much one window allows.') @IsIntBetween(1, MAX_LIMIT) limit!: number;

  @Field('A window opens at the first call. Each length of window is counted apart.')
  @IsIntBetween(1, MAX_WINDOW_MS)
  window_ms!: number;
}

export class ConsumeDto extends RateDto {
  @Field('How much this call takes. 0 only looks.') @IsIntBetween(0, MAX_LIMIT) cost = 1;
}

export class Allowance {
  @ApiProperty({ description: 'A call that is not allowed takes nothing.' }) allowed!: boolean;
  @ApiProperty({ type: 'integer', example: 5 }) limit!: number;
  @ApiProperty({ type: 'integer', example: 4 }) remaining!: number;

  @ApiProperty({ type: 'integer', description: 'Until the window ends.', example: 60_000 })
  reset_ms!: number;
}
