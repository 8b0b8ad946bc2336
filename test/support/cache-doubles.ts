import { EventEmitter } from 'node:events';
import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Acknowledgements, Follower, Lease, MemberTable, Settlement, type LogEntry } from '#cache';

export const LEASE_MS = 1000;

/** Lets all run that waits for no gate and no clock. */
export async function settled(): Promise<void> {
  for (let turn = 0; turn < 5; turn++) await endOfTurn();
}

/** Its time moves only when a test says so. */
export class TestClock {
  ms = 1;
  wallMs = 1;
  private readonly timers = new Map<() => void, number>();

  now = () => this.ms;
  wallNow = () => this.wallMs;

  after(ms: number, action: () => void) {
    this.timers.set(action, this.ms + ms);
    return () => void this.timers.delete(action);
  }

  advance(ms: number): Promise<void> {
    this.ms += ms;
    this.wallMs += ms;
    for (const [action, dueMs] of this.timers) {
      if (dueMs <= this.ms && this.timers.delete(action)) action();
    }
    return settled();
  }
}

/** The database's log and members. A page is read at once, and delivered when its gate opens. */
export class TestLog {
  entries: LogEntry[] = [{ revision: 0, token: 100, tags: [] }];
  members = new Map<number, number>();
  evictions = 0;
  pages = 0;
  private gate?: Promise<void>;

  commit(...tags: number[]): LogEntry {
    const revision = this.entries.at(-1).revision + 1;
    this.entries.push({ revision, token: Math.floor(Math.random() * 2 ** 40), tags });
    return this.entries.at(-1);
  }

  /** Holds the answer to the next poll. Returns what releases it. */
  holdNextPage(): () => void {
    let release;
    this.gate = new Promise((resolve) => (release = resolve));
    return release;
  }

  tail = async () => this.entries[0];

  async pageAfter(from) {
    const [page, gate] = [this.selectPage(from)(), this.gate];
    this.pages++;
    this.gate = undefined;
    await gate;
    return page;
  }

  /** Its statement is a function, whose result stands for the rows. */
  selectPage = (from) => () => this.read(from);
  pageOf = (_from, rows) => rows;

  private read({ token }) {
    const index = this.entries.findIndex((entry) => entry.token === token);
    const isKnown = index >= 0;
    const entries = isKnown ? this.entries.slice(index + 1, index + 3) : [];
    const head = this.entries.at(-1).revision;
    const reachesHead = isKnown && index + 3 >= this.entries.length;
    const { evictions } = this;
    return { head, evictions, members: new Map(this.members), isKnown, entries, reachesHead };
  }
}

/** One instance's side of the protocol, with the database and Redis stood in for. */
export async function testInstance(engine = 'sqlite') {
  const [clock, log] = [new TestClock(), new TestLog()];
  const identity = Object.assign(new EventEmitter(), { refresh: async () => undefined });
  const bus = Object.assign(new EventEmitter(), { works: true, announce: () => undefined });
  /** Each commit that only syncs waits here until the test ends it. */
  const syncs = [];
  const writes = {
    transaction: () => new Promise((resolve, reject) => syncs.push({ resolve, reject })),
  };
  const database = { leaseMs: LEASE_MS, identity, location: { engine }, writes };
  const made = (Class, ...parts) => new Class(...parts);

  const follower: Follower = made(Follower, log, database, clock);
  const memberTable: MemberTable = Object.assign(made(MemberTable, database, follower), {
    join: async (id) => void log.members.set(id, 0),
    beat: async () => undefined,
    leave: async (id) => void log.members.delete(id),
  });
  const lease: Lease = made(Lease, database, {}, log, follower, memberTable, bus, clock);
  const parts = [database, follower, memberTable, lease, bus, clock];
  const acknowledgements: Acknowledgements = made(Acknowledgements, ...parts);
  const settlement: Settlement = made(
    Settlement,
    database,
    follower,
    acknowledgements,
    { inFlight: 0 },
    bus,
    clock,
  );
  await follower.poll();
  return {
    clock,
    log,
    identity,
    bus,
    follower,
    memberTable,
    lease,
    acknowledgements,
    settlement,
    syncs,
  };
}
