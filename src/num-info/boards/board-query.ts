import type { Demand, Tag } from '#cache';
import type { CounterQuery } from '../read/counter-query.js';
import type { ScanLanes } from '../read/scan-lanes.js';
import type { Board } from './board.js';
import type { Boards } from './boards.js';

/** What all reads of one prefix share. */
export interface BoardScope {
  boards: Boards;
  lanes: ScanLanes;
  prefix: string;
  tags: readonly Tag[];
}

/** One read, as a board answers it and as SQL does. */
export interface Ways<Value> extends Pick<CounterQuery<Value>, 'codec' | 'absence' | 'forKey'> {
  fromBoard(board: Board): Value;
  scan(demand: Demand): Promise<Value>;
}

/** A rank, a page by value or a sum: from the prefix's board where there is one. */
export class BoardQuery<Value> implements CounterQuery<Value> {
  readonly tags;
  readonly codec;
  readonly absence;
  readonly forKey;
  /** There are as many such answers as counters, and each is cheap. */
  readonly isTransient;
  ttlMs?: number;

  constructor(
    readonly key: string,
    private readonly scope: BoardScope,
    private readonly ways: Ways<Value>,
  ) {
    this.tags = scope.tags;
    this.codec = ways.codec;
    this.absence = ways.absence;
    this.forKey = ways.forKey;
    this.isTransient = ways.forKey !== undefined;
  }

  reveals(): string[] {
    return [this.scope.prefix];
  }

  derive(): Value | undefined {
    const live = this.scope.boards.get(this.scope.prefix);
    this.ttlMs = live && live.expiresAt - Date.now();
    return live && this.ways.fromBoard(live.board);
  }

  async load(demand: Demand): Promise<Value> {
    const { boards, lanes, prefix } = this.scope;
    const derived = this.derive();
    if (derived !== undefined) return derived;
    const isLarge = await lanes.isLarge(prefix);
    boards.noteScan(prefix, isLarge);
    const scan = this.ways.scan(demand);
    // Long scans run one at a time, so most callers get their answer sooner from the board.
    const fromBoard =
      isLarge &&
      boards.afterPass(prefix, demand.remainingMs)?.then(() => {
        const value = demand.isWanted() ? this.derive() : undefined;
        return value === undefined ? scan : value;
      });
    if (!fromBoard) return scan;
    const value = await Promise.any([scan, fromBoard]).catch(() => scan);
    // It ends the other.
    demand.isAbandoned = true;
    return value;
  }
}
