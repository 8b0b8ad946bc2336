import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import {
  ANSWER_DEADLINE_MS,
  CacheService,
  Database,
  digest,
  failRead,
  Follower,
  late,
  Lease,
  sql,
  tag,
  unavailable,
  withDeadline,
  type Entry,
  type Integer,
  type Query,
  type Tag,
} from '#cache';
import type { Scope } from '../config/index.js';
import type { Caller } from './caller.js';
import { Reach } from './reach.js';
import { Revocation } from './revocation.js';

/** Every change of the stored keys names this. A revocation also names its key's own tag. */
export const KEYS_TAG = tag('api_keys');
export const keyTag = (id: string): Tag => tag(`api_key:${id}`);

export interface KeyRow {
  id: string;
  hash: string;
  name: string;
  scope: Scope;
  /** A JSON list. */
  prefixes: string | null;
  created_at: Integer;
}

/** By the hash of the secret, oldest first. */
type Rows = ReadonlyMap<string, KeyRow>;
type Holder = Caller & { revocation: Revocation };

export const prefixesIn = ({ prefixes }: KeyRow) =>
  prefixes === null ? null : (JSON.parse(prefixes) as string[]);

/** The stored keys. They are one cached value, so a wrong secret costs no query and no memory. */
@Injectable()
export class KeyRing {
  private readonly query: Query<Rows>;
  private entry?: Entry<Rows>;
  private rows: Rows = new Map();
  private holders = new Map<string, Holder>();

  constructor(
    private readonly cache: CacheService,
    private readonly follower: Follower,
    private readonly lease: Lease,
    database: Database,
  ) {
    const all = sql`SELECT id, hash, name, scope, prefixes, created_at FROM api_key ORDER BY created_at, id`;
    this.query = {
      key: 'api_keys',
      tags: [KEYS_TAG],
      local: true,
      load: async () =>
        new Map((await database.control.read<KeyRow>(all)).map((row) => [row.hash, row])),
    };
    // At once, so that no stream shows what a later entry has changed.
    follower.on('applied', ({ tags }) => {
      if (this.holders.size === 0 || !tags.includes(KEYS_TAG)) return;
      for (const { revocation } of this.holders.values()) {
        if (tags.includes(revocation.tag)) revocation.happen();
      }
    });
    follower.on('reset', () => (this.entry = undefined));
    // A key can also go with a restore or by hand, and an open stream makes no request.
    follower.on('polled', () => {
      if (this.holders.size > 0 && !this.isCurrent) this.read().catch(() => undefined);
    });
  }

  /** Whether `find` is right as of the last entry that this instance has applied. */
  get isCurrent(): boolean {
    return this.entry !== undefined && this.cache.isCurrent(this.entry);
  }

  /** Whether it is right as of every write that has been acknowledged. */
  get isFresh(): boolean {
    return this.lease.isHeld && this.isCurrent;
  }

  /** By the keys as they were last read. */
  find(hash: string): Caller | undefined {
    const holder = this.holders.get(hash);
    return holder?.revocation.hasHappened ? undefined : holder;
  }

  /** Afterwards `find` knows of all that was acknowledged before this call. */
  async read(): Promise<Iterable<KeyRow>> {
    if (this.isCurrent && !this.lease.isHeld) {
      // Not through the cache, whose count of hits would then grow with every request.
      await withDeadline(this.follower.poll(), ANSWER_DEADLINE_MS, late).catch(failRead);
      if (this.isCurrent as boolean) return this.rows.values();
    }
    const { entry, asOf } = await this.cache.read(this.query);
    if (!this.follower.history.knows(asOf)) throw unavailable('The database has changed');
    const isOvertaken = entry.stamp.revision < (this.entry?.stamp.revision ?? -1);
    if (entry !== this.entry && !isOvertaken) this.adopt(entry);
    return entry.value.values();
  }

  private adopt(entry: Entry<Rows>): void {
    const { holders, rows } = this;
    this.entry = entry;
    this.rows = entry.value;
    this.holders = new Map();
    const { isCurrent } = this;
    for (const [hash, row] of this.rows) {
      const known = isDeepStrictEqual(rows.get(hash), row) ? holders.get(hash) : undefined;
      // A crash of the database can undo a revocation that had not been acknowledged.
      const isBack = isCurrent && known?.revocation.hasHappened;
      this.holders.set(hash, known && !isBack ? known : holderOf(row));
    }
    for (const [hash, holder] of holders) {
      if (this.holders.get(hash) !== holder) holder.revocation.happen();
    }
  }
}

function holderOf(row: KeyRow): Holder {
  const [{ id, name, scope }, prefixes] = [row, prefixesIn(row)];
  return {
    key: id,
    name,
    scope,
    reach: prefixes ? new Reach(prefixes) : undefined,
    // A digest, so that it fits in a record's id beside the longest idempotency key.
    space: digest(name),
    revocation: new Revocation(keyTag(id)),
  };
}
