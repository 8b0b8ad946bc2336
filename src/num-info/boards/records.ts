import type { Counter } from '../num-info.entity.js';
import type { Place } from './sorted-slots.js';

// A record holds these, then in UTF-8 the key without its prefix, the name, and any expiry.
const [VALUE, ID, KEY_BYTES, NAME_BYTES, TEXT_BYTES, TEXT] = [0, 8, 16, 18, 20, 22];
const MAX_TEXT_BYTES = 2 ** 16 - 1;
/** As much of a key as a double holds. */
const HINT_BYTES = 6;

// A slot is a page's number, and below it the record's offset there in units of 8 bytes.
const OFFSET_BITS = 17;
const MAX_PAGE_BYTES = 8 << OFFSET_BITS;
const MIN_PAGE_BYTES = 2048;

const offsetOf = (slot: number) => (slot & ((1 << OFFSET_BITS) - 1)) << 3;
const sizeFor = (textBytes: number) => (TEXT + textBytes + 7) & ~7;

// Places are used one at a time, so they share this memory.
const probeKey = Buffer.alloc(MAX_TEXT_BYTES);
const probeValue = new DataView(new ArrayBuffer(8));

/** The counters of one prefix, packed outside the heap, where the garbage collector has no work. */
export class Records {
  bytes = 0;
  /** How much of that removed records have left, for new ones of the same size. */
  freeBytes = 0;

  private readonly texts: Buffer[] = [];
  private readonly views: DataView[] = [];
  /** How much of the last page is taken. */
  private used = 0;
  /** Slots that can be used again, by their size. */
  private readonly free = new Map<number, number[]>();

  constructor(private readonly prefix: string) {}

  add({ id, name, info_key, info_num, expires_at = '', returns_to }: Counter): number {
    const key = info_key.slice(this.prefix.length);
    const [keyBytes, nameBytes] = [Buffer.byteLength(key), Buffer.byteLength(name)];
    const expiry = returns_to === undefined ? expires_at : `${expires_at} ${returns_to}`;
    const textBytes = keyBytes + nameBytes + Buffer.byteLength(expiry);
    if (textBytes > MAX_TEXT_BYTES) throw new RangeError('a key or name is too long');
    const slot = this.allocate(sizeFor(textBytes));
    const [view, at] = [this.view(slot), offsetOf(slot)];
    view.setBigInt64(at + VALUE, info_num);
    view.setFloat64(at + ID, id);
    view.setUint16(at + KEY_BYTES, keyBytes);
    view.setUint16(at + NAME_BYTES, nameBytes);
    view.setUint16(at + TEXT_BYTES, textBytes);
    this.text(slot).write(key + name + expiry, at + TEXT);
    return slot;
  }

  remove(slot: number): void {
    const [view, at] = [this.view(slot), offsetOf(slot)];
    const size = sizeFor(view.getUint16(at + TEXT_BYTES));
    this.free.getOrInsert(size, []).push(slot);
    this.freeBytes += size;
  }

  /** Their ids are read first and together, so that the cache misses overlap. */
  getAll(slots: number[]): Counter[] {
    const ids = slots.map((slot) => this.idOf(slot));
    return slots.map((slot, index) => this.unpack(slot, ids[index] as number));
  }

  get(slot: number): Counter {
    return this.unpack(slot, this.idOf(slot));
  }

  private idOf(slot: number): number {
    return this.view(slot).getFloat64(offsetOf(slot) + ID);
  }

  private unpack(slot: number, id: number): Counter {
    const [view, text, at] = [this.view(slot), this.text(slot), offsetOf(slot)];
    const keyEnd = at + TEXT + view.getUint16(at + KEY_BYTES);
    const nameEnd = keyEnd + view.getUint16(at + NAME_BYTES);
    const end = at + TEXT + view.getUint16(at + TEXT_BYTES);
    // One call decodes both, where each byte is a character.
    const both = text.toString('utf8', at + TEXT, nameEnd);
    const isAscii = both.length === nameEnd - at - TEXT;
    const key = isAscii
      ? both.slice(0, keyEnd - at - TEXT)
      : text.toString('utf8', at + TEXT, keyEnd);
    const counter = {
      id,
      name: both.slice(key.length),
      info_key: this.prefix + key,
      info_num: view.getBigInt64(at + VALUE),
    };
    if (end === nameEnd) return counter;
    const [expires_at, returns_to] = text.toString('utf8', nameEnd, end).split(/ (.*)/s);
    return Object.assign(counter, expires_at && { expires_at }, returns_to && { returns_to });
  }

  /** A key's place in the order of code points, as the database has it. With `orEqual`, just past it. */
  placeOfKey(key: string, orEqual = false): Place {
    const length = probeKey.write(key.slice(this.prefix.length));
    let hint = 0;
    for (let at = 0; at < HINT_BYTES; at++)
      hint = hint * 256 + (at < length ? (probeKey[at] as number) : 0);
    const isBefore = (slot: number) => {
      const [view, at] = [this.view(slot), offsetOf(slot)];
      const own = view.getUint16(at + KEY_BYTES);
      for (let index = 0, end = Math.min(own, length); index < end; index++) {
        const difference = view.getUint8(at + TEXT + index) - (probeKey[index] as number);
        if (difference !== 0) return difference < 0;
      }
      return own < length || (orEqual && own === length);
    };
    return { hint, isBefore };
  }

  /**
   * A place in the order of highest first, and then by id. The slot decides between two records of
   * one id, which a rename by hand leaves for a moment.
   */
  placeOfValue(value: bigint, id: number, ownSlot = 0): Place {
    probeValue.setBigInt64(0, value);
    const [high, low] = [probeValue.getInt32(0), probeValue.getUint32(4)];
    const isBefore = (slot: number) => {
      const [view, at] = [this.view(slot), offsetOf(slot)];
      const difference =
        view.getInt32(at + VALUE) - high ||
        view.getUint32(at + VALUE + 4) - low ||
        id - view.getFloat64(at + ID) ||
        ownSlot - slot;
      return difference > 0;
    };
    return { hint: -(high * 2 ** 32 + low), isBefore };
  }

  private view(slot: number): DataView {
    return this.views[slot >>> OFFSET_BITS] as DataView;
  }

  private text(slot: number): Buffer {
    return this.texts[slot >>> OFFSET_BITS] as Buffer;
  }

  private allocate(size: number): number {
    const reused = this.free.get(size)?.pop();
    if (reused !== undefined) {
      this.freeBytes -= size;
      return reused;
    }
    if (this.used + size > (this.texts.at(-1)?.length ?? 0)) {
      const wanted = Math.max(size, MIN_PAGE_BYTES, Math.ceil(this.bytes / 32) * 8);
      const page = new ArrayBuffer(Math.min(wanted, MAX_PAGE_BYTES));
      this.texts.push(Buffer.from(page));
      this.views.push(new DataView(page));
      this.bytes += page.byteLength;
      this.used = 0;
    }
    const slot = (this.texts.length - 1) * 2 ** OFFSET_BITS + this.used / 8;
    this.used += size;
    return slot;
  }
}
