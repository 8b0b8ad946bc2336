import { hash } from 'node:crypto';
import { messageOf } from '../common/index.js';
import type { RedisClient } from './connect.js';

/** A Lua script on keys of one slot. Callers' text reaches it only as KEYS and ARGV. */
export class Script<Reply> {
  readonly sha: string;

  constructor(readonly source: string) {
    this.sha = hash('sha1', source);
  }

  /** NOSCRIPT means that nothing ran, so it is the one error after which a second send is safe. */
  async run(client: RedisClient, keys: string[], args: (string | number)[]): Promise<Reply> {
    try {
      return (await client.evalsha(this.sha, keys.length, ...keys, ...args)) as Reply;
    } catch (error) {
      if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
      return (await client.eval(this.source, keys.length, ...keys, ...args)) as Reply;
    }
  }
}

const SLOTS = 16_384;

/** For each slot, a number whose digits hash to it. Filled as far as it is needed. */
const tags = new Map<number, number>();
let tried = 0;

/** The part of a key, in braces, that decides its Redis Cluster slot. */
export const hashTagOf = (key: string) => /^[^{]*\{([^}]+)\}/.exec(key)?.[1];

/** A hash tag that puts other keys in this key's slot. The key itself may hold a brace. */
export function tagBeside(key: string): string {
  const slot = slotOf(hashTagOf(key) ?? key);
  for (; !tags.has(slot); tried++) {
    const found = slotOf(String(tried));
    if (!tags.has(found)) tags.set(found, tried);
  }
  return `{${String(tags.get(slot))}}`;
}

/** CRC-16/XMODEM. ioredis's own function differs from Redis for a key such as `{}{a}`. */
function slotOf(text: string): number {
  let crc = 0;
  for (const byte of Buffer.from(text)) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return crc % SLOTS;
}
