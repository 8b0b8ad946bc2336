import { read, uniform, type Load } from './loads.js';
import type { Stores } from './machine.js';
import { insert } from './seed.js';
import { startGoPeer, startSeeded, type Server } from './servers.js';

const COUNTERS = 1_000_000;
/** The rows that the peers' schema makes. */
const SEEDED = 100_000;

export const coldLoad: Load = {
  title: 'read of any of 1,000,000 counters, from empty caches',
  calls: () => uniform(COUNTERS, read, COUNTERS),
  cached: 0,
};

/** The service and the Go peer, each with a million counters. */
export async function startCold(stores: Stores): Promise<Server[]> {
  const go = await startGoPeer(stores, async (url) => {
    await insert(url, SEEDED + 1, COUNTERS);
    return {};
  });
  return [await startSeeded(await stores.create(), COUNTERS), go];
}
