import { hasCode } from './error.js';
import { COUNTERS, INT64, withQuery } from './paths.js';
import type { Transport } from './transport.js';
import type { CallOptions, Change, FollowOptions } from './types.js';

const FEED_WAIT_MS = 25_000;

export interface Page<Item> {
  items: Item[];
  /** Pass it as `cursor` to go on after this page. */
  next_cursor: string | null;
}

/** Items that are fetched a page at a time, as they are needed. */
export class Listing<Item> implements AsyncIterable<Item> {
  readonly pages: () => AsyncGenerator<Page<Item>, void>;

  constructor(pages: () => AsyncGenerator<Page<Item>, void>) {
    this.pages = pages;
  }

  /** Only the first page. */
  async page(): Promise<Page<Item>> {
    for await (const page of this.pages()) return page;
    return { items: [], next_cursor: null };
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item, void> {
    for await (const { items } of this.pages()) yield* items;
  }
}

export function listing<Item>(
  transport: Transport,
  path: string,
  query: object,
  options?: CallOptions,
): Listing<Item> {
  return new Listing(async function* () {
    for (let next = query; ;) {
      const page = await transport.get<Page<Item>>(withQuery(path, next), options);
      const { next_cursor: cursor } = page;
      yield page;
      if (!cursor) return;
      next = { ...query, offset: undefined, cursor };
    }
  });
}

export function feed(transport: Transport, query: object, options: FollowOptions = {}) {
  const { signal, onRetry } = options;
  return new Listing<Change>(async function* () {
    // The first answer comes at once. It fixes where `now` is, which a retry would move.
    let next = { ...query, sort: 'at', wait_ms: 0 };
    try {
      for (;;) {
        const path = withQuery(`${COUNTERS}/history`, next, INT64);
        const patience = { signal, onRetry, waitMs: next.wait_ms, until: Infinity };
        const page = await transport.json<Page<Change>>({ method: 'GET', path }, patience);
        next = { ...next, ...{ cursor: page.next_cursor }, wait_ms: FEED_WAIT_MS };
        yield page;
      }
    } catch (error) {
      if (!hasCode(error, 'aborted')) throw error;
    }
  });
}
