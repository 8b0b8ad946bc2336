const CHUNK_SLOTS = 512;
const FIRST_CHUNK_SLOTS = 16;

/** A place in the order. */
export interface Place {
  /** A number that never falls along the order. It spares most steps of a search a cache miss. */
  hint: number;
  /** Asked only of slots with an equal hint. */
  isBefore(slot: number): boolean;
}

interface Chunk {
  slots: Uint32Array;
  hints: Float64Array;
  size: number;
}

const chunkFor = (room: number): Chunk => ({
  slots: new Uint32Array(room),
  hints: new Float64Array(room),
  size: 0,
});

/** A sorted list of 32-bit numbers. It is kept in chunks, so that a change moves few of them. */
export class SortedSlots {
  size = 0;

  /** Only a lone chunk may be empty, or have less room than `CHUNK_SLOTS`. */
  private readonly chunks = [chunkFor(FIRST_CHUNK_SLOTS)];
  /** The last hint of each chunk. */
  private readonly ends = [0];
  /** A Fenwick tree of the chunks' sizes. It is made again after chunks have come or gone. */
  private sums?: Int32Array;

  get bytes(): number {
    const { slots, hints } = this.chunk(0);
    return this.chunks.length * (slots.byteLength + hints.byteLength);
  }

  countBefore(place: Place): number {
    const [index, sums] = [this.chunkOf(place), this.tree()];
    let count = offsetIn(this.chunk(index), place);
    for (let node = index; node > 0; node &= node - 1) count += sums[node] as number;
    return count;
  }

  /** The slot at that place, unless it is the end. */
  at(place: Place): number | undefined {
    const chunk = this.chunk(this.chunkOf(place));
    const offset = offsetIn(chunk, place);
    return offset < chunk.size ? chunk.slots[offset] : undefined;
  }

  slice(start: number, end: number): number[] {
    const sums = this.tree();
    let [index, offset] = [0, start];
    for (let step = 2 ** (31 - Math.clz32(this.chunks.length)); step > 0; step >>= 1) {
      const skipped = sums[index + step] ?? Infinity;
      if (skipped > offset) continue;
      index += step;
      offset -= skipped;
    }
    const slots: number[] = [];
    for (const count = Math.min(end, this.size) - start; slots.length < count; offset = 0) {
      const chunk = this.chunk(index++);
      while (offset < chunk.size && slots.length < count)
        slots.push(chunk.slots[offset++] as number);
    }
    return slots;
  }

  insert(slot: number, place: Place): void {
    const index = this.chunkOf(place);
    const chunk = this.chunk(index);
    const offset = offsetIn(chunk, place);
    chunk.slots.copyWithin(offset + 1, offset, chunk.size)[offset] = slot;
    chunk.hints.copyWithin(offset + 1, offset, chunk.size)[offset] = place.hint;
    this.resize(index, 1);
    if (chunk.size < chunk.slots.length) return;
    // A load comes in the order of keys, and would leave every chunk half empty.
    const isAppended = index === this.chunks.length - 1 && offset === chunk.size - 1;
    this.makeRoom(index, isAppended ? CHUNK_SLOTS - FIRST_CHUNK_SLOTS : CHUNK_SLOTS / 2);
  }

  /** Removes the slot at that place. */
  remove(place: Place): void {
    const index = this.chunkOf(place);
    const chunk = this.chunk(index);
    const offset = offsetIn(chunk, place);
    chunk.slots.copyWithin(offset, offset + 1, chunk.size);
    chunk.hints.copyWithin(offset, offset + 1, chunk.size);
    this.resize(index, -1);
    if (!this.merge(index) && index > 0) this.merge(index - 1);
  }

  private chunk(index: number): Chunk {
    return this.chunks[index] as Chunk;
  }

  private chunkOf(place: Place): number {
    let low = 0;
    for (let high = this.chunks.length - 1; low < high;) {
      const middle = (low + high) >> 1;
      const end = this.ends[middle] as number;
      if (end < place.hint || (end === place.hint && place.isBefore(this.lastOf(middle))))
        low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private lastOf(index: number): number {
    const { slots, size } = this.chunk(index);
    return slots[size - 1] as number;
  }

  private noteEnd(index: number): void {
    const { hints, size } = this.chunk(index);
    this.ends[index] = hints[size - 1] ?? 0;
  }

  private resize(index: number, by: number): void {
    const { sums } = this;
    this.size += by;
    this.chunk(index).size += by;
    this.noteEnd(index);
    if (!sums) return;
    for (let node = index + 1; node < sums.length; node += node & -node)
      (sums[node] as number) += by;
  }

  private makeRoom(index: number, kept: number): void {
    const full = this.chunk(index);
    const next = chunkFor(Math.min(2 * full.size, CHUNK_SLOTS));
    if (full.size < CHUNK_SLOTS) {
      this.chunks[index] = moveTail(full, 0, next);
      return;
    }
    this.chunks.splice(index + 1, 0, moveTail(full, kept, next));
    this.ends.splice(index, 0, 0);
    this.noteEnd(index);
    this.sums = undefined;
  }

  /** Joins a chunk and the next, if they are sparse or one is empty. */
  private merge(index: number): boolean {
    const [left, right] = [this.chunk(index), this.chunks[index + 1]];
    if (!right) return false;
    if (left.size > 0 && right.size > 0 && left.size + right.size > CHUNK_SLOTS / 2) return false;
    moveTail(right, 0, left);
    this.chunks.splice(index + 1, 1);
    this.ends.splice(index + 1, 1);
    this.noteEnd(index);
    this.sums = undefined;
    return true;
  }

  private tree(): Int32Array {
    if (this.sums) return this.sums;
    const sums = new Int32Array(this.chunks.length + 1);
    for (let node = 1; node < sums.length; node++) {
      const sum = ((sums[node] as number) += this.chunk(node - 1).size);
      const parent = node + (node & -node);
      if (parent < sums.length) (sums[parent] as number) += sum;
    }
    return (this.sums = sums);
  }
}

function offsetIn({ slots, hints, size }: Chunk, place: Place): number {
  let low = 0;
  for (let high = size; low < high;) {
    const middle = (low + high) >> 1;
    const hint = hints[middle] as number;
    if (hint < place.hint || (hint === place.hint && place.isBefore(slots[middle] as number)))
      low = middle + 1;
    else high = middle;
  }
  return low;
}

function moveTail(from: Chunk, start: number, to: Chunk): Chunk {
  to.slots.set(from.slots.subarray(start, from.size), to.size);
  to.hints.set(from.hints.subarray(start, from.size), to.size);
  to.size += from.size - start;
  from.size = start;
  return to;
}
