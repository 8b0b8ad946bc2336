import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Injectable, Logger, type OnModuleDestroy } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Chores, Follower, late, messageOf, Serial, withDeadline } from '#cache';
import { Settings } from '../../config/index.js';
import { filterTag } from '../keys.js';
import type { Counter } from '../num-info.entity.js';
import { ChangeFeed, type Changes } from '../read/change-feed.js';
import { PrefixScanner } from '../read/prefix-scanner.js';
import { LiveBoard, SLICE_ROWS } from './live-board.js';

/** Unless a prefix is large and whole, it gets a board only once it is scanned this often. */
const SCANS_A_MINUTE = 3;
const IDLE_MS = 10_000;
const SWEEP_MS = 5000;
/** After a pass has failed, the next waits this many times as long as it had run. */
const BACKOFF = { noRoom: 30, other: 10 };
const LEAST_BACKOFF_MS = 1000;
const WARN_EVERY_MS = 60_000;
/** All who wait for a board are answered in one turn. */
const MAX_WAITING = 256;

const NO_ROOM = new Error('it does not fit in BOARD_MEMORY_MB');
const OBSCURED = new Error('a write did not say what it changed');
const RESET = new Error('the cache was dropped');
const UNNEEDED = new Error('its board is not needed');

/** Other prefixes come in endless overlapping spellings, which must not crowd these out. */
const isWhole = (prefix: string) => prefix === '' || prefix.endsWith(':');

/** Boards in use do not push each other out, and one that may never fit pushes out no equal. */
function givesWay(other: LiveBoard, to: LiveBoard): boolean {
  if (other.usedAt < Date.now() - IDLE_MS) return true;
  if (isWhole(other.board.prefix) !== isWhole(to.board.prefix)) return isWhole(to.board.prefix);
  return !other.isReady && (to.isReady || other.countedBytes > to.countedBytes);
}

/** Which prefixes have a board. Boards follow the log, and share a bound on their memory. */
@Injectable()
export class Boards implements OnModuleDestroy {
  bytes = 0;

  private readonly boards = new Map<string, LiveBoard>();
  /** The lengths of their prefixes, by which a key finds its boards. */
  private lengths = new Set<number>();
  private readonly scans = new LRUCache<string, number>({ max: 50_000, ttl: 60_000 });
  private readonly backoffs = new LRUCache<string, true>({ max: 50_000, ttl: LEAST_BACKOFF_MS });
  private readonly warned = new LRUCache<string, true>({ max: 100, ttl: WARN_EVERY_MS });
  private readonly slices = new Serial();
  private readonly logger = new Logger('Boards');
  private waiting = 0;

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
      obscured: (mayName) =>
        this.dropAll(OBSCURED, ({ board }) => mayName(filterTag(board.prefix))),
    });
    follower.on('reset', () => this.dropAll(RESET));
    chores.every(SWEEP_MS, 'board expiry', () => {
      this.dropAll(UNNEEDED, ({ pass, expiresAt }) => !pass && expiresAt <= Date.now());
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
    const isDue = !live.pass && live.expiresAt - now < this.settings.cacheTtlMs / 2;
    if (isDue && live.board.isSparse) this.drop(live, UNNEEDED);
    else if (isDue) this.startPass(live);
    return live.expiresAt > now ? live : undefined;
  }

  /** Call it for each scan. It starts a board if one is due. */
  noteScan(prefix: string, isLarge: boolean): void {
    const scans = (this.scans.get(prefix) ?? 0) + 1;
    this.scans.set(prefix, scans, { noUpdateTTL: true });
    const isDue = (isLarge && isWhole(prefix)) || scans >= SCANS_A_MINUTE;
    if (!isDue || this.settings.boardMemoryBytes === 0) return;
    if (this.boards.has(prefix) || this.backoffs.has(prefix)) return;
    const live = new LiveBoard(prefix);
    this.boards.set(prefix, live);
    this.lengths.add(prefix.length);
    this.startPass(live);
  }

  /** Resolves when the prefix's pass ends. Gives nothing if there is none, or too many wait. */
  afterPass(prefix: string, waitMs: number): Promise<unknown> | undefined {
    const pass = this.boards.get(prefix)?.pass;
    if (!pass || this.waiting >= MAX_WAITING) return undefined;
    this.waiting++;
    return withDeadline(pass, waitMs, late).finally(() => this.waiting--);
  }

  onModuleDestroy(): void {
    this.dropAll(UNNEEDED);
  }

  private apply({ removed, stored }: Changes): void {
    for (const key of removed) this.change(key);
    for (const counter of stored) this.change(counter.info_key, counter);
  }

  private change(key: string, counter?: Counter): void {
    for (const length of this.lengths) {
      const live = length <= key.length && this.boards.get(key.slice(0, length));
      if (!live) continue;
      try {
        live.apply(key, counter);
        this.account(live);
      } catch (error) {
        this.giveUp(live, error as Error, 0);
      }
    }
  }

  private startPass(live: LiveBoard): void {
    const { prefix } = live.board;
    const beganAt = Date.now();
    const readSlice = async (after?: string) => {
      this.account(live);
      const rows = await this.slices.run(async () => {
        // On SQLite a query never yields.
        await endOfTurn();
        return live.end ? [] : this.scanner.slice(prefix, after, SLICE_ROWS);
      });
      if (!live.end) await this.follower.poll();
      if (live.end) throw live.end;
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
      .catch((error: unknown) => this.giveUp(live, error as Error, Date.now() - beganAt))
      .finally(() => (live.pass = undefined));
  }

  /** Counts what the board has grown by, and throws if no room can be made for it. */
  private account(live: LiveBoard): void {
    if (live.end) return;
    this.bytes += live.board.bytes - live.countedBytes;
    live.countedBytes = live.board.bytes;
    const isFull = () => this.bytes > this.settings.boardMemoryBytes;
    if (isFull())
      this.dropAll(NO_ROOM, (other) => other !== live && isFull() && givesWay(other, live));
    if (isFull()) throw NO_ROOM;
  }

  private giveUp(live: LiveBoard, reason: Error, spentMs: number): void {
    const { prefix } = live.board;
    this.drop(live, reason);
    const ttl =
      reason === NO_ROOM
        ? Math.max(IDLE_MS, BACKOFF.noRoom * spentMs)
        : Math.max(LEAST_BACKOFF_MS, BACKOFF.other * spentMs);
    this.backoffs.set(prefix, true, { ttl });
    const warning = `A prefix is scanned for each read, since ${messageOf(reason)}`;
    if (reason === UNNEEDED || this.warned.has(warning)) return;
    this.warned.set(warning, true);
    this.logger.warn(warning, { prefix });
  }

  private dropAll(reason: Error, isDropped: (live: LiveBoard) => boolean = () => true): void {
    const lengths = new Set<number>();
    for (const [prefix, live] of this.boards) {
      if (isDropped(live)) this.drop(live, reason);
      else lengths.add(prefix.length);
    }
    this.lengths = lengths;
  }

  private drop(live: LiveBoard, reason: Error): void {
    if (live.end) return;
    live.end = reason;
    this.boards.delete(live.board.prefix);
    this.bytes -= live.countedBytes;
  }
}
