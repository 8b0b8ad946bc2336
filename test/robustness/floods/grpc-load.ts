/** The load of grpc.flood.ts, in a process of its own. Prints how its calls ended. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { cleanUp, concurrently } from '../../support/index.js';
import { frameOf, RawGrpcClient } from '../../support/grpc.js';

export interface Load {
  address: string;
  method: string;
  request: object;
  connections: number;
  calls: number;
  /** Calls that are still open by then are counted as `open`. */
  seconds: number;
  /** Gives each call an idempotency key and a request id. */
  keyed?: boolean;
  /** Sends all of a 1 MB message but its last byte. */
  unfinished?: boolean;
}

const load: Load = JSON.parse(process.argv[2]);
const clients = Array.from({ length: load.connections }, () => new RawGrpcClient(load.address));
await Promise.all(clients.map(({ session }) => once(session, 'remoteSettings')));

const frame = load.unfinished
  ? frameOf(load.method, { info_key: 'x'.repeat(1_000_000) }).subarray(0, -1)
  : frameOf(load.method, load.request);
const ends: Record<string, number> = { open: load.calls };
const startMs = performance.now();
let lastMs = startMs;
// Node's client closes its own session if many more calls wait for a stream.
const atOnce = Math.min(load.calls, 1000 * clients.length);
const calls = concurrently(load.calls, atOnce, async (index) => {
  const headers = load.keyed
    ? { 'idempotency-key': randomUUID(), 'x-request-id': randomUUID() }
    : {};
  const { stream, ended } = clients[index % clients.length].open(load.method, headers);
  if (load.unfinished) stream.write(frame);
  else stream.end(frame);
  stream.resume();
  const end = await ended;
  ends[end] = (ends[end] ?? 0) + 1;
  ends.open--;
  lastMs = performance.now();
});
await Promise.race([calls, sleep(load.seconds * 1000)]);
console.log(JSON.stringify({ ends, lastEndMs: Math.round(lastMs - startMs) }));
await cleanUp();
process.exit(0);
