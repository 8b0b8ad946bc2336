import type { Metadata, ServerInterceptingCallInterface } from '@grpc/grpc-js';
import { Problem } from '#cache';
import type { Access, Sender, Verdict } from '../access/index.js';
import { admission, AdmissionQueue, READ_REFUSED, WRITE_REFUSED } from '../http/index.js';
import type { CallerLimit } from '../rate-limits/index.js';
import { shed } from '../telemetry/index.js';
import { senderOf } from './access.guard.js';
import type { Connection } from './connection.js';
import { checkConditions } from './metadata.js';
import { MeteredCall, type Method } from './metered-call.js';
import { isCounterMethod, isWrite } from './protos.js';
import { statusOf } from './replies.js';

/** Clients hold further calls back by themselves, as HTTP/2 tells them to. */
export const MAX_CALLS_PER_CONNECTION = 1000;
/** Fewer, or a connection's other calls would wait behind its watches for ever. */
const MAX_STREAMS_PER_CONNECTION = 900;
/** Streams of health and reflection need no key. The watcher bounds those of counters. */
const MAX_KEYLESS_STREAMS = 10_000;

/** A call that has not started holds 64 KB at most, so this many take well under a lease. */
const CALLS_TOGETHER = 16;

const CONNECTION_FULL = new Problem(
  'unavailable',
  `A connection takes ${MAX_STREAMS_PER_CONNECTION} streams. Watch many keys in one call, or open another connection.`,
);

/** Lets a call start only if there is room and time for it, before its message is read. */
export class CallAdmission {
  private readonly counterCalls = new AdmissionQueue(CALLS_TOGETHER);
  /** Apart, so that a health check never waits behind a flood. */
  private readonly keylessCalls = new AdmissionQueue();
  private keylessStreams = 0;

  constructor(
    private readonly access: Access,
    private readonly limit: CallerLimit,
  ) {}

  intercept(
    method: Method,
    inner: ServerInterceptingCallInterface,
    connection: Connection,
    dropped?: Problem,
  ) {
    const streams = Number(method.responseStream);
    const keylessStreams = isCounterMethod(method.path) ? 0 : streams;
    const count = (sign: number) => {
      connection.streams += sign * streams;
      this.keylessStreams += sign * keylessStreams;
    };

    const call: MeteredCall = new MeteredCall(inner, method, connection, {
      onArrival: (metadata, start) => {
        count(1);
        this.admit(call, metadata, start, dropped);
      },
      onEnd: () => count(-1),
    });
    return call;
  }

  private admit(call: MeteredCall, metadata: Metadata, start: () => void, dropped?: Problem): void {
    const { connection } = call;
    const { path, responseStream } = call.method;
    const isKeyless = !isCounterMethod(path);
    const end = (error: unknown) => call.sendStatus(statusOf(error, path, metadata));
    const refuse = (limit: 'cpu' | 'connections') => {
      shed[limit]();
      end(isWrite(path) ? WRITE_REFUSED : READ_REFUSED);
    };

    const proceed = () => {
      const unmet = dropped ?? checkConditions(metadata, isWrite(path));
      if (unmet) end(unmet);
      else if (connection.isBusy) refuse('connections');
      else start();
    };

    if (responseStream && connection.streams > MAX_STREAMS_PER_CONNECTION) {
      shed.connections();
      end(CONNECTION_FULL);
    } else if (responseStream && isKeyless && this.keylessStreams > MAX_KEYLESS_STREAMS) {
      refuse('connections');
    } else if (!isKeyless && connection.isOverdue) {
      refuse('cpu');
    } else {
      admission.enqueue(isKeyless ? this.keylessCalls : this.counterCalls, {
        start: () => {
          if (isKeyless) proceed();
          else this.screen(senderOf(call, metadata), proceed, end);
        },
        refuse: () => refuse('cpu'),
      });
    }
  }

  /** Ends the call of one with no valid key. The guard judges the rest, once it knows the scope. */
  private screen(sender: Sender, proceed: () => void, end: (error: unknown) => void): void {
    const act = (verdict: Verdict) => {
      if (verdict instanceof Problem) this.limit.admit(sender).then(() => end(verdict), end);
      else proceed();
    };
    const verdict = this.access.screen(sender, 'read');
    if (verdict instanceof Promise) verdict.then(act).catch(end);
    else act(verdict);
  }
}
