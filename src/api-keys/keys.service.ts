import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Committer, Database, invalid, Problem, sql } from '#cache';
import {
  hashOf,
  KeyRing,
  KEYS_TAG,
  keyTag,
  newSecret,
  prefixesIn,
  type KeyRow,
} from '../access/index.js';
import { validated, type Input } from '../common/index.js';
import { Settings } from '../config/index.js';
import { CreateKeyDto, type CreatedKey, type KeyList, type StoredKey } from './key.dto.js';

/** Every instance holds them all in memory. */
export const MAX_KEYS = 10_000;

/** Each change has reached every instance and edge when it returns. */
@Injectable()
export class KeysService {
  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly committer: Committer,
    private readonly ring: KeyRing,
  ) {}

  async create(input: Input<CreateKeyDto>): Promise<CreatedKey> {
    this.requireKeys();
    const { name, scope, prefixes } = validated(CreateKeyDto, input);
    if (prefixes && scope === 'admin') {
      throw invalid('prefixes', 'cannot limit an admin key; use the scope write');
    }
    const [id, secret] = [randomUUID(), newSecret()];
    const list = prefixes ? JSON.stringify([...new Set(prefixes)]) : null;
    const { forUpdate, nowMs } = this.database.dialect;
    const row = await this.committer.write(async (transaction) => {
      // The clock's lock keeps others from adding a key between the count and the commit.
      const [, [{ count, now }]] = (await transaction.run([
        sql`SELECT id FROM change_clock WHERE id = 1 ${forUpdate}`,
        sql`SELECT COUNT(*) AS count, ${nowMs} AS now FROM api_key`,
      ])) as [unknown, [Record<'count' | 'now', number>]];
      if (count >= MAX_KEYS) {
        throw new Problem('too_many_keys', `There can be ${MAX_KEYS} keys; revoke one first.`);
      }
      const result = { id, hash: hashOf(secret), name, scope, prefixes: list, created_at: now };
      const insert = sql`INSERT INTO api_key (id, hash, name, scope, prefixes, created_at)
        VALUES (${Object.values(result)})`;
      return { result, statements: [insert], tags: new Set([KEYS_TAG]) };
    });
    return Object.assign(shown(row), { secret });
  }

  async list(): Promise<KeyList> {
    this.requireKeys();
    return { items: Array.from(await this.ring.read(), shown) };
  }

  async revoke(id: string): Promise<void> {
    this.requireKeys();
    // A 404 commits too, so that it also waits for a revocation that is still on its way.
    const wasThere = await this.committer.write(async (transaction) => {
      const [rows = []] = await transaction.run([sql`SELECT id FROM api_key WHERE id = ${id}`]);
      const statements = [sql`DELETE FROM api_key WHERE id = ${id}`];
      return { result: rows.length > 0, statements, tags: new Set([KEYS_TAG, keyTag(id)]) };
    });
    if (!wasThere) throw new Problem('not_found', `No API key has the id "${id}".`);
  }

  private requireKeys(): void {
    if (this.settings.apiKeys.length > 0) return;
    throw new Problem('forbidden', 'Keys are not in use. Set API_KEYS, with an admin key, first.');
  }
}

function shown(row: KeyRow): StoredKey {
  const { id, name, scope } = row;
  const created_at = new Date(Number(row.created_at)).toISOString();
  return { id, name, scope, prefixes: prefixesIn(row), created_at };
}
