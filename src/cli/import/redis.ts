import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import { Cluster, type Redis } from 'ioredis';
import { connect, invalid, messageOf, StartError, type RedisLocation } from '#cache';
import { shown, type Found } from './row.js';

const PAGE = 500;
const INTEGER = /^-?\d+$/;

type Page = [cursor: Buffer, items: Buffer[]];

async function* pages(read: (cursor: string) => Promise<Page>): AsyncGenerator<Buffer[]> {
  let cursor = '0';
  do {
    const [next, items] = await read(cursor);
    yield items;
    cursor = next.toString();
  } while (cursor !== '0');
}

/** Reads integer strings, and each field of a hash or member of a sorted set as `key:field`. */
export class RedisSource {
  /** Values that are not integers, and keys of other types. */
  skipped = 0;

  constructor(
    private readonly location: RedisLocation,
    private readonly match = '*',
  ) {}

  /** SCAN may give one twice, and then in the same place. */
  async *rows(): AsyncGenerator<Found[]> {
    const client = connect(this.location);
    try {
      await once(client, 'ready');
      for (const node of client instanceof Cluster ? client.nodes('master') : [client]) {
        const scan = (cursor: string) =>
          node.scanBuffer(cursor, 'MATCH', this.match, 'COUNT', PAGE);
        for await (const keys of pages(scan)) yield* this.rowsOf(node, keys);
      }
    } catch (error) {
      throw new StartError(`Cannot read Redis: ${messageOf(error)}`);
    } finally {
      client.disconnect();
    }
  }

  private async *rowsOf(node: Redis, keys: Buffer[]): AsyncGenerator<Found[]> {
    const describe = async (key: Buffer) => {
      const [type, ttlMs] = await Promise.all([node.type(key), node.pttl(key)]);
      const expiry = ttlMs >= 0 ? { expires_at: new Date(Date.now() + ttlMs).toISOString() } : {};
      return { key, type, expiry, value: type === 'string' ? await node.getrange(key, 0, 40) : '' };
    };
    const integer = (names: Buffer[], info_num: string, expiry: object) => {
      if (INTEGER.test(info_num)) return [found(names, () => ({ info_num, ...expiry }))];
      this.skipped++;
      return [];
    };
    for (const { key, type, expiry, value } of await Promise.all(keys.map(describe))) {
      if (type !== 'hash' && type !== 'zset') {
        yield integer([key], value, expiry);
        continue;
      }
      const scan = type === 'hash' ? 'hscanBuffer' : 'zscanBuffer';
      for await (const items of pages((cursor) => node[scan](key, cursor, 'COUNT', PAGE))) {
        yield items.flatMap((name, at) => {
          if (at % 2 === 1) return [];
          const [names, text] = [[key, name], String(items[at + 1])];
          if (type === 'hash') return integer(names, text, expiry);
          return found(names, () => ({ info_num: scoreOf(text), ...expiry }));
        });
      }
    }
  }
}

const found = (names: Buffer[], fields: () => object): Found => ({
  place: names.map((name) => JSON.stringify(name.toString('utf8', 0, 1100))).join(' '),
  read() {
    if (!names.every((name) => isUtf8(name))) throw invalid('the key', 'is not text in UTF-8');
    return { info_key: names.join(':'), ...fields() };
  },
});

function scoreOf(text: string): number {
  if (Number.isSafeInteger(Number(text))) return Number(text);
  throw invalid('the score', `is ${shown(text)}, which is a fraction or may have been rounded`);
}
