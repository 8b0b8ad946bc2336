import { Injectable } from '@nestjs/common';
import {
  Acknowledgements,
  ChangeLog,
  Database,
  encodeTags,
  Follower,
  MemberTable,
  randomId,
  RevisionBus,
} from '#cache';
import { Settings } from '../config/index.js';
import { EdgeStamps } from './edge-stamps.js';
import type { EdgePage, PollDto } from './edge.dto.js';

/** Stands in for edges, which reach neither the database nor the bus. It keeps nothing of them. */
@Injectable()
export class EdgeLeases {
  private readonly held = new Map<() => void, number>();

  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly log: ChangeLog,
    private readonly follower: Follower,
    private readonly memberTable: MemberTable,
    private readonly bus: RevisionBus,
    private readonly acknowledgements: Acknowledgements,
    private readonly stamps: EdgeStamps,
  ) {
    follower.on('polled', ({ head }) => {
      for (const [release, revision] of this.held) if (revision < head) release();
    });
  }

  async poll(poll: PollDto): Promise<EdgePage | { refusal: string }> {
    const { revision, token } = poll;
    let { member } = poll;
    if (member !== 0) this.acknowledgements.relay({ member, revision, token });
    const refusal = this.refusalOf(poll);
    if (refusal) return { refusal };

    if (member !== 0) {
      // Not awaited, so that a slow commit cannot hold up the lease.
      if (poll.beat) this.memberTable.beat(member).catch(() => undefined);
      await this.news(revision);
    } else if (poll.join) {
      await this.memberTable.join((member = randomId()));
    }

    // This snapshot is taken after the edge sent its poll, when its lease begins.
    const { members, isKnown, entries, reachesHead } = await this.log.pageAfter({
      revision,
      token,
    });
    return {
      member: members.has(member) ? member : 0,
      start: isKnown ? undefined : await this.log.tail(),
      entries: entries.map(({ revision, token, tags }) => ({
        revision,
        token,
        tags: encodeTags(new Set(tags)),
      })),
      at_head: reachesHead,
      lease_ms: this.database.leaseMs,
      ticket: this.stamps.ticket,
      namespace: this.database.namespace,
    };
  }

  /** The edge has dropped its lease. Writers who wait for it are told to look again. */
  async leave(member: number): Promise<void> {
    await this.memberTable.leave(member);
    this.bus.announce({ member: 0, ...this.follower.applied, left: true });
    this.follower.prompt();
  }

  /** A member whose answers some writer cannot hear would make each of its writes wait. */
  private refusalOf({ alone }: PollDto): string | undefined {
    const { rateLimit, redis } = this.settings;
    if (rateLimit) return 'RATE_LIMIT is set, so the service must count every request.';
    if (redis && !this.bus.works) return 'The instance cannot reach Redis.';
    if (!redis && !alone) return 'Several instances need REDIS_URL to share an edge.';
    return undefined;
  }

  /** Resolves once the log has passed this revision, or after L/4. */
  private async news(revision: number): Promise<void> {
    if (this.follower.applied.revision > revision) return;
    let release = () => {};
    const timer = setTimeout(() => release(), this.database.leaseMs / 4);
    await new Promise<void>((resolve) => this.held.set((release = resolve), revision));
    clearTimeout(timer);
    this.held.delete(release);
  }
}
