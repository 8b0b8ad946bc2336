import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, sql } from '../support/index.js';
import { isAnswer } from './checkers/deadlines.js';
import { Clients, outcomeOf, type Question, type Target } from './clients.js';
import { History } from './history.js';
import type { Random } from './random.js';

/** Outlasts any fault that overlaps, and is far short of the TTL. */
const SETTLING_MS = 20_000;

const namesOf = (family: string) => Array.from({ length: 6 }, (_, index) => `${family}-${index}`);
const [counters, registers] = [namesOf('count'), namesOf('register')];

const one = (name: string): Question => [`/items/${name}`, (body) => [[[name], body.amount]]];
const amountIn = (items, name: string) => items.find((item) => item.name === name)?.amount ?? null;
const list = (family: string): Question => [
  `/items/of/${family}`,
  (items) => namesOf(family).map((name) => [[name], amountIn(items, name)]),
];
const QUESTIONS: Question[] = [
  ...[...counters, ...registers].map(one),
  ...['count', 'register'].map(list),
  ['/items/of/count/sum', ({ sum }) => [[counters, sum]]],
];

/** Clients of the module in service.ts. Its routes promise no deadline, so it has its own history. */
export class ItemWorkload extends Clients {
  /** Cached answers that went on differing from the table while nobody wrote. */
  readonly unsettled: string[] = [];
  private lastAssigned = 0;
  private isPaused = false;
  private readonly writes = new Set<Promise<void>>();

  constructor(
    private readonly deployment: { databaseUrl: string; nodes: Target[] },
    seed: string,
  ) {
    const { nodes } = deployment;
    const clientsPerTarget = { readers: 1, writers: 1 };
    const history = Object.assign(new History(), { isMonotonic: false });
    const site = { history, readTargets: nodes, writeTargets: nodes };
    super({ ...site, clientsPerTarget }, `${seed} items`);
  }

  /** Any write would log what a dead writer left, and so hide that nothing else does. */
  async withoutWriters(work: () => Promise<unknown>): Promise<void> {
    this.isPaused = true;
    await Promise.all(this.writes);
    await work().finally(() => (this.isPaused = false));
  }

  /** Sends a lone update, and resolves once the table shows it or it has failed. */
  async untilCommitted(target: Target): Promise<void> {
    let hasEnded = false;
    void this.assign(target, registers[0], 'patch').then(() => (hasEnded = true));
    const amount = this.lastAssigned;
    await eventually(async () => hasEnded || (await this.stored())[registers[0]] === amount, {
      timeoutMs: 60_000,
    });
  }

  /** Waits until every answer of these targets is cached and equals the table. */
  async settle(when: string, targets = this.deployment.nodes): Promise<void> {
    const compare = async () => {
      const stored = await this.stored();
      const ask = async ({ name, http }: Target, [path, shownBy]: Question) => {
        const { status, body, level } = await http.get(path);
        if (status !== 200 || level !== 'memory') {
          throw new Error(`${name} answered ${path} with ${status} from ${level}`);
        }
        for (const [keys, value] of shownBy(body)) {
          const due = keys.reduce((sum, key) => sum + stored[key], 0);
          if (value !== due) throw new Error(`${name} gave ${value} for ${path}, and not ${due}`);
        }
      };
      await Promise.all(targets.flatMap((target) => QUESTIONS.map((it) => ask(target, it))));
    };
    await eventually(compare, { timeoutMs: SETTLING_MS, everyMs: 100 }).catch((error) =>
      this.unsettled.push(`${when}, ${error.message}`),
    );
  }

  async stored(): Promise<Record<string, number>> {
    const rows = await sql(this.deployment.databaseUrl, 'SELECT name, amount FROM item');
    return Object.fromEntries(rows.map(({ name, amount }) => [name, amount]));
  }

  protected async prepare(target: Target): Promise<void> {
    for (const name of counters) {
      await target.http.put(`/items/${name}`, { family: 'count', amount: 0 });
    }
    for (const name of registers) await this.assign(target, name, 'put');
  }

  protected chooseRead(random: Random): Question {
    return random.pick(QUESTIONS);
  }

  protected async write(target: Target, random: Random): Promise<void> {
    if (this.isPaused) return sleep(50);
    const name = random.pickSkewed(random.chance(1 / 3) ? counters : registers);
    const write = counters.includes(name)
      ? this.increment(target, [name, random.pick(counters.filter((other) => other !== name))])
      : this.assign(target, name, random.pick(['put', 'patch'] as const));
    this.writes.add(write);
    await write;
    this.writes.delete(write);
    await this.read(random.pick(this.site.readTargets), one(name));
    await sleep(random.below(40));
  }

  /** PUT is a `save`, and PATCH a lone update. */
  private async assign(target: Target, key: string, method: 'put' | 'patch'): Promise<void> {
    const value = ++this.lastAssigned;
    const attempt = await this.attempt('write', target, (http) =>
      http[method](`/items/${key}`, { family: 'register', amount: value }),
    );
    const { start, end } = attempt;
    this.site.history.assignments.push({ key, value, start, end, outcome: outcomeOf(attempt) });
  }

  private async increment(target: Target, names: string[]): Promise<void> {
    const attempt = await this.attempt('write', target, (http) =>
      http.post('/items/increments', { names }),
    );
    const { start, end, body } = attempt;
    for (const key of names) {
      const answers = isAnswer(attempt) ? [amountIn(body, key)] : [];
      this.site.history.increments.push({ key, start, end, answers, outcome: outcomeOf(attempt) });
    }
  }
}
