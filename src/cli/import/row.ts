import { invalid } from '#cache';
import { validated } from '../../common/index.js';
import { RowDto } from '../../num-info/index.js';

/** A row as it was found, or why it could not be read. */
export interface Found {
  /** For people, such as "line 7". */
  place: string;
  /** It throws a `Problem` for a bad row. */
  read(): object;
}

/** Null means no expiry, even under a rule that gives one. */
export type Row = Omit<RowDto, 'expires_at'> & { expires_at?: string | null };

const LAST_YEAR = 9999;

export function rowOf(fields: object, prefix: string): Row {
  const given: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(fields)) {
    // An id is the service's to give. It is there in the API's own answers.
    if (value === null || name === 'id') continue;
    const isKey = name === 'info_key' || name === 'returns_to';
    given[name] = isKey && typeof value === 'string' && value !== '' ? prefix + value : value;
  }
  const row: Row = validated(RowDto, given);
  if (typeof row.expires_at === 'string') row.expires_at = timeIn(row.expires_at);
  else if ('expires_at' in fields) row.expires_at = null;
  return row;
}

/** A time with no offset could be in any zone. */
function timeIn(text: string): string {
  try {
    const time = new Date(Temporal.Instant.from(text).epochMilliseconds);
    if (time.getTime() >= 0 && time.getUTCFullYear() <= LAST_YEAR) return time.toISOString();
  } catch {
    // Refused below.
  }
  throw invalid(
    'expires_at',
    `must be like 2027-01-31T08:00:00Z, with its offset, and not ${shown(text)}`,
  );
}

export const shown = (text: string) => JSON.stringify(text.slice(0, 60));
