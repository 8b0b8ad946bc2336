import type { IncomingMessage, ServerResponse } from 'node:http';

export type Listener = (request: IncomingMessage, response: ServerResponse) => void;

/** How long requests are started before timers, the database and new connections get a turn. */
const SLICE_MS = 10;
/** This many may always wait, so this many clients are never refused. */
const PLACES = 256;
/** A burst may take more places, until it has waited this long or has grown this large. */
const BURST_CPU_MS = 1500;
const BURST_PLACES = 10_000;
/** An overload is over once nobody has been refused for this long. */
const CALM_MS = 1000;

/** Probes, scrapes and the edge's lease are cheap, and matter most in an overload. */
const URGENT = /^\/(health\/|metrics|v1\/edge\/)/;

/** Unlike the wall clock, it stands still while the process is frozen or waits for a core. */
function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/**
 * Where requests wait when the CPU is the limit. Left in their sockets they could be neither
 * counted nor refused, and each turn of the event loop would grow until leases lapsed.
 */
export class Lobby {
  private readonly waiting: { response: ServerResponse; sinceCpuMs: number }[] = [];
  /** 0 while idle. */
  private sliceEndMs = 0;
  private overloadEndMs = 0;
  private accepting = false;

  constructor(
    private readonly serve: Listener,
    private readonly refuse: Listener,
  ) {}

  enter(request: IncomingMessage, response: ServerResponse): void {
    const nowMs = performance.now();
    if (this.sliceEndMs === 0) {
      this.sliceEndMs = nowMs + SLICE_MS;
      setImmediate(this.endTurn);
    }
    if ((nowMs < this.sliceEndMs && this.waiting.length === 0) || URGENT.test(request.url ?? '')) {
      this.serve(request, response);
    } else if (this.waiting.length >= PLACES && nowMs < this.overloadEndMs) {
      this.turnAway([response]);
    } else {
      this.waiting.push({ response, sinceCpuMs: cpuMs() });
    }
  }

  /** Node accepts one connection a turn, so turns stay short while more may be waiting. */
  noteConnection(): void {
    this.accepting = true;
  }

  private readonly endTurn = (): void => {
    const { accepting, waiting } = this;
    this.accepting = false;
    if (accepting && performance.now() < this.sliceEndMs + SLICE_MS) {
      setImmediate(this.endTurn);
    } else if (waiting[0]) {
      if (waiting.length > BURST_PLACES || cpuMs() - waiting[0].sinceCpuMs > BURST_CPU_MS) {
        this.turnAway(waiting.splice(PLACES).map(({ response }) => response));
      }
      this.sliceEndMs = performance.now() + SLICE_MS;
      this.serveNext();
    } else {
      this.sliceEndMs = 0;
    }
  };

  private readonly serveNext = (): void => {
    const next = performance.now() < this.sliceEndMs && this.waiting.shift()?.response;
    if (!next) {
      setImmediate(this.endTurn);
      return;
    }
    if (!next.req.socket.destroyed) this.serve(next.req, next);
    // Nest does its work in promises. They run before this, and so count against the slice.
    queueMicrotask(() => process.nextTick(this.serveNext));
  };

  private turnAway(responses: ServerResponse[]): void {
    for (const response of responses) this.refuse(response.req, response);
    if (responses.length > 0) this.overloadEndMs = performance.now() + CALM_MS;
  }
}
