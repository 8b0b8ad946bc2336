const CHUNK_SLOTS = 1024;
const FIRST_CHUNK_SLOTS = 16;

/** Names a place in the order: true of every slot before it, and of no other. */
export type IsBefore = (slot: number) => boolean;

interface Chunk {
  slots: Uint32Array;
  size: number;
}

/** A sorted list of 32-bit numbers. It is kept in chunks, so that a change moves few of them. */
export class SortedSlots {
  size = 0;

  /** Only a lone chunk may be empty, or shorter than `CHUNK_SLOTS`. */
  private readonly chunks: Chunk[] = [{ slots: new Uint32Array(FIRST_CHUNK_SLOTS), size: 0 }];
  /** A Fenwick tree of the chunks' sizes. It is made again after chunks have come or gone. */
  private sums?: Int32Array;

  get bytes(): number {
    return this.chunks.length * this.chunk(0).slots.byteLength;
  }

  countBefore(isBefore: IsBefore): number {
    const [index, sums] = [this.chunkOf(isBefore), this.tree()];
    let count = offsetIn(this.chunk(index), isBefore);
    for (let node = index; node > 0; node &= node - 1) count += sums[node] as number;
    return count;
  }

  /** The slot at that place, unless it is the end. */
  at(isBefore: IsBefore): number | undefined {
    const chunk = this.chunk(this.chunkOf(isBefore));
    const offset = offsetIn(chunk, isBefore);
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

  insert(slot: number, isBefore: IsBefore): void {
    const index = this.chunkOf(isBefore);
    const chunk = this.chunk(index);
    const offset = offsetIn(chunk, isBefore);
    chunk.slots.copyWithin(offset + 1, offset, chunk.size)[offset] = slot;
    this.resize(index, 1);
    if (chunk.size === chunk.slots.length) this.makeRoom(index);
  }

  /** Removes the slot at that place. */
  remove(isBefore: IsBefore): void {
    const index = this.chunkOf(isBefore);
    const chunk = this.chunk(index);
    const offset = offsetIn(chunk, isBefore);
    chunk.slots.copyWithin(offset, offset + 1, chunk.size);
    this.resize(index, -1);
    if (!this.merge(index)) this.merge(index - 1);
  }

  private chunk(index: number): Chunk {
    return this.chunks[index] as Chunk;
  }

  private chunkOf(isBefore: IsBefore): number {
    let [low, high] = [0, this.chunks.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      const { slots, size } = this.chunk(middle);
      if (isBefore(slots[size - 1] as number)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private resize(index: number, by: number): void {
    const { sums } = this;
    this.size += by;
    this.chunk(index).size += by;
    if (!sums) return;
    for (let node = index + 1; node < sums.length; node += node & -node)
      (sums[node] as number) += by;
  }

  private makeRoom(index: number): void {
    const chunk = this.chunk(index);
    const slots = new Uint32Array(Math.min(2 * chunk.size, CHUNK_SLOTS));
    if (chunk.size < CHUNK_SLOTS) {
      slots.set(chunk.slots);
      chunk.slots = slots;
      return;
    }
    chunk.size /= 2;
    slots.set(chunk.slots.subarray(chunk.size));
    this.chunks.splice(index + 1, 0, { slots, size: chunk.size });
    this.sums = undefined;
  }

  /** Joins a chunk and the next, if they are sparse or one is empty. */
  private merge(index: number): boolean {
    const [left, right] = [this.chunks[index], this.chunks[index + 1]];
    if (!left || !right) return false;
    if (left.size > 0 && right.size > 0 && left.size + right.size > CHUNK_SLOTS / 2) return false;
    left.slots.set(right.slots.subarray(0, right.size), left.size);
    left.size += right.size;
    this.chunks.splice(index + 1, 1);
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

function offsetIn({ slots, size }: Chunk, isBefore: IsBefore): number {
  let [low, high] = [0, size];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(slots[middle] as number)) low = middle + 1;
    else high = middle;
  }
  return low;
}
