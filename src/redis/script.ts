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
