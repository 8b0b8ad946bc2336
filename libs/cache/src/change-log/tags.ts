import { crc32 } from 'node:zlib';
import { randomId } from '../common/index.js';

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

/** Named by every write that is made to the table through TypeORM. */
export const tableTag = (table: string): Tag => tag(`table:${table}`);

/** Named beside a table's tag by a write whose rows are not known. */
export const bulkTagOf = (table: Tag): Tag => ~table >>> 0 || 1;

/** Tokens from here up mark an entry that names its rows, or else a bulk tag. */
const FIRST_TOKEN = 2 ** 48;

export const newToken = () => FIRST_TOKEN + randomId();

/** 0.1.0, which may run beside this one, reads an entry's text as base64, and so stops at the `=`. */
const DATA_MARK = '=:';

/** What an entry says. */
export interface Content {
  readonly tags: readonly Tag[];
  /** The host's account of what changed, in ASCII. */
  readonly data?: string;
}

export const encodeContent = (tags: ReadonlySet<Tag>, data?: string) =>
  encodeTags(tags) + (data === undefined ? '' : DATA_MARK + data);

export function decodeContent(token: number, stored: string): Content {
  const [encoded = '', data] = stored.split(DATA_MARK, 2);
  const tags = decodeTags(encoded);
  // 0.1.0 names only the tables that it writes.
  return { tags: token >= FIRST_TOKEN ? tags : [...tags, ...tags.map(bulkTagOf)], data };
}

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
