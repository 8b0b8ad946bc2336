import { Injectable } from '@nestjs/common';
import { ChangeLog, newToken, PendingChanges, type Tag } from '../change-log/index.js';
import { Problem } from '../common/index.js';
import { Database, type Sql } from '../database/index.js';
import type { Changes } from './changes.js';
import { Registry } from './registry.js';
import { allTagsOf } from './write-tags.js';

export interface Commit {
  changes: Changes;
  /** Where it was made, if that may not be the primary. */
  server?: string;
}

/** Brings what the application's transactions have changed to every cache. */
@Injectable()
export class Publisher {
  constructor(
    private readonly database: Database,
    private readonly registry: Registry,
    private readonly log: ChangeLog,
    private readonly pending: PendingChanges,
  ) {}

  /** The last statements of a transaction. */
  store(tags: ReadonlySet<Tag>, takesClock: boolean): Sql[] {
    return takesClock ? this.log.append(newToken(), tags) : [this.pending.insert(tags)];
  }

  /** Call it after the commit. It resolves once no instance can serve what was replaced. */
  async publish({ changes, server }: Commit): Promise<void> {
    const { registry } = this;
    try {
      // InnoDB shows a commit before it is synced, so even a write of nothing waits for an entry.
      await this.acknowledge(changes.isStored && !changes.isEmpty ? undefined : changes.tags);
      await registry.refresh();
      // Others may now go by an index or a trigger that this write was understood without.
      if (registry.shape !== changes.shape) {
        await this.acknowledge(allTagsOf(registry.schema));
      }
    } catch (cause) {
      const detail =
        'The write was committed, but caches may not show it until the database is back.';
      throw new Problem('outcome_unknown', detail, {}, { cause });
    }
    // A privileged user can commit on a server that has just been made read-only.
    if (server !== undefined && server !== this.database.primary.run) {
      throw new Problem(
        'outcome_unknown',
        'The database restarted or moved during the write, which it may have lost.',
      );
    }
  }

  private async acknowledge(tags?: ReadonlySet<Tag>): Promise<void> {
    const { acknowledged } = await this.pending.log(tags);
    await acknowledged;
  }
}
