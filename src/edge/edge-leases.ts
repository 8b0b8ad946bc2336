import { Injectable } from '@nestjs/common';
import { EdgeStamps } from '../cache/index.js';
import {
  Acknowledgements,
  Bell,
  ChangeLog,
  encodeTags,
  Follower,
  randomId,
  Roster,
} from '../changes/index.js';
import { Settings } from '../config/index.js';
import { Database } from '../database/index.js';
import type { EdgePage, PollDto } from './edge.dto.js';

/** Stands in for edges, which reach neither the database nor the bell. It keeps nothing of them. */
@Injectable()
export class EdgeLeases {
  private readonly held = new Set<{ revision: number; release(): void }>();

  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly log: ChangeLog,
    private readonly follower: Follower,
    private readonly roster: Roster,
    private readonly bell: Bell,
    private readonly acknowledgements: Acknowledgements,
    private readonly stamps: EdgeStamps,
  ) {
    follower.on('polled', ({ head }) => {
      for (const poll of this.held) if (poll.revision < head) poll.release();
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
      if (poll.beat) this.roster.beat(member).catch(() => undefined);
      await this.news(revision);
    } else if (poll.join) {
      await this.roster.join((member = randomId()));
    }

    // The fence: this snapshot is taken after the edge sent its poll, when its lease begins.
    const { head, members, entries } = await this.log.page(revision);
    const isKnown = entries[0]?.token === token && entries[0].revision === revision;
    const news = isKnown ? entries.slice(1) : [];
    const isUnbroken = news.every((entry, index) => entry.revision === revision + index + 1);
    const isUsable = isKnown && isUnbroken && (news.length > 0 || head === revision);
    return {
      member: members.has(member) ? member : 0,
      start: isUsable ? undefined : await this.log.tail(),
      entries: isUsable
        ? news.map((each) => ({ ...each, tags: encodeTags(new Set(each.tags)) }))
        : [],
      at_head: isUsable && revision + news.length === head,
      lease_ms: this.database.leaseMs,
      ticket: this.stamps.ticket,
      namespace: this.database.namespace,
    };
  }

  /** The edge has dropped its lease. Writers who wait for it are told to look again. */
  async leave(member: number): Promise<void> {
    await this.roster.leave(member);
    this.bell.ring({ member: 0, ...this.follower.applied, left: true });
    this.follower.prompt();
  }

  /** A member whose answers some writer cannot hear would make each of its writes wait. */
  private refusalOf({ alone }: PollDto): string | undefined {
    const { rateLimit, redis } = this.settings;
    if (rateLimit) return 'RATE_LIMIT is set, so the service must count every request.';
    if (redis && !this.bell.works) return 'The instance cannot reach Redis.';
    if (!redis && !alone) return 'Several instances need REDIS_URL to share an edge.';
    return undefined;
  }

  /** Resolves once the log has passed this revision, or after L/4. */
  private news(revision: number): Promise<void> {
    if (this.follower.applied.revision > revision) return Promise.resolve();
    return new Promise((resolve) => {
      const release = () => {
        clearTimeout(timer);
        this.held.delete(poll);
        resolve();
      };
      const timer = setTimeout(release, this.database.leaseMs / 4);
      const poll = { revision, release };
      this.held.add(poll);
    });
  }
}
