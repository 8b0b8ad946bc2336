import { Injectable, Logger, type OnModuleDestroy } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Chores, Follower, messageOf, Serial } from '#cache';
import { Settings } from '../../config/index.js';
import { filterTag } from '../keys.js';
import { ChangeFeed, type Changes } from '../read/change-feed.js';
import { PrefixScanner } from '../read/prefix-scanner.js';
import { LiveBoard, SLICE_ROWS } from './live-board.js';

/** A small prefix is quick to scan, so it gets a board only once it is scanned this often. */
const SCANS_A_MINUTE = 3;
const IDLE_MS = 10_000;
const SWEEP_MS = 5000;
/** After a pass has failed, the next waits this many times as long as it had run. */
const BACKOFF = 10;
const LEAST_BACKOFF_MS = 1000;

const NO_ROOM = new Error('it does not fit in BOARD_MEMORY_MB');

/** Which prefixes have a board. Boards follow the log, and share a bound on their memory. */
@Injectable()
export class Boards implements OnModuleDestroy {
  bytes = 0;

  private readonly boards = new Map<string, LiveBoard>();
  /** The lengths of their prefixes, by which a key finds its boards. */
  private lengths = new Set<number>();
  private readonly scans = new LRUCache<string, number>({ max: 50_000, ttl: 60_000 });
  private readonly backoffs = new LRUCache<string, true>({ max: 50_000, ttl: LEAST_BACKOFF_MS });
  private readonly slices = new Serial();
  private readonly logger = new Logger('Boards');

  constructor(
    private readonly settings: Settings,
    private readonly follower: Follower,
    private readonly scanner: PrefixScanner,
    feed: ChangeFeed,
    chores: Chores,
  ) {
    feed.follow({
      isInterested: () => this.boards.size > 0,
      changed: (changes) => this.apply(changes),
      obscured: (mayName) => this.dropWhere(({ board }) => mayName(filterTag(board.prefix))),
    });
    follower.on('reset', () => this.dropWhere(() => true));
    chores.every(SWEEP_MS, 'board expiry', () => {
      this.dropWhere(({ pass, expiresAt }) => !pass && expiresAt <= Date.now());
      return Promise.resolve();
    });
  }

  get count(): number {
    return this.boards.size;
  }

  /** The prefix's board, as of the last applied entry, if it is ready. */
  get(prefix: string): LiveBoard | undefined {
    const live = this.boards.get(prefix);
    if (!live) return undefined;
    const now = (live.usedAt = Date.now());
    if (!live.pass && live.expiresAt - now < this.settings.cacheTtlMs / 2) this.startPass(live);
    return live.expiresAt > now ? live : undefined;
  }

  /** Call it for each scan. If a board is on its way, it gives the pass that fills it. */
  noteScan(prefix: string, isLarge: boolean): Promise<void> | undefined {
    const scans = (this.scans.get(prefix) ?? 0) + 1;
    this.scans.set(prefix, scans, { noUpdateTTL: true });
    const isDue = (isLarge || scans >= SCANS_A_MINUTE) && this.settings.boardMemoryBytes > 0;
    if (isDue && !this.boards.has(prefix) && !this.backoffs.has(prefix)) {
      const live = new LiveBoard(prefix);
      this.boards.set(prefix, live);
      this.lengths.add(prefix.length);

      this.startPass(live);
    }
    return this.boards.get(prefix)?.pass;
  }

  onModuleDestroy(): void {
    this.dropWhere(() => true);
  }

  private apply({ removed, stored }: Changes): void {
    for (const key of removed) this.change(key);
    for (const counter of stored) this.change(counter.info_key, counter);
  }

  private change(...[key, counter]: Parameters<LiveBoard['apply']>): void {
    for (const length of this.lengths) {
      const live = length <= key.length && this.boards.get(key.slice(0, length));
      if (!live) continue;
      try {
        live.apply(key, counter);
        this.account(live);
      } catch (error) {
        this.giveUp(live, error, 0);
      }
    }
  }

  private startPass(live: LiveBoard): void {
    const { prefix } = live.board;
    const beganAt = Date.now();
    const readSlice = async (after?: string) => {
      this.account(live);
      const rows = await this.slices.run(() => this.scanner.slice(prefix, after, SLICE_ROWS));
      await this.follower.poll();
      if (this.boards.get(prefix) !== live) throw new Error('a write did not say what it changed');
      return rows;
    };
    live.pass = live
      .readTable(readSlice)
      .then(() => {
        this.account(live);
        // From the start, since a change by hand may have come just behind the pass.
        live.expiresAt = beganAt + this.settings.cacheTtlMs;
        if (live.expiresAt <= Date.now()) throw new Error('reading it outlasts CACHE_TTL_SECONDS');
      })
      .catch((error: unknown) => this.giveUp(live, error, Date.now() - beganAt))
      .finally(() => (live.pass = undefined));
  }

  /** Counts what the board has grown by, and throws if no room can be made for it. */
  private account(live: LiveBoard): void {
    const { board } = live;
    if (this.boards.get(board.prefix) !== live) return;
    this.bytes += board.bytes - live.countedBytes;
    live.countedBytes = board.bytes;
    const isFull = () => this.bytes > this.settings.boardMemoryBytes;
    if (!isFull()) return;
    // Boards in use do not push each other out in turn. Only a far cheaper scan gives way.
    const idleAt = Date.now() - IDLE_MS;
    const givesWay = (other: LiveBoard) =>
      other.usedAt < idleAt || other.board.bytes < board.bytes / 10;
    this.dropWhere((other) => other !== live && isFull() && givesWay(other));
    if (isFull()) throw NO_ROOM;
  }

  private giveUp(live: LiveBoard, error: unknown, spentMs: number): void {
    const { prefix, size } = live.board;
    this.drop(live);
    const leastMs = error === NO_ROOM ? this.settings.cacheTtlMs : LEAST_BACKOFF_MS;
    this.backoffs.set(prefix, true, { ttl: Math.max(leastMs, BACKOFF * spentMs) });
    if (size < SLICE_ROWS) return;
    this.logger.warn(`A prefix is scanned for each read, since ${messageOf(error)}`, { prefix });
  }

  private dropWhere(isDropped: (live: LiveBoard) => boolean): void {
    const lengths = new Set<number>();
    for (const [prefix, live] of this.boards) {
      if (isDropped(live)) this.drop(live);
      else lengths.add(prefix.length);
    }
    this.lengths = lengths;
  }

  private drop(live: LiveBoard): void {
    if (this.boards.get(live.board.prefix) !== live) return;
    this.boards.delete(live.board.prefix);
    this.bytes -= live.countedBytes;
  }
}
