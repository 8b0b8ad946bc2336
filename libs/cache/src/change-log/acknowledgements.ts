import { Injectable, Logger } from '@nestjs/common';
import { Clock, metrics } from '../common/index.js';
import { Database } from '../database/index.js';
import { Follower } from './follower.js';
import { Lease } from './lease.js';
import { MemberTable } from './member-table.js';
import { RevisionBus, type Announcement } from './revision-bus.js';
import type { Stamp } from './tags.js';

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
    private readonly memberTable: MemberTable,
    private readonly lease: Lease,
    private readonly bus: RevisionBus,
    private readonly clock: Clock,
  ) {
    this.waitMs = database.leaseMs * LEASES_TO_WAIT;
    this.unheard = new UnheardMembers(this.waitMs);
    bus.on('announcement', (announcement) => this.record(announcement));
    follower.on('reset', () => {
      this.answers.clear();
      this.hold();
    });
    follower.on('polled', ({ evictions, members }) => {
      this.unheard.review(members, lease.id);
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
        cancelTimer();
        this.waiters.delete(waiter);
        resolve();
      };
      // By then every member has polled, or lost its lease.
      const cancelTimer = this.clock.after(this.waitMs, release);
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

  /** Whether no other member can hold a lease. */
  get isAlone(): boolean {
    const others = [...this.memberTable.members.keys()].filter((id) => id !== this.lease.id);
    return others.length === 0 && this.clock.now() >= this.holdUntilMs;
  }

  /** For an instance that was alone when it emptied the database. */
  stopHolding(): void {
    this.holdUntilMs = 0;
  }

  /** Answers for a member that is not on the bus itself. */
  relay(announcement: Announcement): void {
    this.record(announcement);
    this.bus.announce(announcement);
  }

  private record({ member, revision, token }: Announcement): void {
    if (member === 0) return;
    this.unheard.heard(member);
    const answer = this.answers.get(member) ?? { revision: -1, unchecked: [] };
    if (answer.unchecked.length === MAX_UNCHECKED_ANSWERS) answer.unchecked.pop();
    answer.unchecked.push({ revision, token });
    if (this.answers.size > this.memberTable.members.size + MAX_STRANGERS) this.answers.clear();
    this.answers.set(member, answer);
    this.review();
  }

  private hold(): void {
    this.holdUntilMs = this.clock.now() + this.waitMs;
  }

  private review(): void {
    let reached = this.follower.applied.revision;
    for (const member of this.memberTable.members.keys()) {
      if (member !== this.lease.id) reached = Math.min(reached, this.revisionOf(member));
    }
    if (this.clock.now() < this.holdUntilMs) return;
    for (const waiter of this.waiters) if (waiter.revision <= reached) waiter.release();
  }

  /** An answer counts only if its token is ours: a copy of this database may share the bus. */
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

/** Two seconds' worth. A member that has lost Redis leaves sooner. */
const UNHEARD_BEATS = 4;

/** Warns of a member that beats in the database but is not heard, for which every write waits. */
class UnheardMembers {
  private readonly logger = new Logger('Changes');
  /** Each member's count of beats at the first poll after it was last heard. */
  private readonly silences = new Map<number, { since: number; warned: boolean }>();

  constructor(private readonly waitMs: number) {}

  heard(member: number): void {
    this.silences.delete(member);
  }

  review(members: ReadonlyMap<number, number>, self: number): void {
    for (const member of this.silences.keys()) if (!members.has(member)) this.heard(member);
    for (const [member, beats] of members) {
      const silence = this.silences.get(member) ?? { since: beats, warned: false };
      this.silences.set(member, silence);
      if (member === self || silence.warned || beats - silence.since < UNHEARD_BEATS) continue;
      silence.warned = true;
      this.logger.warn(
        `Each write waits ${Math.round(this.waitMs)} ms, since another instance holds a lease but is not heard on Redis. All instances must use the same Redis, and reach it`,
        { member },
      );
    }
  }
}
