import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import {
  Column,
  Entity,
  getMetadataArgsStorage,
  PrimaryColumn,
  type ValueTransformer,
} from 'typeorm';
import { digest, Sql, type Integer, type SqlValue } from '#cache';
import { toJson } from '../common/index.js';

const as = (convert: (stored: Integer) => unknown): ValueTransformer => ({
  from: (stored: Integer | null) => (stored === null ? null : convert(stored)),
  to: (value: unknown) => value,
});

/** A field that is not set is left out, where the table has a null. */
const optional = (
  from: (stored: Integer) => unknown,
  to: (value: string) => unknown,
): ValueTransformer => ({
  from: (stored: Integer | null) => (stored === null ? undefined : from(stored)),
  to: (value: unknown) => (typeof value === 'string' ? to(value) : value),
});

/** RFC 3339, from ms since 1970. */
export const timeOf = (ms: Integer) => new Date(Number(ms)).toISOString();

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

  @ApiPropertyOptional({ format: 'date-time', description: "By the database's clock." })
  @Column({ type: 'bigint', nullable: true, transformer: optional(timeOf, Date.parse) })
  expires_at?: string;

  @ApiPropertyOptional({ description: 'The counter that gets the value as this one expires.' })
  @Column({ type: 'varchar', nullable: true, transformer: optional(String, String) })
  returns_to?: string;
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
    const value: unknown = transformer ? transformer.from(row[name]) : row[name];
    if (value !== undefined) counter[name] = value;
  }
  return counter as Counter;
}

const transformers = new Map(columns.map(({ name, transformer }) => [name, transformer]));

/** As the table holds them. */
export const valuesOf = (counter: Counter, names = COLUMN_NAMES) =>
  names.map((name) => {
    const value = counter[name];
    return (value === undefined ? null : (transformers.get(name)?.to(value) ?? value)) as SqlValue;
  });

export const areEqual = (a: Counter | null, b: Counter | null) =>
  a === b || COLUMN_NAMES.every((name) => a?.[name] === b?.[name]);

const OTHER_COLUMNS = COLUMN_NAMES.filter((name) => name !== 'info_num');

export const areEqualButForValue = (a: Counter, b: Counter) =>
  OTHER_COLUMNS.every((name) => a[name] === b[name]);

/** What `if_match` compares, and the inside of a counter's ETag. */
export const versionOf = (counter: Counter): string => digest(toJson(counter));
