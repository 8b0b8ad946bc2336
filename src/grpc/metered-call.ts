import {
  ServerInterceptingCall,
  status,
  type Metadata,
  type ServerInterceptingCallInterface,
  type ServerMethodDefinition,
} from '@grpc/grpc-js';
import { routeStats } from '../telemetry/index.js';
import type { Connection } from './connection.js';
import { CALL_BYTES } from './frames.js';
import { isCounterMethod } from './protos.js';

export type Method = ServerMethodDefinition<unknown, unknown>;

/** The codes that HTTP would give a 5xx. */
const FAILURES = [status.UNKNOWN, status.DEADLINE_EXCEEDED, status.INTERNAL, status.UNAVAILABLE];
const CALLER_LEFT = 499;

interface Hooks {
  /** The request's message is read only after `start`. */
  onArrival(metadata: Metadata, start: () => void): void;
  /** Called once after that, however the call ends. */
  onEnd(): void;
}

/** A call that starts only while it is wanted, and charges its connection for unsent replies. */
export class MeteredCall extends ServerInterceptingCall {
  /** grpc-js counts the caller's timeout from when it parsed the call. */
  private readonly lagMs: number;
  private hasEnded = false;
  private unsentBytes = 0;
  private isReadDue = false;
  private readonly arrivedMs = performance.now();
  private isLongPoll = false;
  private isCounted = false;

  constructor(
    call: ServerInterceptingCallInterface,
    readonly method: Method,
    readonly connection: Connection,
    hooks: Hooks,
  ) {
    super(call, {
      start: (listen) =>
        listen({
          onReceiveMetadata: (metadata, next) =>
            hooks.onArrival(metadata, () => this.ifWanted(() => next(metadata))),
          onReceiveMessage: (message: { wait_ms?: unknown }, next) => {
            this.isLongPoll = Number(message.wait_ms) > 0;
            next(message);
          },
          onReceiveHalfClose: (next) => this.ifWanted(next),
          onCancel: () => {
            this.count(CALLER_LEFT);
            this.charge(0);
            this.hasEnded = true;
            hooks.onEnd();
          },
        }),
    });
    this.lagMs = connection.lagMs;
  }

  override getDeadline(): number {
    return Number(super.getDeadline()) - this.lagMs;
  }

  /** grpc-js cannot see the socket. */
  override getConnectionInfo() {
    const { localAddress, localPort, remoteAddress, remotePort } = this.connection.socket;
    return { localAddress, localPort, remoteAddress, remotePort };
  }

  override getPeer(): string {
    const { remoteAddress, remotePort } = this.connection.socket;
    return remoteAddress ? `${remoteAddress}:${String(remotePort)}` : 'unknown';
  }

  override sendMessage(message: unknown, sent: () => void): void {
    const { method } = this;
    this.count(200);
    // Health and reflection have small replies.
    const bytes = isCounterMethod(method.path) ? method.responseSerialize(message) : undefined;
    this.charge(CALL_BYTES + (bytes?.length ?? 0));
    super.sendMessage(bytes ?? message, () => {
      this.charge(0);
      sent();
      if (this.isReadDue) this.startRead();
    });
  }

  override sendStatus(ending: Parameters<ServerInterceptingCall['sendStatus']>[0]): void {
    this.count(ending.code === status.OK ? 200 : FAILURES.includes(ending.code) ? 500 : 400);
    super.sendStatus(ending);
  }

  /** Reflection would queue replies without end for a client that only sends. */
  override startRead(): void {
    this.isReadDue = this.unsentBytes > 0;
    if (!this.isReadDue) super.startRead();
  }

  private ifWanted(proceed: () => void): void {
    if (Date.now() < this.getDeadline()) proceed();
    else this.sendStatus({ code: status.DEADLINE_EXCEEDED, details: 'Deadline exceeded' });
  }

  /** Once, as the answer begins, so that the length of a stream is not taken for latency. */
  private count(httpStatus: number): void {
    if (this.isCounted) return;
    this.isCounted = true;
    const waits = this.isLongPoll || this.method.requestStream;
    const ms = waits ? undefined : performance.now() - this.arrivedMs;
    routeStats('gRPC', this.method.path).count(httpStatus, ms);
  }

  private charge(unsentBytes: number): void {
    if (this.hasEnded) return;
    this.connection.hold(unsentBytes - this.unsentBytes);
    this.unsentBytes = unsentBytes;
  }
}
