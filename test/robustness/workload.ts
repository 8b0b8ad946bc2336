import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, keyPath, type HttpClient, type Reply } from '../support/index.js';
import { isAnswer } from './checkers/deadlines.js';
import type { Exchange, History, Value, Write } from './history.js';
import { Random } from './random.js';

export interface Target {
  name: string;
  http: HttpClient;
}

/** One deployment, as its clients know it. Readers and writers may go to different targets. */
export interface Site {
  databaseUrl: string;
  history: History;
  readTargets: Target[];
  writeTargets: Target[];
  clientsPerTarget: { readers: number; writers: number };
}

/** A client that has waited this long sends its next request, so reads also start during a stall. */
const PATIENCE_MS = 400;
const BACKOFF_MS = 50;

const family = (prefix: string) => ({
  prefix,
  keys: Array.from({ length: 8 }, (_, index) => `${prefix}${index}`),
});
const plain = family('count:plain:');
const keyed = family('count:keyed:');
const registers = family('register:');
const counters = { prefix: 'count:', keys: [...plain.keys, ...keyed.keys] };

type Attempt = Exchange & { body?: Reply['body'] };
type Send = (http: HttpClient, headers?: Record<string, string>) => Promise<Reply>;
type Shown = [keys: string[], value: Value][];
type Question = [path: string, shownBy: (body) => Shown];

const numberOf = (counter): Value => counter?.info_num ?? null;
const valueOf =
  (key: string) =>
  (body): Shown => [[[key], numberOf(body)]];

function outcomeOf(attempt: Attempt): Write['outcome'] {
  if (isAnswer(attempt)) return 'acknowledged';
  return ['not_applied', 'ECONNREFUSED'].includes(attempt.code) ? 'not_applied' : 'unknown';
}

/** Clients that read and write a few keys in every way, and record what they see. */
export class Workload {
  /** How many requests got an answer that the checkers will judge. */
  answered = 0;
  private running = true;
  private lastAssigned = 0;
  private readonly ids = new Map<string, number>();
  private readonly pending = new Set<Promise<void>>();

  constructor(
    readonly site: Site,
    private readonly seed: string,
  ) {}

  async start(): Promise<void> {
    const { readTargets, writeTargets, clientsPerTarget } = this.site;
    for (const key of counters.keys) {
      this.ids.set(key, (await writeTargets[0].http.put(keyPath(key), { info_num: 0 })).body.id);
    }
    for (const key of registers.keys) await this.assign(writeTargets[0], key, new Random(key));

    for (const target of readTargets) {
      for (let n = 0; n < clientsPerTarget.readers; n++) {
        void this.client(`${target.name} reader ${n}`, (random) =>
          this.read(target, this.chooseRead(random)),
        );
      }
    }
    for (const target of writeTargets) {
      for (let n = 0; n < clientsPerTarget.writers; n++) {
        void this.client(`${target.name} writer ${n}`, (random) => this.write(target, random));
      }
    }
  }

  async stop(): Promise<void> {
    this.running = false;
    await Promise.all(this.pending);
  }

  private async client(name: string, act: (random: Random) => Promise<void>): Promise<void> {
    const random = new Random(`${this.seed} ${name}`);
    while (this.running) {
      await new Promise<void>((next) => {
        const timer = setTimeout(next, PATIENCE_MS);
        const action = act(random).finally(() => {
          this.pending.delete(action);
          clearTimeout(timer);
          next();
        });
        this.pending.add(action);
      });
    }
  }

  private async read(target: Target, [path, shownBy]: Question): Promise<void> {
    const attempt = await this.attempt('read', target, (http) => http.get(path));
    if (!isAnswer(attempt)) return;
    const { start, end, level } = attempt;
    for (const [keys, value] of shownBy(attempt.body)) {
      this.site.history.reads.push({ start, end, keys, value, path, level, target: target.name });
    }
  }

  private chooseRead(random: Random): Question {
    const { prefix, keys } = random.pick([plain, keyed, registers]);
    const key = random.pick(keys);
    const among = (wanted: string[]) => (body) =>
      wanted.map((k): Shown[0] => [[k], numberOf(body.items.find((row) => row?.info_key === k))]);

    const dice = random.below(100);
    if (dice < 3) return [`/v1/num-infos?prefix=${prefix}&sort=-info_num`, among(keys)];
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

  private async write(target: Target, random: Random): Promise<void> {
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

  private async attempt(kind: Exchange['kind'], target: Target, send: Send): Promise<Attempt> {
    const start = performance.now();
    const { status, body, level } = await send(target.http).catch((error) => ({
      status: 0,
      body: { code: error.code ?? error.message },
      level: undefined,
    }));
    const end = performance.now();
    const exchange = { kind, target: target.name, start, end, status, code: body?.code, level };
    this.site.history.exchanges.push(exchange);
    if (isAnswer(exchange)) this.answered++;
    else await sleep(BACKOFF_MS);
    return { ...exchange, body };
  }
}
