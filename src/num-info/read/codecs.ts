import { digest, type JsonCodec } from '#cache';
import {
  COLUMN_NAMES,
  counterOf,
  valuesOf,
  type Counter,
  type CounterRow,
} from '../num-info.entity.js';
import type { CounterItems, CounterSum, RankedCounter } from './read.dto.js';

/** Values in Redis are shared only by releases with the same columns. */
export const CACHE_FORMAT = digest(COLUMN_NAMES.join()).slice(0, 4);

/** A counter's values, in the order of the entity's columns, up to the last that is set. */
export const COUNTER_JSON: JsonCodec<Counter> = {
  toJson(counter) {
    const values = valuesOf(counter);
    while (values.at(-1) === null) values.pop();
    return values.map((value) => (typeof value === 'bigint' ? String(value) : value));
  },
  fromJson(json) {
    const row = {} as CounterRow;
    COLUMN_NAMES.forEach((name, index) => (row[name] = (json as unknown[])[index] ?? null));
    return counterOf(row);
  },
};

/** An item's rank, or 0, comes before its values. */
const ITEM_JSON: JsonCodec<RankedCounter> = {
  toJson: (item) => [item.rank ?? 0, COUNTER_JSON.toJson(item)],
  fromJson(json) {
    const [rank, values] = json as [number, unknown];
    const counter = COUNTER_JSON.fromJson(values);
    return rank === 0 ? counter : { ...counter, rank };
  },
};

export const itemsJson = <Value extends Pick<CounterItems, 'items'>>(): JsonCodec<Value> => ({
  toJson: (value) => ({
    ...value,
    items: value.items.map((item) => item && ITEM_JSON.toJson(item)),
  }),
  fromJson(json) {
    const { items } = json as { items: unknown[] };
    return { ...(json as Value), items: items.map((item) => item && ITEM_JSON.fromJson(item)) };
  },
});

export const SUM_JSON: JsonCodec<CounterSum> = {
  toJson: ({ sum, count }) => [String(sum), count],
  fromJson(json) {
    const [sum, count] = json as [string, number];
    return { sum: BigInt(sum), count };
  },
};
