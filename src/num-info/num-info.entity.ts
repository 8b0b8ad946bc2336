import { ApiProperty } from '@nestjs/swagger';
import {
  Column,
  Entity,
  getMetadataArgsStorage,
  PrimaryColumn,
  type ValueTransformer,
} from 'typeorm';
import { digest, Sql, type Integer } from '#cache';
import { toJson } from '../common/index.js';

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

/** As a driver gives it. */
export type CounterRow = Record<keyof Counter, unknown>;

// All else that needs the columns takes them from here.
const columns = getMetadataArgsStorage()
  .filterColumns(NumInfo)
  .map(({ propertyName, options }) => ({
    name: propertyName as keyof Counter,
    transformer: options.transformer as ValueTransformer | undefined,
  }));

export const COLUMN_NAMES = columns.map(({ name }) => name);
export const COLUMNS = new Sql(COLUMN_NAMES.join(', '));

export function counterOf(row: CounterRow): Counter {
  const counter = {} as CounterRow;
  for (const { name, transformer } of columns) {
    counter[name] = transformer ? transformer.from(row[name]) : row[name];
  }
  return counter as Counter;
}

export const valuesOf = (counter: Counter, names = COLUMN_NAMES) =>
  names.map((name) => counter[name]);

export const areEqual = (a: Counter | null, b: Counter | null) =>
  a === b || COLUMN_NAMES.every((name) => a?.[name] === b?.[name]);

/** What `if_match` compares, and the inside of a counter's ETag. */
export const versionOf = (counter: Counter): string => digest(toJson(counter));
