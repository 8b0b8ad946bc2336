import { digest, invalid } from '#cache';
import { checked, identifier, int64 } from '../../common/index.js';
import { idOf } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import type { ListDto } from './read.dto.js';

/** The last row of a page. It is a place in the order, so it outlives that row. */
export type Position = Pick<Counter, 'id' | 'info_key' | 'info_num'>;

type Listing = Pick<ListDto, 'prefix' | 'sort'>;

const listingOf = ({ prefix, sort }: Listing) => digest(`${sort} ${prefix}`).slice(0, 6);

export function encodeCursor(listing: Listing, { id, info_key, info_num }: Position): string {
  const fields = [listingOf(listing), id, String(info_num), info_key];
  return Buffer.from(JSON.stringify(fields)).toString('base64url');
}

export function decodeCursor(listing: Listing, cursor: string): Position {
  try {
    const [, id, num, key] = JSON.parse(Buffer.from(cursor, 'base64url').toString()) as unknown[];
    const position = {
      id: idOf(id),
      info_key: checked(identifier, 'key', key) as string,
      info_num: checked(int64, 'num', num) as bigint,
    };
    if (encodeCursor(listing, position) === cursor) return position;
  } catch {
    // Refused below, like a well-formed cursor of another listing.
  }
  throw invalid('cursor', 'must be the next_cursor of a page with the same prefix and sort');
}
