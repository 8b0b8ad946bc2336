import { EventEmitter } from 'node:events';
import { Injectable, Logger } from '@nestjs/common';
import { Clock, metrics } from '../common/index.js';
import { Database } from '../database/index.js';
import { Follower } from './follower.js';
import { Lease } from './lease.js';
import { MemberTable } from './member-table.js';
import { RevisionBus, type Announcement } from './revision-bus.js';

/** The margin covers clocks that run at slightly different rates. */
const LEASES_TO_WAIT = 1.1;
const MAX_UNCHECKED_ANSWERS = 64;
const MAX_STRANGERS = 1000;

/** Holds a write's answer back until no lease holder can serve what the write replaced. */
@Injectable()
export class Acknowledgements extends EventEmitter<{ reviewed: [] }> {
  /** No lease holder lacks this revision. */
  revision = -1;

  /** Per member: the highest revision that it surely has, and answers still ahead of us. */
  private readonly answers = new Map<number, { revision: number; unchecked: Announcement[] }>();
  private readonly waiters = new Set<{ revision: number; release(): void }>();
  /** Heads past `revision`, and by when every member will have polled them or lost its lease. */
  private heads: { revision: number; dueMs: number }[] = [];
  private cancelReview?: () => void;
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
    super();
    this.waitMs = database.leaseMs * LEASES_TO_WAIT;
    this.unheard = new UnheardMembers(this.waitMs);
    bus.on('announcement', (announcement) => this.record(announcement));
    follower.on('reset', () => {
      this.answers.clear();
      [this.revision, this.heads] = [-1, []];
      this.hold();
    });
    follower.on('polled', ({ head, evictions, members }) => {
      if (head > (this.heads.at(-1)?.revision ?? this.revision)) {
        this.heads.push({ revision: head, dueMs: clock.now() + this.waitMs });
      }
      this.unheard.review(members, lease.id);
      // A new instance cannot tell how recent an eviction is, so it waits for any.
      if (evictions !== this.evictions) this.hold();
      this.evictions = evictions;
      this.review();
    });
  }

  /**
   * Call it after COMMIT has returned, even if nothing was changed: a refusal or a replay reveals
   * writes that may not have been acknowledged yet. It never rejects. Without the revision
   * that a poll after the commit has reached, it polls.
   */
  settle(revision?: number): Promise<void> {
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
      const waitFor = (polled: number) => {
        waiter.revision = polled;
        this.review();
      };
      if (revision !== undefined) waitFor(revision);
      else
        this.follower.poll().then(
          () => waitFor(this.follower.polledHead),
          () => undefined,
        );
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

  private record(announcement: Announcement): void {
    const { member } = announcement;
    if (member === 0) return;
    this.unheard.heard(member);
    const answer = this.answers.get(member) ?? { revision: -1, unchecked: [] };
    if (answer.unchecked.length === MAX_UNCHECKED_ANSWERS) answer.unchecked.pop();
    answer.unchecked.push(announcement);
    if (this.answers.size > this.memberTable.members.size + MAX_STRANGERS) this.answers.clear();
    this.answers.set(member, answer);
    this.review();
  }

  private hold(): void {
    this.holdUntilMs = this.clock.now() + this.waitMs;
  }

  private review(): void {
    const nowMs = this.clock.now();
    let answered = this.follower.polledHead;
    for (const member of this.memberTable.members.keys()) {
      if (member !== this.lease.id) answered = Math.min(answered, this.revisionOf(member));
    }
    if (nowMs >= this.holdUntilMs) this.revision = Math.max(this.revision, answered);
    for (let head; (head = this.heads[0]); this.heads.shift()) {
      if (head.revision > this.revision && head.dueMs > nowMs) break;
      this.revision = Math.max(this.revision, head.revision);
    }
    this.cancelReview?.();
    const [next] = this.heads;
    this.cancelReview = next && this.clock.after(next.dueMs - nowMs, () => this.review());
    for (const waiter of this.waiters) if (waiter.revision <= this.revision) waiter.release();
    this.emit('reviewed');
  }

  /** An answer counts only if its token is ours: a copy of this database may share the bus. */
  private revisionOf(member: number): number {
    const answer = this.answers.get(member);
    if (!answer) return -1;
    const { history } = this.follower;
    answer.unchecked = answer.unchecked.filter((stamp) => {
      if (history.knows(stamp)) {
        answer.revision = Math.max(answer.revision, stamp.revision);
        history.noteSynced(Math.min(stamp.synced ?? -1, stamp.revision));
      }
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
