import { crc32 } from 'node:zlib';

/** The hash of the name of something that can change. A collision costs only a cache miss. */
export type Tag = number;

/** Names one entry of the log. The token tells this history from a restored or copied one. */
export interface Stamp {
  readonly revision: number;
  readonly token: number;
}

/** An entry with this tag invalidates every cached value. */
export const EVERYTHING: Tag = 0;

export const tag = (name: string): Tag => crc32(name) || 1;

/** Named by a write whose rows are not known. Whatever is read from the table depends on it. */
export const tableTag = (table: string): Tag => tag(`table:${table}`);

/** The stored form: base64 of little-endian 32-bit integers. */
export function encodeTags(tags: ReadonlySet<Tag>): string {
  const bytes = Buffer.allocUnsafe(tags.size * 4);
  let offset = 0;
  for (const each of tags) offset = bytes.writeUInt32LE(each, offset);
  return bytes.toString('base64');
}

export function decodeTags(text: string): Tag[] {
  const bytes = Buffer.from(text, 'base64');
  const tags: Tag[] = [];
  for (let offset = 0; offset < bytes.length; offset += 4) tags.push(bytes.readUInt32LE(offset));
  return tags;
}
