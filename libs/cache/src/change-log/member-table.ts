import { Injectable } from '@nestjs/common';
import { Database, sql, type Sql } from '../database/index.js';
import { Follower } from './follower.js';

const SILENT_LEASES = 2;

/** The table of lease holders, whom a writer must wait for. */
@Injectable()
export class MemberTable {
  /** As of the last poll: each member's heartbeat count, and when we saw that change. */
  members = new Map<number, { beats: number; sinceMs: number }>();

  private polledMs = 0;

  constructor(
    private readonly database: Database,
    follower: Follower,
  ) {
    follower.on('polled', ({ members, beganMs }) => {
      // After a gap in our own polls, silence may have been the database's and not the member's.
      const watched = beganMs - this.polledMs < database.leaseMs ? this.members : undefined;
      this.members = new Map();
      this.polledMs = Math.max(this.polledMs, beganMs);
      for (const [id, beats] of members) {
        const seen = watched?.get(id);
        this.members.set(id, seen?.beats === beats ? seen : { beats, sinceMs: this.polledMs });
      }
    });
  }

  /** An id is used for one stay only. */
  join(id: number): Promise<void> {
    return this.commit(sql`INSERT INTO change_member VALUES (${id}, 0)`);
  }

  /** Due every L/2. A member that misses four is evicted. */
  beat(id: number): Promise<void> {
    return this.commit(sql`UPDATE change_member SET beats = beats + 1 WHERE id = ${id}`);
  }

  /** Only for a member that has already dropped its lease. */
  leave(id: number): Promise<void> {
    return this.commit(sql`DELETE FROM change_member WHERE id = ${id}`);
  }

  /** An evicted member may still hold a lease, so the count warns writers to wait that out. */
  async evictSilent(): Promise<void> {
    for (const [id, { sinceMs }] of this.members) {
      if (this.polledMs - sinceMs < SILENT_LEASES * this.database.leaseMs) continue;
      await this.commit(
        sql`UPDATE change_clock SET evictions = evictions + 1
          WHERE EXISTS (SELECT 1 FROM change_member WHERE id = ${id})`,
        sql`DELETE FROM change_member WHERE id = ${id}`,
      );
    }
  }

  private async commit(...statements: Sql[]): Promise<void> {
    await this.database.control.transaction((transaction) => transaction.commit(statements));
  }
}
