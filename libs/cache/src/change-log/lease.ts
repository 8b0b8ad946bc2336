import { once } from 'node:events';
import { Injectable, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { Chore, Chores, Clock, randomId } from '../common/index.js';
import { atStart, Database } from '../database/index.js';
import { RedisService } from '../redis/index.js';

import { Follower, type Polled } from './follower.js';
import { LogPruner } from './log-pruner.js';
import { MemberTable } from './member-table.js';
import { RevisionBus } from './revision-bus.js';

/** This instance's lease: it is a member for as long as the bus works. */
@Injectable()
export class Lease implements OnModuleInit, BeforeApplicationShutdown {
  /** The id of the current or latest stay. Answering under it is safe even after leaving. */
  id = 0;

  private state: 'out' | 'in' | 'leaving' = 'out';
  private leaseEndMs = 0;
  private leaseEndWallMs = 0;
  private announced = { revision: -1, synced: -1 };
  private hasAudience = false;

  private readonly beating = new Chore('heartbeat', () => this.heartbeat());

  constructor(
    private readonly database: Database,
    private readonly redis: RedisService,
    private readonly pruner: LogPruner,
    private readonly follower: Follower,
    private readonly memberTable: MemberTable,
    private readonly bus: RevisionBus,
    private readonly clock: Clock,
    private readonly chores: Chores,
  ) {
    follower.on('polled', (polled) => this.renew(polled));
    follower.on('synced', () => {
      if (this.hasAudience && follower.history.synced !== this.announced.synced) this.announce();
    });
    follower.on('reset', () => (this.leaseEndMs = 0));
    bus.on('announcement', ({ revision, left }) => {
      if (left) follower.prompt();
      else if (revision > follower.applied.revision) follower.prompt(revision);
    });
  }

  /** Whether reads need no poll. The wall clock catches a machine that was suspended. */
  get isHeld(): boolean {
    return this.clock.now() < this.leaseEndMs && this.clock.wallNow() < this.leaseEndWallMs;
  }

  /** Has the others poll for an entry that is on its way, so that they answer a round trip sooner. */
  foretell(): void {
    const revision = Number.MAX_SAFE_INTEGER;
    if (this.hasAudience) this.bus.announce({ member: 0, revision, token: 0 });
  }

  async onModuleInit(): Promise<void> {
    const { leaseMs } = this.database;
    await atStart(() => this.follower.poll());
    await this.redis.onModuleInit();
    this.bus.redial();
    if (this.redis.client?.status === 'ready') {
      await once(this.bus, 'echo', { signal: AbortSignal.timeout(leaseMs) }).catch(() => undefined);
      await this.beating.run();
    }
    // Separate chores, so that a statement waiting on a lock cannot hold up the lease.
    this.beating.start(leaseMs / 2);
    this.chores.every(leaseMs / 4, 'poll', () => {
      this.bus.redial();
      this.announce();
      return this.follower.poll();
    });
    this.chores.every(leaseMs / 4, 'eviction', () => this.memberTable.evictSilent());
    this.chores.every(leaseMs * 2, 'log pruning', (stopping) => this.pruner.prune(stopping));
    this.chores.every(leaseMs * 2, 'server check', () => this.database.recheck());
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.beating.stop();
    await this.leave().catch(() => undefined);
  }

  private renew({ members, head, beganMs, beganWallMs }: Polled): void {
    const endMs = beganMs + this.database.leaseMs;
    if (this.state === 'in' && members.has(this.id) && endMs > this.leaseEndMs) {
      this.leaseEndMs = endMs;
      this.leaseEndWallMs = beganWallMs + this.database.leaseMs;
    }
    this.hasAudience = members.size > Number(members.has(this.id));
    if (this.hasAudience && head !== this.announced.revision) this.announce();
  }

  private announce(left = false): void {
    const { applied, synced } = this.follower.history;
    this.announced = { revision: applied.revision, synced };
    this.bus.announce({ member: this.id, ...applied, left, synced });
  }

  /** Joins, beats or leaves, as is due. */
  async heartbeat(): Promise<void> {
    const evicted = this.state === 'in' && !this.memberTable.members.has(this.id);
    if (evicted || this.state === 'leaving' || !this.bus.works) await this.leave();
    if (this.state === 'in') await this.memberTable.beat(this.id);
    else if (this.bus.works && !this.follower.failing) await this.join();
  }

  private async join(): Promise<void> {
    this.id = randomId();
    // If the insert's outcome stays unknown, the next tick removes the row.
    this.state = 'leaving';
    await this.memberTable.join(this.id);
    this.state = 'in';
    await this.follower.poll();
    this.announce();
  }

  private async leave(): Promise<void> {
    if (this.state === 'out') return;
    this.state = 'leaving';
    this.leaseEndMs = 0;
    await this.memberTable.leave(this.id);
    this.state = 'out';
    this.announce(true);
  }
}
