import { digest, invalid } from '#cache';
import type { HistoryDto } from './history.dto.js';

export interface Place {
  position: number;
  /** No change up to that position is later. If one is, the database has been restored. */
  at: number;
}

type Listing = Pick<HistoryDto, 'key' | 'prefix' | 'sort'>;

export function encodePlace({ key, prefix, sort }: Listing, { position, at }: Place): string {
  const listing = digest(JSON.stringify([key, prefix, sort])).slice(0, 6);
  return Buffer.from(`${position} ${at} ${listing}`).toString('base64url');
}

export function decodePlace(listing: Listing, cursor: string): Place {
  const [position = NaN, at = NaN] = Buffer.from(cursor, 'base64url')
    .toString()
    .split(' ')
    .map(Number);
  const place = { position, at };
  const isWhole = [position, at].every((each) => Number.isSafeInteger(each) && each >= 0);
  if (isWhole && encodePlace(listing, place) === cursor) return place;
  throw invalid(
    'cursor',
    'must be the next_cursor of a page with the same key or prefix, and sort',
  );
}
