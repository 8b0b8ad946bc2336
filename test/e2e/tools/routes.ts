import type { HttpClient } from '../../support/index.js';

export const MINUTE = 60_000;

const pathOf = (kind: string, name: string) => `/v1/${kind}/${encodeURIComponent(name)}`;

export const tallyPath = (name: string) => pathOf('tallies', name);
export const lockPath = (name: string) => pathOf('locks', name);

export const consume = (http: HttpClient, name: string, body: object = {}, key?: string) =>
  http.post(
    `${pathOf('limits', name)}/consume`,
    { limit: 5, window_ms: MINUTE, ...body },
    key ? { 'idempotency-key': key } : {},
  );

export const add = (http: HttpClient, name: string, amounts: unknown[], body: object = {}) =>
  http.post(`${tallyPath(name)}/add`, { amounts, ttl_ms: MINUTE, ...body });

export const batch = (http: HttpClient, ...operations: object[]) =>
  http.post('/v1/tallies', { operations });

export const acquire = (http: HttpClient, name: string, body: object = {}) =>
  http.post(lockPath(name), { ttl_ms: 10 * MINUTE, ...body });

export const extend = (http: HttpClient, name: string, token: string, ttl_ms = 10 * MINUTE) =>
  http.post(`${lockPath(name)}/extend`, { token, ttl_ms });

export const release = (http: HttpClient, name: string, token: string) =>
  http.post(`${lockPath(name)}/release`, { token });

export const problem = (status: number, code: string, facts: object = {}) => ({
  status,
  body: { code, ...facts },
});
