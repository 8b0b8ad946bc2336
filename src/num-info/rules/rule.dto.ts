import { ApiProperty } from '@nestjs/swagger';
import { IsOptional } from 'class-validator';
import { Field, IsInt64, IsIntBetween, IsText } from '../../common/index.js';
import { MAX_TTL_MS } from '../write/write.dto.js';

export class RuleDto {
  @Field('No write may take a counter below this.') @IsOptional() @IsInt64() min?: bigint;
  @Field('No write may take a counter above this.') @IsOptional() @IsInt64() max?: bigint;

  @Field('The expiry of counters that are created without one.')
  @IsOptional()
  @IsIntBetween(1, MAX_TTL_MS)
  ttl_ms?: number;

  @Field('Keep every change for this long.')
  @IsOptional()
  @IsIntBetween(1, 10_000)
  history_days?: number;
}

export class RuleListDto {
  @Field('Only rules whose prefix starts with this.') @IsText() prefix = '';
  @Field('The size of a page.') @IsIntBetween(1, 1000) limit = 100;
  @Field('The `next_cursor` of the page before.') @IsOptional() @IsText() cursor?: string;
}

export class PrefixRule extends RuleDto {
  @ApiProperty({ example: 'quota:' }) readonly prefix!: string;
}

export class RulePage {
  @ApiProperty({ type: [PrefixRule] }) readonly items!: readonly Readonly<PrefixRule>[];

  @ApiProperty({ type: String, nullable: true, description: 'Null on the last page.' })
  readonly next_cursor!: string | null;
}
