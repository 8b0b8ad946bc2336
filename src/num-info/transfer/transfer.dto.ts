import { IsIn, IsOptional } from 'class-validator';
import { Field, IsIdentifier, IsInt64, IsText } from '../../common/index.js';
import { PrefixDto } from '../read/read.dto.js';

export const FORMATS = ['csv', 'jsonl'] as const;

export class ExportDto extends PrefixDto {
  @Field('CSV, or JSON Lines.') @IsIn(FORMATS) format: (typeof FORMATS)[number] = 'csv';
}

/** One row of a file. */
export class RowDto {
  @Field('The key.') @IsIdentifier() info_key!: string;
  @Field('The value.') @IsInt64() info_num!: bigint;
  @Field('A label for people.') @IsOptional() @IsText() name?: string;
  @Field('RFC 3339.') @IsOptional() @IsText() expires_at?: string;
  @Field("A hold's target.") @IsOptional() @IsIdentifier() returns_to?: string;
}

export const FILE_COLUMNS = ['info_key', 'info_num', 'name', 'expires_at', 'returns_to'] as const;
