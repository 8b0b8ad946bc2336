import { createHash } from 'node:crypto';

export interface Call {
  method: string;
  path: string;
  body?: unknown;
  headers?: Record<string, string>;
}

/** Stands in a request for a nine-digit number that rises with each request sent. */
export const SERIAL = '@@@@@@@@@';
export const FIRST_SERIAL = 100_000_000;

export const COUNTERS = '/v1/num-infos';
export const byKey = (n: number) => `${COUNTERS}/key/key-${n}`;
export const get = (path: string): Call => ({ method: 'GET', path });
export const post = (path: string, body: unknown): Call => ({ method: 'POST', path, body });
export const read = (n: number) => get(byKey(n));
export const increment = (n: number) => post(`${byKey(n)}/increment`, { by: 1 });

/** What `make` gives for 1 to `count`. */
export const each = <T>(count: number, make: (n: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index + 1));

/** A number in [0, 1) that is the same on every run. */
const random = (seed: string) => createHash('sha1').update(seed).digest().readUInt32BE() / 2 ** 32;

export const uniform = (keys: number, make: (n: number) => Call, count = 100_000) =>
  each(count, (n) => make(1 + Math.floor(random(`key ${n}`) * keys)));

/** Keys drawn as in YCSB: the nth is picked in proportion to 1 / n^0.99. */
export function mixed(keys: number): Call[] {
  let total = 0;
  const bounds = each(keys, (n) => (total += n ** -0.99));
  return each(100_000, (n) => {
    const point = random(`key ${n}`) * total;
    const key = 1 + bounds.findIndex((bound) => bound > point);
    return random(`kind ${n}`) < 0.05 ? increment(key) : read(key);
  });
}

export const BOARD = 'player:';

/** Calls about a player chosen at random, of which 2% are increments. */
export const onBoard = (
  players: number,
  path: (key: string) => string,
  keyOf = (n: number) => `${BOARD}${n}`,
) =>
  each(200_000, (n) => {
    const key = keyOf(1 + Math.floor(random(`key ${n}`) * players));
    const isWrite = random(`kind ${n}`) < 0.02;
    return isWrite ? post(`${COUNTERS}/key/${key}/increment`, { by: 1000 }) : get(path(key));
  });

export const rankOf = (key: string) =>
  `${COUNTERS}/key/${key}/rank?prefix=${key.slice(0, key.lastIndexOf(':') + 1)}`;

export const boardReads: Record<string, (key: string) => string> = {
  rank: rankOf,
  'rank with 5 neighbours each side': (key) => `${rankOf(key)}&around=5`,
  'top 100': () => `${COUNTERS}?prefix=${BOARD}&sort=-info_num`,
};

export interface Load {
  title: string;
  calls: () => Call[];
  /** How many counters are read once beforehand, to fill the cache. */
  cached: number;
}

export const loads = {
  read: { title: 'cached read, 1,000 counters', calls: () => each(1000, read), cached: 1000 },
  hot: { title: 'durable increment, one key', calls: () => [increment(1)], cached: 0 },
  spread: {
    title: 'durable increment, 10,000 keys',
    calls: () => uniform(10_000, increment),
    cached: 0,
  },
  mixed: { title: '95% reads, 5% increments, Zipf', calls: () => mixed(10_000), cached: 10_000 },
} satisfies Record<string, Load>;
