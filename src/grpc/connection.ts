import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { admission, AdmissionQueue, Budget, BURST_CPU_MS, cpuMs } from '../http/index.js';
import { Frames } from './frames.js';

interface Source {
  /** Passes one piece on, if it can. */
  feed(): boolean;
}

/** Has what clients sent parsed in the admission queues' slices, the oldest first. */
class Intake {
  readonly sources = new Set<Source>();
  private readonly queue = new AdmissionQueue();

  /** Call it when a source may have something to pass on. */
  wake(): void {
    // One job at a time, so this queue is never shed.
    if (this.queue.isEmpty) admission.enqueue(this.queue, { start: this.step, refuse: this.step });
  }

  private readonly step = (): void => {
    for (const source of this.sources) {
      if (!source.feed()) continue;
      if (this.sources.size > 0) this.wake();
      return;
    }
  };
}

/** Past this a connection's new calls are refused, until it has caught up. */
const BUSY_BYTES = 32 * 2 ** 20;
/** For all connections. Only closing one frees what grpc-js holds for it. */
const budget = new Budget<Connection>(128 * 2 ** 20, (connection) => connection.destroy());

/** A client that sends little, such as a prober, does not wait behind those that send much. */
const [light, heavy] = [new Intake(), new Intake()];
const LIGHT_BYTES = 512;
/** Nor does the rest of many requests that have begun, since they hold memory until it comes. */
const continuing = new Intake();
const CONTINUING_BYTES = 2 ** 19;

/**
 * A client's socket, as grpc-js gets it. Node would parse all that all sockets hold in one turn of
 * the event loop, and a call costs half its CPU before it can be refused.
 */
export class Connection extends Duplex {
  /** Calls that stay open, such as watches. */
  streams = 0;
  /** The cost of unfinished requests, and of replies that the client has yet to take. */
  private heldBytes = 0;
  private readonly frames = new Frames();
  private unparsed: Buffer = Buffer.alloc(0);
  private intake = light;
  private arrived = { ms: 0, cpuMs: 0 };

  constructor(readonly socket: Socket) {
    super();
    socket
      .on('data', (chunk: Buffer) => this.receive(chunk))
      .on('error', () => this.destroy())
      .on('close', () => this.destroy());
    this.on('resume', () => {
      if (this.unparsed.length > 0) this.intake.wake();
    });
  }

  get isBusy(): boolean {
    return this.heldBytes > BUSY_BYTES;
  }

  /** How long the bytes that are now being parsed have waited. */
  get lagMs(): number {
    return performance.now() - this.arrived.ms;
  }

  /** Whether they have waited longer than a request may. */
  get isOverdue(): boolean {
    return this.lagMs > BURST_CPU_MS && cpuMs() - this.arrived.cpuMs > BURST_CPU_MS;
  }

  /** A negative amount gives bytes back. */
  hold(bytes: number): void {
    this.heldBytes += bytes;
    if (bytes !== 0 && !this.destroyed) budget.add(this, bytes);
  }

  feed(): boolean {
    if (this.isPaused()) return false;
    const { unfinishedBytes } = this.frames;
    const piece = this.unparsed.subarray(0, this.frames.take(this.unparsed));
    this.unparsed = this.unparsed.subarray(piece.length);
    this.push(piece);
    this.hold(this.frames.unfinishedBytes - unfinishedBytes);
    if (this.unparsed.length === 0) {
      this.intake.sources.delete(this);
      // After the calls in this piece have been seen, which Node reports on the next tick.
      setImmediate(() => this.socket.resume());
    }
    return true;
  }

  override _read(): void {
    // The intake sets the pace.
  }

  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    this.socket.write(Buffer.concat(writes.map(({ chunk }) => chunk)), () => done());
  }

  override _final(done: () => void): void {
    this.socket.end(() => done());
  }

  override _destroy(_: Error | null, done: () => void): void {
    this.intake.sources.delete(this);
    budget.release(this);
    this.socket.destroy();
    done();
  }

  private receive(chunk: Buffer): void {
    this.socket.pause();
    this.arrived = { ms: performance.now(), cpuMs: cpuMs() };
    this.unparsed = chunk;
    if (this.frames.unfinishedBytes > CONTINUING_BYTES) this.intake = continuing;
    else this.intake = chunk.length <= LIGHT_BYTES ? light : heavy;
    this.intake.sources.add(this);
    this.intake.wake();
  }
}
