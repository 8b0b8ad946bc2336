import { isIP } from 'node:net';
import proxyAddr from '@fastify/proxy-addr';
import { commaList } from './parsers.js';

/** At most `limit` in a window, which opens at the first call. */
export interface Rate {
  readonly limit: number;
  readonly window_ms: number;
}

export const MAX_LIMIT = 10 ** 12;
export const MAX_WINDOW_MS = 366 * 86_400_000;

const UNITS: [name: RegExp, ms: number][] = [
  [/^ms$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
];

export function rate(text: string): Rate {
  const [, calls, count, unit = ''] = /^(\d+) *\/ *(?:(\d+) *)?([a-z]+)$/i.exec(text) ?? [];
  const [, unitMs = NaN] = UNITS.find(([name]) => name.test(unit.toLowerCase())) ?? [];
  const [limit, window_ms] = [Number(calls), Number(count ?? 1) * unitMs];
  if (limit >= 1 && limit <= MAX_LIMIT && window_ms >= 1 && window_ms <= MAX_WINDOW_MS) {
    return { limit, window_ms };
  }
  throw new Error('must be calls/window, such as 1000/60s, in ms, s, m, h or d, up to 366d');
}

export type TrustProxy = (address: string, hop: number) => boolean;

const NAMED_RANGES = ['loopback', 'linklocal', 'uniquelocal'];

/** `true` and hop counts are refused: they would let any client choose its own address. */
export function trustedProxies(text: string): TrustProxy | undefined {
  const ranges = commaList(text.toLowerCase());
  if (ranges.join() === 'false') return undefined;
  // proxy-addr alone would take "1" for the address 0.0.0.1.
  if (ranges.every((range) => NAMED_RANGES.includes(range) || isIP(range.replace(/\/.*/, '')))) {
    try {
      return proxyAddr.compile(ranges);
    } catch {
      // Its message repeats the value.
    }
  }
  throw new Error(
    `must list the proxies' addresses or ranges, such as 10.0.0.0/8, or ${NAMED_RANGES.join(', ')}`,
  );
}
