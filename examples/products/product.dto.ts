import { ApiProperty } from '@nestjs/swagger';
import { IsInt, Length, Max, Min } from 'class-validator';

export class ProductDto {
  @ApiProperty({ example: 'Teapot' })
  @Length(1, 100)
  name!: string;

  @ApiProperty({ type: 'integer', example: 1900 })
  @IsInt()
  @Min(0)
  @Max(2 ** 31 - 1)
  price_cents!: number;
}
