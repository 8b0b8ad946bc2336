import {
  hashTagOf,
  invalid,
  isRefusal,
  messageOf,
  Problem,
  Script,
  type Database,
  type RedisClient,
  type RedisService,
} from '#cache';
import { sumOf, type Outcome, type TallyOperation, type TallyStore } from './tally.dto.js';

type Reply = [verdict: Outcome['verdict'], value: string | null, ttlMs: number];

// Lua's numbers are doubles, so values stay text here and INCRBY does the arithmetic.
const APPLY = new Script<Reply>(`
  local key, op, number, ttl, option = KEYS[1], ARGV[1], ARGV[2], ARGV[3], ARGV[4] == '1'
  local function answer(verdict)
    return {verdict, redis.call('GET', key), redis.call('PTTL', key)}
  end
  local found = answer('done')
  if op == 'get' then return found end
  if op == 'delete' then
    redis.call('DEL', key)
    return found
  end
  if op == 'set' then
    if found[2] and option then return answer('exists') end
    redis.call('SET', key, number, 'PX', ttl)
  else
    local sum = redis.pcall('INCRBY', key, number)
    if type(sum) == 'table' then
      if sum.err:find('overflow') or sum.err:find('out of range') then return answer('overflow') end
      return sum
    end
    if found[3] < 0 or option then redis.call('PEXPIRE', key, ttl) end
  end
  return answer(found[2] and 'done' or 'created')
`);

export class RedisTallies implements TallyStore {
  constructor(
    private readonly redis: RedisService,
    private readonly database: Database,
  ) {}

  async run(operations: TallyOperation[]): Promise<Outcome[]> {
    if (this.redis.client?.isCluster) requireOneSlot(operations);
    const attempt = { sent: false };
    try {
      return await this.redis.run((client) => {
        // A cluster client would keep a transaction and send it once it has connected.
        if (client.status !== 'ready') throw new Error('not connected');
        attempt.sent = true;
        return this.send(client, operations);
      });
    } catch (error) {
      throw failure(operations, attempt.sent, error);
    }
  }

  private async send(client: RedisClient, operations: TallyOperation[]): Promise<Outcome[]> {
    const [only, second] = operations;
    if (only && !second) {
      return [outcomeOf(await APPLY.run(client, [this.keyOf(only)], argumentsOf(only)))];
    }
    const transaction = client.multi();
    operations.forEach((operation, index) => {
      // The first carries the source, so that no SCRIPT FLUSH can fail the others.
      const call = [1, this.keyOf(operation), ...argumentsOf(operation)] as const;
      if (index === 0) transaction.eval(APPLY.source, ...call);
      else transaction.evalsha(APPLY.sha, ...call);
    });
    const replies = (await transaction.exec()) ?? [];
    for (const [error] of replies) this.redis.warnings.refusal(error);
    return replies.map(([error, reply]) =>
      error ? { verdict: 'not_stored' } : outcomeOf(reply as Reply),
    );
  }

  private keyOf({ name }: TallyOperation): string {
    return `${this.database.namespace}:tally:${name}`;
  }
}

function argumentsOf(operation: TallyOperation): (string | number)[] {
  const { op } = operation;
  if (op === 'get' || op === 'delete') return [op];
  const [number, option] =
    op === 'set'
      ? [operation.value, operation.if_absent]
      : [sumOf(operation.amounts), operation.renew];
  return [op, String(number), operation.ttl_ms, Number(option)];
}

function outcomeOf([verdict, value, ttl_ms]: Reply): Outcome {
  return { verdict, tally: value === null ? undefined : { value: BigInt(value), ttl_ms } };
}

/** Goes by Redis's hash tags and not by slots, so that no batch works only by luck. */
function requireOneSlot(operations: TallyOperation[]): void {
  const groups = operations.map(({ name }) => {
    const tag = hashTagOf(name);
    return tag === undefined ? name : `{${tag}}`;
  });
  const stray = groups.findIndex((group) => group !== groups[0]);
  if (stray === -1) return;
  throw invalid(
    `operations[${stray}].name`,
    `"${operations[stray]?.name ?? ''}" is not in the Redis Cluster slot of "${operations[0]?.name ?? ''}"; give the tallies of a batch one tag in braces, as in {room7}:online and {room7}:peak`,
  );
}

function failure(operations: TallyOperation[], sent: boolean, cause: unknown): Problem {
  const refused = isRefusal(cause);
  // The first word of a refusal is its code, such as OOM; the rest may name a host.
  const reason = refused
    ? `Redis refused (${messageOf(cause).replace(/ .*/s, '')})`
    : 'Redis is unavailable';
  if (operations.every(({ op }) => op === 'get')) {
    return new Problem('unavailable', `${reason}, and tallies live only there.`, {}, { cause });
  }
  if (refused || !sent) {
    return new Problem('not_applied', `${reason}; nothing was changed.`, {}, { cause });
  }
  const detail = 'Redis did not answer, so the write may or may not have been applied.';
  return new Problem('outcome_unknown', detail, {}, { cause });
}
