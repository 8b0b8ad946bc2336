/** A request as plain JSON data, without the API key. */
export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With the query. */
  path: string;
  body?: string;
  idempotencyKey?: string;
  ifMatch?: string;
  ifNoneMatch?: string;
  /** Of a batch: which operation is the caller's. */
  index?: number;
  /** Of an operation with `times`: which of those is the caller's, from 0. */
  turn?: number;
}
