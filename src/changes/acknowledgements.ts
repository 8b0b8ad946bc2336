import { Injectable } from '@nestjs/common';
import { Database } from '../database/index.js';
import { metrics } from '../metrics/index.js';
import { Bell, type Ring } from './bell.js';
import { Follower } from './follower.js';
import { Membership } from './membership.js';
import { Roster } from './roster.js';
import type { Stamp } from './tags.js';
import { UnheardMembers } from './unheard-members.js';

/** The margin covers clocks that run at slightly different rates. */
const LEASES_TO_WAIT = 1.1;
const MAX_UNCHECKED_ANSWERS = 64;
const MAX_STRANGERS = 1000;

/** Holds a write's answer back until no lease holder can serve what the write replaced. */
@Injectable()
export class Acknowledgements {
  /** Per member: the highest revision that it surely has, and answers still ahead of us. */
  private readonly answers = new Map<number, { revision: number; unchecked: Stamp[] }>();
  private readonly waiters = new Set<{ revision: number; release(): void }>();
  private readonly waitMs: number;
  private readonly unheard: UnheardMembers;
  private evictions = 0;
  private holdUntilMs = 0;

  constructor(
    database: Database,
    private readonly follower: Follower,
    private readonly roster: Roster,
    private readonly membership: Membership,
    private readonly bell: Bell,
  ) {
    this.waitMs = database.leaseMs * LEASES_TO_WAIT;
    this.unheard = new UnheardMembers(this.waitMs);
    bell.on('ring', (ring) => {
      this.record(ring);
    });
    follower.on('reset', () => {
      this.answers.clear();
      this.hold();
    });
    follower.on('polled', ({ evictions, members }) => {
      this.unheard.review(members, membership.id);
      // A new instance cannot tell how recent an eviction is, so it waits for any.
      if (evictions !== this.evictions) this.hold();
      this.evictions = evictions;
      this.review();
    });
  }

  /**
   * Call it after COMMIT has returned, even if nothing was changed: a refusal or a replay reveals
   * writes that may not have been acknowledged yet. It never rejects.
   */
  settle(onApplied?: () => void): Promise<void> {
    return new Promise((resolve) => {
      const settled = metrics.acknowledgementSeconds.startTimer();
      const release = () => {
        settled();
        clearTimeout(timer);
        this.waiters.delete(waiter);
        resolve();
      };
      // By then every member has polled, or lost its lease.
      const timer = setTimeout(release, this.waitMs);
      const waiter = { revision: Infinity, release };
      this.waiters.add(waiter);
      // Members are read after the commit: one that joins later starts from a poll that sees it.
      const applied = () => {
        waiter.revision = this.follower.applied.revision;
        onApplied?.();
        this.review();
      };
      this.follower.poll().then(applied, () => undefined);
    });
  }

  /** Answers for a member that is not on the bell itself. */
  relay(ring: Ring): void {
    this.record(ring);
    this.bell.ring(ring);
  }

  private record({ member, revision, token }: Ring): void {
    if (member === 0) return;
    this.unheard.heard(member);
    const answer = this.answers.get(member) ?? { revision: -1, unchecked: [] };
    if (answer.unchecked.length === MAX_UNCHECKED_ANSWERS) answer.unchecked.pop();
    answer.unchecked.push({ revision, token });
    if (this.answers.size > this.roster.members.size + MAX_STRANGERS) this.answers.clear();
    this.answers.set(member, answer);
    this.review();
  }

  private hold(): void {
    this.holdUntilMs = performance.now() + this.waitMs;
  }

  private review(): void {
    let reached = this.follower.applied.revision;
    for (const member of this.roster.members.keys()) {
      if (member !== this.membership.id) reached = Math.min(reached, this.revisionOf(member));
    }
    if (performance.now() < this.holdUntilMs) return;
    for (const waiter of this.waiters) if (waiter.revision <= reached) waiter.release();
  }

  /** An answer counts only if its token is ours: a copy of this database rings the same bell. */
  private revisionOf(member: number): number {
    const answer = this.answers.get(member);
    if (!answer) return -1;
    const { history } = this.follower;
    answer.unchecked = answer.unchecked.filter((stamp) => {
      if (history.knows(stamp)) answer.revision = Math.max(answer.revision, stamp.revision);
      return stamp.revision > history.applied.revision;
    });
    return answer.revision;
  }
}
