import type { IncomingMessage, ServerResponse } from 'node:http';
import { Problem } from '#cache';

export type Listener = (request: IncomingMessage, response: ServerResponse) => void;

/** A request of any transport. Exactly one of the two is called. */
export interface Job {
  start(): void;
  refuse(): void;
}

/** How long requests are started before timers, the database and new connections get a turn. */
const SLICE_MS = 10;
/** This many may always wait in a queue, so this many clients are never refused. */
const PLACES = 256;
/** A burst may take more places, until it has waited this long or has grown this large. */
export const BURST_CPU_MS = 1500;
const BURST_PLACES = 10_000;
/** An overload is over once nobody has been refused for this long. */
const CALM_MS = 1000;

/** What a request costs follows the length of its URL and body. */
const SMALL_BYTES = 4096;

const isSmall = ({ url = '', headers }: IncomingMessage) =>
  !headers['transfer-encoding'] &&
  url.length + Number(headers['content-length'] ?? 0) <= SMALL_BYTES;

/** Probes, scrapes and the edge's lease are cheap, and matter most in an overload. */
const URGENT = /^\/(health\/|metrics|v1\/edge\/)/;

export const READ_REFUSED = new Problem(
  'unavailable',
  'This instance is overloaded. Retry shortly.',
);
export const WRITE_REFUSED = new Problem(
  'not_applied',
  'This instance is overloaded; nothing was changed. Retry shortly.',
);

let lastRead = { atMs: -1, cpuMs: 0 };

/** Unlike the wall clock, it stands still while the process is frozen or waits for a core. */
export function cpuMs(): number {
  // Each reading is a system call, so one serves a whole millisecond.
  const atMs = Math.floor(performance.now());
  if (atMs !== lastRead.atMs) {
    const { user, system } = process.cpuUsage();
    lastRead = { atMs, cpuMs: (user + system) / 1000 };
  }
  return lastRead.cpuMs;
}

/** The requests of one kind that wait. Each kind is shed by itself. */
export class AdmissionQueue {
  private readonly waiting: { job: Job; sinceCpuMs: number }[] = [];
  private overloadEndMs = 0;

  /** Jobs that start together pass each step together, with its code in the CPU's caches. */
  constructor(private readonly together = 1) {}

  get isEmpty(): boolean {
    return this.waiting.length === 0;
  }

  add(job: Job): void {
    if (this.waiting.length >= PLACES && performance.now() < this.overloadEndMs) this.refuse([job]);
    else this.waiting.push({ job, sinceCpuMs: cpuMs() });
  }

  startNext(): void {
    for (const { job } of this.waiting.splice(0, this.together)) job.start();
  }

  shedExcess(): void {
    const { waiting } = this;
    if (!waiting[0] || waiting.length <= PLACES) return;
    if (waiting.length > BURST_PLACES || cpuMs() - waiting[0].sinceCpuMs > BURST_CPU_MS) {
      this.refuse(waiting.splice(PLACES).map(({ job }) => job));
    }
  }

  private refuse(jobs: Job[]): void {
    for (const job of jobs) job.refuse();
    this.overloadEndMs = performance.now() + CALM_MS;
  }
}

/**
 * Where requests wait when the CPU is the limit. Left in their sockets they could be neither
 * counted nor refused, and each turn of the event loop would grow until leases lapsed.
 */
export class AdmissionQueues {
  /** The queues that hold requests, in the order in which they get a slice. */
  private readonly queues = new Set<AdmissionQueue>();
  /** 0 while idle. */
  private sliceEndMs = 0;
  private accepting = false;
  private lastServed?: AdmissionQueue;

  /** Small HTTP requests skip their queue while the slice lasts. Large ones cannot crowd them out. */
  admitting(serve: Listener, refuse: Listener): Listener {
    const [small, large] = [new AdmissionQueue(), new AdmissionQueue()];
    return (request, response) => {
      const queue = isSmall(request) ? small : large;
      if ((queue === small && this.hasTime() && small.isEmpty) || URGENT.test(request.url ?? '')) {
        serve(request, response);
        return;
      }
      this.enqueue(queue, {
        start() {
          if (!request.socket.destroyed) serve(request, response);
        },
        refuse: () => refuse(request, response),
      });
    };
  }

  /** Whether a request may start with no way to make it wait. */
  hasRoomFor(request: IncomingMessage): boolean {
    return this.queues.size === 0 && isSmall(request) && this.hasTime();
  }

  enqueue(queue: AdmissionQueue, job: Job): void {
    if (this.sliceEndMs === 0) this.wake();
    this.queues.add(queue);
    queue.add(job);
  }

  /** Node accepts one connection a turn, so turns stay short while more may be waiting. */
  noteConnection(): void {
    this.accepting = true;
  }

  private hasTime(): boolean {
    if (this.sliceEndMs !== 0) return performance.now() < this.sliceEndMs;
    this.wake();
    return true;
  }

  private wake(): void {
    this.sliceEndMs = performance.now() + SLICE_MS;
    setImmediate(this.endTurn);
  }

  private readonly endTurn = (): void => {
    const { accepting, queues, lastServed } = this;
    this.accepting = false;
    if (accepting && performance.now() < this.sliceEndMs + SLICE_MS) {
      setImmediate(this.endTurn);
    } else if (queues.size > 0) {
      for (const queue of queues) queue.shedExcess();
      if (lastServed && queues.delete(lastServed)) queues.add(lastServed);
      this.sliceEndMs = performance.now() + SLICE_MS;
      this.serveNext();
    } else {
      this.sliceEndMs = 0;
    }
  };

  private readonly serveNext = (): void => {
    const [queue] = this.queues;
    if (!queue || performance.now() >= this.sliceEndMs) {
      setImmediate(this.endTurn);
      return;
    }
    this.lastServed = queue;
    queue.startNext();
    if (queue.isEmpty) this.queues.delete(queue);
    // Nest does its work in promises. They run before this, and so count against the slice.
    queueMicrotask(() => process.nextTick(this.serveNext));
  };
}

/** All transports share one event loop. */
export const admission = new AdmissionQueues();
