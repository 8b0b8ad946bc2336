import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, keyPath } from '../support/index.js';
import { isAnswer } from './checkers/deadlines.js';
import {
  Clients,
  outcomeOf,
  PATIENCE_MS,
  type Attempt,
  type Question,
  type Send,
  type Shown,
  type Target,
} from './clients.js';
import type { Value } from './history.js';
import { Random } from './random.js';

const family = (prefix: string) => ({
  prefix,
  keys: Array.from({ length: 8 }, (_, index) => `${prefix}${index}`),
});
const plain = family('count:plain:');
const keyed = family('count:keyed:');
const registers = family('register:');
const counters = { prefix: 'count:', keys: [...plain.keys, ...keyed.keys] };

const numberOf = (counter): Value => counter?.info_num ?? null;
const valueOf =
  (key: string) =>
  (body): Shown => [[[key], numberOf(body)]];

/** Stands for an answer that contradicts itself, so that the checkers reject it. */
const NEVER_WRITTEN = -1;

/** Whether a rank is the one that its own neighbours, who are the whole board, amount to. */
function agrees({ rank, total, items }, key: string, sort: string): boolean {
  const sign = sort === 'info_num' ? 1 : -1;
  const sorted = items.toSorted((a, b) => sign * (a.info_num - b.info_num) || a.id - b.id);
  const isInOrder = sorted.every((item, index) => item === items[index]);
  return isInOrder && total === items.length && items[rank - 1]?.info_key === key;
}

/** Clients that read and write a few keys in every way, and record what they see. */
export class Workload extends Clients {
  private lastAssigned = 0;
  private readonly ids = new Map<string, number>();

  protected async prepare(target: Target): Promise<void> {
    for (const key of counters.keys) {
      this.ids.set(key, (await target.http.put(keyPath(key), { info_num: 0 })).body.id);
    }
    for (const key of registers.keys) await this.assign(target, key, new Random(key));
  }

  protected chooseRead(random: Random): Question {
    const { prefix, keys } = random.pick([plain, keyed, registers]);
    const key = random.pick(keys);
    const among = (wanted: string[]) => (body) =>
      wanted.map((k): Shown[0] => [[k], numberOf(body.items.find((row) => row?.info_key === k))]);

    const dice = random.below(100);
    const sort = random.pick(['-info_num', 'info_num']);
    if (dice < 3) return [`/v1/num-infos?prefix=${prefix}&sort=${sort}`, among(keys)];
    if (dice >= 94) {
      const path = `${keyPath(key)}/rank?prefix=${prefix}&sort=${sort}&around=${keys.length}`;
      const shown = (body): Shown => {
        if (!body.items) return [[[key], null]];
        return agrees(body, key, sort) ? among(keys)(body) : [[[key], NEVER_WRITTEN]];
      };
      return [path, shown];
    }
    if (dice < 6) {
      const summed = random.pick([plain, keyed, counters]);
      return [`/v1/num-infos/sum?prefix=${summed.prefix}`, (body) => [[summed.keys, body.sum]]];
    }
    if (dice < 9) {
      const pair = [random.pick(counters.keys), random.pick(registers.keys)];
      return [`/v1/num-infos/lookup?key=${pair.join('&key=')}`, among(pair)];
    }
    if (dice < 40 && this.ids.has(key)) return [`/v1/num-infos/${this.ids.get(key)}`, valueOf(key)];
    return [keyPath(key), valueOf(key)];
  }

  protected async write(target: Target, random: Random): Promise<void> {
    const { keys } = random.pick([plain, keyed, registers]);
    const key = random.pickSkewed(keys);
    if (keys === registers.keys) await this.assign(target, key, random);
    else if (keys === keyed.keys && random.chance(0.5)) await this.transact(target, key, random);
    else await this.increment(target, key, random);
    // The moment after an acknowledgement is when a stale answer is likeliest.
    await this.read(random.pick(this.site.readTargets), [keyPath(key), valueOf(key)]);
    await sleep(random.below(40));
  }

  private async increment(target: Target, key: string, random: Random): Promise<void> {
    const send: Send = (http, headers) => http.post(`${keyPath(key)}/increment`, {}, headers);
    const attempts = keyed.keys.includes(key)
      ? await this.sendKeyed(target, send, random)
      : [await this.attempt('write', target, send)];
    this.recordIncrement(key, attempts, numberOf);
  }

  /** Increments this counter and another, in one transaction. */
  private async transact(target: Target, key: string, random: Random): Promise<void> {
    const keys = [key, random.pick(keyed.keys.filter((other) => other !== key))];
    const operations = keys.map((info_key) => ({ op: 'increment', info_key }));
    const send: Send = (http, headers) =>
      http.post('/v1/num-infos/transactions', { operations }, headers);
    const attempts = await this.sendKeyed(target, send, random);
    keys.forEach((each, n) =>
      this.recordIncrement(each, attempts, (body) => numberOf(body.items[n])),
    );
  }

  private recordIncrement(key: string, attempts: Attempt[], shownBy: (body) => Value): void {
    const [{ start, end }] = attempts;
    const answers = attempts.filter(isAnswer).map(({ body }) => shownBy(body));
    this.site.history.increments.push({
      key,
      start,
      end,
      answers,
      outcome: outcomeOf(attempts[0]),
    });
  }

  private async assign(target: Target, key: string, random: Random): Promise<void> {
    const value = random.chance(0.25) ? null : ++this.lastAssigned;
    // A delete of unknown outcome would excuse every later 404, so deletes are keyed and settled.
    const [attempt] =
      value === null
        ? await this.sendKeyed(
            target,
            (http, headers) => http.delete(keyPath(key), headers),
            random,
          )
        : [
            await this.attempt('write', target, (http) =>
              http.put(keyPath(key), { info_num: value }),
            ),
          ];
    const { start, end } = attempt;
    this.site.history.assignments.push({ key, value, start, end, outcome: outcomeOf(attempt) });
  }

  /** Sends one write until it is acknowledged, sometimes twice at once, sometimes again later. */
  private async sendKeyed(first: Target, send: Send, random: Random): Promise<Attempt[]> {
    const headers = { 'idempotency-key': randomUUID() };
    const start = performance.now();
    const anyTarget = () => random.pick(this.site.writeTargets);
    const acknowledgements: Attempt[] = [];
    const persist = (target: Target) =>
      eventually(
        async () => {
          const attempt = await this.attempt('write', target, (http) => send(http, headers));
          target = anyTarget();
          return isAnswer(attempt) && acknowledgements.push({ ...attempt, start });
        },
        { timeoutMs: 120_000, everyMs: PATIENCE_MS },
      );
    await Promise.all([persist(first), random.chance(0.2) && persist(anyTarget())]);
    if (random.chance(0.2)) await persist(anyTarget());
    return acknowledgements;
  }
}
