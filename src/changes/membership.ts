import { once } from 'node:events';
import { Injectable, type BeforeApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { atStart, Database } from '../database/index.js';
import { Chore } from '../metrics/index.js';
import { RedisService } from '../redis/index.js';
import { Bell } from './bell.js';
import { ChangeLog } from './change-log.js';
import { Follower, type Polled } from './follower.js';
import { Roster } from './roster.js';
import { randomId } from './tags.js';

/** This instance's lease: it is a member for as long as the bell works. */
@Injectable()
export class Membership implements OnModuleInit, BeforeApplicationShutdown {
  /** The id of the current or latest stay. Answering under it is safe even after leaving. */
  id = 0;

  private state: 'out' | 'in' | 'leaving' = 'out';
  private leaseEndMs = 0;
  private leaseEndWallMs = 0;
  private announced = -1;

  // Separate chores, so that a statement waiting on a lock cannot hold up the lease.
  private readonly presence = new Chore('heartbeat', () => this.attend());
  private readonly eviction = new Chore('eviction', () => this.roster.evictSilent());
  private readonly pruning = new Chore('log pruning', (stopping) => this.log.prune(stopping));
  private readonly identifying = new Chore('server check', () => this.database.identity.refresh());
  private readonly polling = new Chore('poll', () => {
    this.bell.redial();
    this.announce();
    return this.follower.poll();
  });

  constructor(
    private readonly database: Database,
    private readonly redis: RedisService,
    private readonly log: ChangeLog,
    private readonly follower: Follower,
    private readonly roster: Roster,
    private readonly bell: Bell,
  ) {
    follower.on('polled', (polled) => {
      this.renew(polled);
    });
    follower.on('reset', () => (this.leaseEndMs = 0));
    bell.on('ring', ({ revision, left }) => {
      if (left || revision > follower.applied.revision) follower.prompt();
    });
  }

  /** Whether reads may skip the fence. The wall clock catches a machine that was suspended. */
  get leased(): boolean {
    return performance.now() < this.leaseEndMs && Date.now() < this.leaseEndWallMs;
  }

  async onModuleInit(): Promise<void> {
    const { leaseMs } = this.database;
    await atStart(() => this.follower.poll());
    await this.redis.onModuleInit();
    this.bell.redial();
    if (this.redis.client?.status === 'ready') {
      await once(this.bell, 'echo', { signal: AbortSignal.timeout(leaseMs) }).catch(
        () => undefined,
      );
      await this.presence.run();
    }
    this.polling.start(leaseMs / 4);
    this.eviction.start(leaseMs / 4);
    this.presence.start(leaseMs / 2);
    this.pruning.start(leaseMs * 2);
    this.identifying.start(leaseMs * 2);
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.presence.stop();
    await this.leave().catch(() => undefined);
    const chores = [this.polling, this.eviction, this.pruning, this.identifying];
    await Promise.all(chores.map((chore) => chore.stop()));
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
    this.bell.ring({ member: this.id, ...this.follower.applied, left });
  }

  private async attend(): Promise<void> {
    const evicted = this.state === 'in' && !this.roster.members.has(this.id);
    if (evicted || this.state === 'leaving' || !this.bell.works) await this.leave();
    if (this.state === 'in') await this.roster.beat(this.id);
    else if (this.bell.works && !this.follower.failing) await this.join();
  }

  private async join(): Promise<void> {
    this.id = randomId();
    // If the insert's outcome stays unknown, the next tick removes the row.
    this.state = 'leaving';
    await this.roster.join(this.id);
    this.state = 'in';
    await this.follower.poll();
    this.announce();
  }

  private async leave(): Promise<void> {
    if (this.state === 'out') return;
    this.state = 'leaving';
    this.leaseEndMs = 0;
    await this.roster.leave(this.id);
    this.state = 'out';
    this.announce(true);
  }
}
