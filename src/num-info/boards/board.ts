import { areEqual, type Counter } from '../num-info.entity.js';
import type { Position } from '../read/cursor.js';
import type { Run, RunInBoard } from '../read/ranking.js';
import type { ListDto, RankDto, Sort } from '../read/read.dto.js';
import { Records } from './records.js';
import { SortedSlots } from './sorted-slots.js';

/** What even an empty board takes on the heap. */
const OVERHEAD_BYTES = 4000;

/** The counters of one prefix, by key and by value. */
export class Board {
  sum = 0n;

  private readonly records: Records;
  private readonly byKey = new SortedSlots();
  /** Highest first. The other order is read from it backwards. */
  private readonly byValue = new SortedSlots();

  constructor(readonly prefix: string) {
    this.records = new Records(prefix);
  }

  get size(): number {
    return this.byKey.size;
  }

  get bytes(): number {
    return OVERHEAD_BYTES + this.records.bytes + this.byKey.bytes + this.byValue.bytes;
  }

  /** Whether a new board of the same counters would be far smaller. */
  get isSparse(): boolean {
    return this.records.freeBytes > this.bytes / 2;
  }

  set(counter: Counter): void {
    const found = this.find(counter.info_key);
    if (found && areEqual(found.counter, counter)) return;
    if (found) this.remove(found);
    this.add(counter);
  }

  /** For a key that the board is known to lack. */
  add(counter: Counter): void {
    const { records } = this;
    const slot = records.add(counter);
    this.byKey.insert(slot, records.placeOfKey(counter.info_key));
    this.byValue.insert(slot, records.placeOfValue(counter.info_num, counter.id, slot));
    this.sum += counter.info_num;
  }

  delete(key: string): void {
    const found = this.find(key);
    if (found) this.remove(found);
  }

  /** The counters with keys above `after`, up to and with `last`. Either end may be open. */
  between(after?: string, last?: string, limit = Infinity): Counter[] {
    const upTo = (key: string) => this.byKey.countBefore(this.records.placeOfKey(key, true));
    const start = after === undefined ? 0 : upTo(after);
    const end = last === undefined ? this.size : upTo(last);
    return this.records.getAll(this.byKey.slice(start, Math.min(end, start + limit)));
  }

  /** A page, and one counter more. */
  list({ sort, limit, offset = 0, ties }: ListDto, last?: Position): Run {
    const start = last ? this.countBefore(sort, last.info_num, last.id + 1) : offset;
    return this.runOf(sort, this.slice(sort, start, start + limit + 1), start, ties);
  }

  around(key: string, { sort, around, ties }: RankDto): RunInBoard | null {
    const counter = this.find(key)?.counter;
    if (!counter) return null;
    const position = this.countBefore(sort, counter.info_num, counter.id);
    const start = Math.max(0, position - around);
    const items = around === 0 ? [counter] : this.slice(sort, start, position + around + 1);
    const { ahead, better } = this.runOf(sort, items, start, ties);
    return { items, ahead, better, total: this.size };
  }

  private find(key: string) {
    const slot = this.byKey.at(this.records.placeOfKey(key));
    if (slot === undefined) return undefined;
    const counter = this.records.get(slot);
    return counter.info_key === key ? { slot, counter } : undefined;
  }

  private remove({ slot, counter }: { slot: number; counter: Counter }): void {
    const { records } = this;
    this.byKey.remove(records.placeOfKey(counter.info_key));
    this.byValue.remove(records.placeOfValue(counter.info_num, counter.id, slot));
    records.remove(slot);
    this.sum -= counter.info_num;
  }

  private runOf(sort: Sort, items: Counter[], ahead: number, ties: RankDto['ties']): Run {
    const first = ties === 'shared' && items[0];
    return { items, ahead, better: first ? this.countBefore(sort, first.info_num, -Infinity) : 0 };
  }

  private countBefore(sort: Sort, value: bigint, id: number): number {
    const above = this.byValue.countBefore(this.records.placeOfValue(value, id));
    if (sort === '-info_num') return above;
    const [start, end] = this.tiesOf(value);
    return this.size - end + (above - start);
  }

  /** Where the counters of one value start and end in `byValue`. */
  private tiesOf(value: bigint): [number, number] {
    const upTo = (id: number) => this.countBefore('-info_num', value, id);
    return [upTo(-Infinity), upTo(Infinity)];
  }

  private slice(sort: Sort, start: number, end: number): Counter[] {
    if (sort === '-info_num') return this.records.getAll(this.byValue.slice(start, end));
    const [from, to] = [Math.max(0, this.size - end), Math.max(0, this.size - start)];
    const mirrored = this.records.getAll(this.byValue.slice(from, to));
    // Ties go by id in both orders, so of a tie that an end cuts, the other part is the right one.
    for (const value of new Set([mirrored[0]?.info_num, mirrored.at(-1)?.info_num])) {
      if (value === undefined) continue;
      const [first, last] = this.tiesOf(value);
      const [low, high] = [Math.max(first, from), Math.min(last, to)];
      const others = this.byValue.slice(first + last - high, first + last - low);
      mirrored.splice(low - from, others.length, ...this.records.getAll(others));
    }
    return mirrored.sort((a, b) => Number(a.info_num - b.info_num));
  }
}
