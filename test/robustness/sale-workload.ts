import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, keyPath, sql } from '../support/index.js';
import type { Books } from './checkers/books.js';
import type { Target } from './clients.js';
import { Random } from './random.js';

const UNITS = 60;
const [STOCK, SOLD] = ['sale:stock', 'sale:sold'];
const PREFIXES = ['count:', 'register:', 'sale:'];
const FEED = '/v1/num-infos/history?prefix=&sort=at&limit=1000';

const isRecorded = ({ info_key }) => PREFIXES.some((prefix) => info_key.startsWith(prefix));
const add = (info_key: string, by: number) => ({ op: 'increment', info_key, by });

/**
 * A flash sale on each instance, whose holds are paid or left to expire. It also keeps the history
 * of every workload's counters, and follows that as a feed.
 */
export class SaleWorkload {
  private readonly sums: number[] = [];
  private readonly fed = [];
  private readonly feedErrors: string[] = [];
  private cursor = '';
  private isRunning = true;
  private clients: Promise<void>[] = [];
  private readonly from = new Date(Date.now() - 60_000).toISOString();

  constructor(
    private readonly deployment: { databaseUrl: string; nodes: Target[] },
    private readonly seed: string,
  ) {}

  /** Call it before any counter is written. */
  async start(): Promise<void> {
    const { nodes } = this.deployment;
    const [{ http }] = nodes;
    for (const prefix of PREFIXES)
      await http.put(`/v1/prefixes/${prefix}`, { history_days: 1, min: 0 });
    await http.put(keyPath(STOCK), { info_num: UNITS });
    await http.put(keyPath(SOLD), { info_num: 0 });
    this.clients = [...nodes.map((node) => this.buyer(node)), this.follower()];
  }

  async stop(): Promise<void> {
    this.isRunning = false;
    await Promise.all(this.clients);
  }

  /** What the service and the table say, once the last hold has expired. */
  async books(): Promise<Books> {
    const { databaseUrl, nodes } = this.deployment;
    const get = (path: string) =>
      eventually(async () => {
        const { status, body } = await nodes[0].http.get(path);
        return status === 200 && body;
      });
    await eventually(async () => (await get('/v1/num-infos/sum?prefix=sale:hold:')).count === 0);
    await eventually(
      async () => (await this.follow(nodes[1], 0)) === 0 || this.feedErrors.length > 0,
    );

    const changes = [];
    for (let cursor = ''; cursor !== null;) {
      const page = await get(`/v1/num-infos/history?prefix=&limit=1000&cursor=${cursor}`);
      changes.push(...page.items);
      cursor = page.next_cursor;
    }
    const series: Books['series'] = [];
    const keys = [...new Set(changes.map(({ info_key }) => info_key))];
    for (const subject of [
      ...keys.map((key) => ({ key })),
      ...PREFIXES.map((prefix) => ({ prefix })),
    ]) {
      const query = new URLSearchParams({ ...subject, step: 'minute', from: this.from });
      series.push({ ...subject, items: (await get(`/v1/num-infos/series?${query}`)).items });
    }
    const rows = await sql(databaseUrl, 'SELECT info_key, info_num FROM num_info');
    const stored = Object.fromEntries(
      rows.filter(isRecorded).map((row) => [row.info_key, Number(row.info_num)]),
    );
    const { fed, feedErrors, sums } = this;
    return { changes: changes.reverse(), series, stored, fed, feedErrors, sums, units: UNITS };
  }

  private async buyer({ name, http }: Target): Promise<void> {
    const random = new Random(`${this.seed} ${name} buyer`);
    const transact = (...operations: object[]) =>
      http.post('/v1/num-infos/transactions', { operations }).catch(() => undefined);
    for (let order = 0; this.isRunning; order++) {
      const hold = `sale:hold:${name}-${order}`;
      const ttl_ms = 1 + random.below(400);
      await transact(add(STOCK, -1), {
        op: 'set',
        info_key: hold,
        info_num: 1,
        ttl_ms,
        returns_to: STOCK,
      });
      await sleep(random.below(300));
      if (random.chance(0.7)) await transact({ op: 'delete', info_key: hold }, add(SOLD, 1));
      else await transact(add(SOLD, -1), add(STOCK, 1));
      const reply = await http.get('/v1/num-infos/sum?prefix=sale:').catch(() => undefined);
      if (reply?.status === 200) this.sums.push(reply.body.sum);
    }
  }

  private async follower(): Promise<void> {
    const random = new Random(`${this.seed} feed`);
    while (this.isRunning) {
      await this.follow(random.pick(this.deployment.nodes), 500);
      await sleep(random.below(50));
    }
  }

  /** Gives how many changes came, if the instance answered. */
  private async follow({ http }: Target, waitMs: number): Promise<number | undefined> {
    const reply = await http
      .get(`${FEED}&wait_ms=${waitMs}&cursor=${this.cursor}`)
      .catch(() => undefined);
    if (reply && reply.status !== 200 && reply.status !== 503) this.feedErrors.push(reply.text);
    if (reply?.status !== 200) return undefined;
    this.fed.push(...reply.body.items);
    this.cursor = reply.body.next_cursor;
    return reply.body.items.length;
  }
}
