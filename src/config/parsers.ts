import { isIP } from 'node:net';
import proxyAddr from '@fastify/proxy-addr';

// A parser's message completes "<SETTING> ...". It never repeats the value, which may be a secret.

export const SCOPES = ['read', 'write', 'admin'] as const;
export type Scope = (typeof SCOPES)[number];

export interface ApiKey {
  scope: Scope;
  secret: string;
}

export const wholeNumber = (min: number, max: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new Error(`must be a whole number from ${min} to ${max}`);
};

export const choice =
  <Choice extends string>(choices: readonly Choice[]) =>
  (text: string): Choice => {
    const found = choices.find((each) => each === text.toLowerCase());
    if (found === undefined) throw new Error(`must be one of ${choices.join(', ')}`);
    return found;
  };

export const commaList = (text: string) =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

export function hostName(text: string): string {
  const host = text.replace(/^\[(.*)\]$/, '$1').toLowerCase();
  if (isIP(host) || /^[a-z\d]([a-z\d.-]*[a-z\d])?$/.test(host)) return host;
  throw new Error('must be an IP address or a host name, with no port');
}

export const isLoopback = (host: string) =>
  host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));

const PLACEHOLDER = /^((change|replace)[-_]?(me|this|it).*|your[-_].*|todo|x{3,}|\*+|\.{3})$/i;

export function apiKeys(text: string): ApiKey[] {
  const keys = commaList(text).map((item, index) => {
    const [, name, secret] = /^(\w+)\s*:\s*([!-~]+)$/.exec(item) ?? [];
    const scope = SCOPES.find((each) => each === name?.toLowerCase());
    if (PLACEHOLDER.test(secret ?? '')) {
      throw new Error(
        `item ${index + 1} is a placeholder: make a secret with openssl rand -hex 24`,
      );
    }
    if (/^(["']).*\1$|[;|](read|write|admin):/i.test(secret ?? '')) {
      throw new Error('must have commas between its items, and no quotes around a secret');
    }
    if (scope && secret) return { scope, secret };
    throw new Error(
      `item ${index + 1} must be scope:secret, with a scope of ${SCOPES.join(', ')} and a secret of visible ASCII characters`,
    );
  });
  if (keys.length === 0) throw new Error('must hold at least one scope:secret');
  if (new Set(keys.map((key) => key.secret)).size < keys.length) {
    throw new Error('must not hold the same secret twice');
  }
  return keys;
}

export function keyPrefixes(text: string): string[] {
  const prefixes = commaList(text);
  if (prefixes.some((prefix) => prefix.endsWith('*'))) {
    throw new Error('takes prefixes, not patterns: write post: for post:*');
  }
  if (prefixes.some((prefix) => /^["'“‘`]|["'”’`]\]?$|:[;\s].*:\]?$|^\[[^\]]*:\]?$/.test(prefix))) {
    throw new Error('must have commas between its prefixes, and no quotes or brackets around them');
  }
  return prefixes;
}

/** Gives each origin as a browser writes it in the Origin header. */
export const origins = (text: string) =>
  commaList(text).map((item, index) => {
    if (item === '*') return item;
    const url = URL.parse(item);
    const origin = url?.host ? `${url.protocol}//${url.host}` : undefined;
    if (origin && !origin.includes('*') && url?.href.replace(/\/$/, '') === origin) return origin;
    throw new Error(
      `item ${index + 1} must be * or an origin such as https://example.com, with no path and no wildcard`,
    );
  });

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
