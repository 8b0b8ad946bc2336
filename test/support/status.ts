import { eventually } from './eventually.js';
import type { Instance } from './instance.js';

interface Status {
  mode: 'leased' | 'fenced';
  members: number;
  breaker: 'closed' | 'open' | 'none';
}

export async function statusOf({ http }: Pick<Instance, 'http'>): Promise<Status> {
  return (await http.get('/v1/status')).body as Status;
}

/** Resolves once each instance holds a lease and knows that the others do. */
export async function untilLeased(...instances: Pick<Instance, 'http'>[]): Promise<void> {
  await eventually(async () => {
    const statuses = await Promise.all(instances.map(statusOf));
    if (statuses.every(({ mode, members }) => mode === 'leased' && members >= instances.length)) {
      return;
    }
    throw new Error(`Not all instances hold a lease: ${JSON.stringify(statuses)}`);
  });
}
