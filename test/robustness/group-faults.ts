import { sql, type Member } from '../support/index.js';
import { isAnswer } from './checkers/deadlines.js';
import type { Faults, Strike } from './faults.js';
import type { World } from './world.js';

/** Waits for a successor, and notes which instances can reach it. */
async function election(fault: string, world: World, old: Member, stranded?: string) {
  await world.group.primary(world.group.without(old));
  const waiting = world.main.nodes.map(({ name }) => name).filter((name) => name !== stranded);
  world.elections.push({ fault, at: performance.now(), waiting });
}

/** Meanwhile one instance reaches the old primary and no other, so nothing but that can warn it. */
const withStranded =
  (fault: (old: Member, strike: Strike) => Promise<void>) => async (strike: Strike) => {
    const { group } = strike.world;
    const old = await group.primary();
    const wires = strike.node.toMembers.filter((_, index) => group.members[index] !== old);
    for (const wire of wires) wire.cut();
    await fault(old, strike);
    for (const wire of wires) wire.restore();
  };

/** A member that is out comes back once the fault is over, when the world recovers. */
export const groupFaults: Faults = {
  // It restarts writable, as MySQL does unless told otherwise, with the data that it died with.
  'group-primary-killed': withStranded(async (old, { world, node, linger }) => {
    await old.kill();
    const restart = old.start().then(() => sql(old.url, 'SET GLOBAL read_only = OFF'));
    await Promise.all([restart, election('killed', world, old, node.name)]);
    await linger();
  }),

  // Once thawed, it calls itself the primary for some seconds.
  'group-primary-frozen': withStranded(async (old, { world, node, linger }) => {
    old.freeze();
    await election('frozen', world, old, node.name);
    await linger();
    old.thaw();
    await linger();
  }),

  'group-primary-cut-off': withStranded(async (old, { world, node, linger }) => {
    old.cutOff();
    await election('cut off', world, old, node.name);
    await linger();
    old.reconnect();
  }),

  'group-primary-switched': async ({ world, linger }) => {
    const { group } = world;
    const old = await group.primary();
    await group.switchTo(group.without(old)[0]);
    await election('switched', world, old);
    await linger();
  },

  'group-secondary-rejoins': async ({ world: { group }, linger }) => {
    const [secondary] = group.without(await group.primary());
    await sql(secondary.url, 'STOP GROUP_REPLICATION');
    await linger();
  },
};

/**
 * By fault: the time from each election until every instance that could reach the new primary had
 * acknowledged a write. An instance that the test held up meanwhile is left out.
 */
export function resumptions({ elections, main: { history } }: World): Record<string, number[]> {
  const writes = history.exchanges.filter((each) => each.kind === 'write' && isAnswer(each));
  const byFault: Record<string, number[]> = {};
  for (const { fault, at, waiting } of elections) {
    const delays = waiting.map((name) => {
      const end =
        writes.find(({ target, start }) => target === name && start > at)?.end ?? Infinity;
      const wasOut = history.outages.some((o) => o.target === name && o.start < end && o.end > at);
      return wasOut ? 0 : Math.ceil(end - at);
    });
    (byFault[fault] ??= []).push(Math.max(...delays));
  }
  return byFault;
}
