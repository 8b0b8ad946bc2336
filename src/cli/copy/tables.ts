import { MIGRATIONS_TABLE, UNFINISHED_COPY } from '../../database/index.js';

export interface Table {
  name: string;
  /** What its rows are to a user. */
  noun: string;
  /** The first is unique, and orders the rows. */
  columns: [string, ...string[]];
}

export const COUNTERS: Table = {
  name: 'num_info',
  noun: 'counters',
  columns: ['info_key', 'id', 'name', 'info_num'],
};

/** A migration that adds a table must add it to one of these two lists. */
export const COPIED: Table[] = [
  COUNTERS,
  {
    name: 'idempotency_record',
    noun: 'idempotency records',
    columns: ['id', 'request', 'outcome', 'expires_at'],
  },
  { name: 'lock_grant', noun: 'locks', columns: ['name', 'holder', 'expires_at'] },
];

/** These describe one database and its instances, so the target keeps its own. */
export const NOT_COPIED = [
  'change_clock',
  'change_log',
  'change_member',
  MIGRATIONS_TABLE,
  UNFINISHED_COPY,
];
