import { ApiProperty } from '@nestjs/swagger';
import { Column, Entity, PrimaryColumn, type ValueTransformer } from 'typeorm';
import { digest, toJson } from '../common/index.js';
import type { Integer } from '../database/index.js';

const as = (convert: (stored: Integer) => unknown): ValueTransformer => ({
  from: (stored: Integer | null) => (stored === null ? null : convert(stored)),
  to: (value: unknown) => value,
});

/** Migrations own the table, whose layout differs by engine. */
@Entity({ name: 'num_info', synchronize: false })
export class NumInfo {
  @ApiProperty({ type: 'integer', format: 'int64', description: 'Never reused.', example: 1 })
  @PrimaryColumn({ type: 'integer', generated: 'increment', transformer: as(Number) })
  id!: number;

  @ApiProperty({ example: 'Likes' })
  @Column({ type: 'varchar', default: '' })
  name!: string;

  @ApiProperty({ example: 'post:7:likes' })
  @Column({ type: 'varchar', unique: true })
  info_key!: string;

  @ApiProperty({ type: 'integer', format: 'int64', example: 42 })
  @Column({ type: 'bigint', default: 0, transformer: as(BigInt) })
  info_num!: bigint;
}

export type Counter = Readonly<NumInfo>;

export type CounterRow = Record<'id' | 'info_num', Integer> & Record<'name' | 'info_key', string>;

export function counterOf({ id, name, info_key, info_num }: CounterRow): Counter {
  return { id: Number(id), name, info_key, info_num: BigInt(info_num) };
}

/** What `if_match` compares, and the inside of a counter's ETag. */
export const versionOf = (counter: Counter): string => digest(toJson(counter));
