import { setTimeout as sleep } from 'node:timers/promises';
import type { HttpClient, Reply } from '../support/index.js';
import { isAnswer } from './checkers/deadlines.js';
import type { Exchange, History, Value, Write } from './history.js';
import { Random } from './random.js';

export interface Target {
  name: string;
  http: HttpClient;
}

/** One deployment, as its clients know it. Readers and writers may go to different targets. */
export interface Site {
  history: History;
  readTargets: Target[];
  writeTargets: Target[];
  clientsPerTarget: { readers: number; writers: number };
}

/** A client that has waited this long sends its next request, so reads also start during a stall. */
export const PATIENCE_MS = 400;
const BACKOFF_MS = 50;

export type Attempt = Exchange & { body?: Reply['body'] };
export type Send = (http: HttpClient, headers?: Record<string, string>) => Promise<Reply>;
export type Shown = [keys: string[], value: Value][];
export type Question = [path: string, shownBy: (body) => Shown];

export function outcomeOf(attempt: Attempt): Write['outcome'] {
  if (isAnswer(attempt)) return 'acknowledged';
  return ['not_applied', 'ECONNREFUSED'].includes(attempt.code) ? 'not_applied' : 'unknown';
}

/** Readers and writers on each target, which record what they see. */
export abstract class Clients {
  /** How many requests got an answer that the checkers will judge. */
  answered = 0;
  private running = true;
  private readonly pending = new Set<Promise<void>>();

  constructor(
    readonly site: Site,
    private readonly seed: string,
  ) {}

  protected abstract prepare(target: Target): Promise<void>;
  protected abstract chooseRead(random: Random): Question;
  protected abstract write(target: Target, random: Random): Promise<void>;

  async start(): Promise<void> {
    const { readTargets, writeTargets, clientsPerTarget } = this.site;
    await this.prepare(writeTargets[0]);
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

  protected async read(target: Target, [path, shownBy]: Question): Promise<void> {
    const attempt = await this.attempt('read', target, (http) => http.get(path));
    if (!isAnswer(attempt)) return;
    const { start, end, level } = attempt;
    for (const [keys, value] of shownBy(attempt.body)) {
      this.site.history.reads.push({ start, end, keys, value, path, level, target: target.name });
    }
  }

  protected async attempt(kind: Exchange['kind'], target: Target, send: Send): Promise<Attempt> {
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
