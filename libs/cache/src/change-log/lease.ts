import { once } from 'node:events';
import { Injectable, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { Chore, Chores, Clock, randomId } from '../common/index.js';
import { atStart, Database } from '../database/index.js';
import { RedisService } from '../redis/index.js';
import { ChangeLog } from './change-log.js';
import { Follower, type Polled } from './follower.js';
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
  private announced = -1;

  private readonly beating = new Chore('heartbeat', () => this.heartbeat());

  constructor(
    private readonly database: Database,
    private readonly redis: RedisService,
    private readonly log: ChangeLog,
    private readonly follower: Follower,
    private readonly memberTable: MemberTable,
    private readonly bus: RevisionBus,
    private readonly clock: Clock,
    private readonly chores: Chores,
  ) {
    follower.on('polled', (polled) => this.renew(polled));
    follower.on('reset', () => (this.leaseEndMs = 0));
    bus.on('announcement', ({ revision, left }) => {
      if (left || revision > follower.applied.revision) follower.prompt();
    });
  }

  /** Whether reads need no poll. The wall clock catches a machine that was suspended. */
  get isHeld(): boolean {
    return this.clock.now() < this.leaseEndMs && this.clock.wallNow() < this.leaseEndWallMs;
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
    this.chores.every(leaseMs * 2, 'log pruning', (stopping) => this.log.prune(stopping));
    this.chores.every(leaseMs * 2, 'server check', () => this.database.identity.refresh());
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.beating.stop();
    await this.leave().catch(() => undefined);
  }

  private renew({ members, head, beganMs, beganWallMs }: Polled): void {
    if (this.state === 'in' && members.has(this.id)) {
      this.leaseEndMs = beganMs + this.database.leaseMs;
      this.leaseEndWallMs = beganWallMs + this.database.leaseMs;
    }
    const hasAudience = members.size > Number(members.has(this.id));
    if (hasAudience && head !== this.announced) this.announce();
  }

  private announce(left = false): void {
    this.announced = this.follower.applied.revision;
    this.bus.announce({ member: this.id, ...this.follower.applied, left });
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
