import type { Metadata, ServerInterceptingCallInterface } from '@grpc/grpc-js';
import type { Access } from '../access/index.js';
import { Problem } from '../common/index.js';
import { lobby, Queue, READ_REFUSED, WRITE_REFUSED } from '../http/index.js';
import type { CallerLimit } from '../limits/index.js';
import { metrics } from '../metrics/index.js';
import { checkConditions, checkDropped, noticeDroppedMetadata } from './conditions.js';
import type { Connection } from './connection.js';
import { textOf } from './metadata.js';
import { MeteredCall, type Method } from './metered-call.js';
import { statusOf } from './problems.js';
import { isCounterMethod, isWrite } from './protos.js';

/** Clients hold further calls back by themselves, as HTTP/2 tells them to. */
export const MAX_CALLS_PER_CONNECTION = 1000;
/** Fewer, or a connection's other calls would wait behind its watches for ever. */
const MAX_STREAMS_PER_CONNECTION = 900;
/** Streams of health and reflection need no key. The watcher bounds those of counters. */
const MAX_KEYLESS_STREAMS = 10_000;

const CONNECTION_FULL = new Problem(
  'unavailable',
  `A connection takes ${MAX_STREAMS_PER_CONNECTION} streams. Watch many keys in one call, or open another connection.`,
);

/** Lets a call start only if there is room and time for it, before its message is read. */
export class Admission {
  private readonly counterCalls = new Queue();
  /** Apart, so that a health check never waits behind a flood. */
  private readonly keylessCalls = new Queue();
  private keylessStreams = 0;

  constructor(
    private readonly access: Access,
    private readonly limit: CallerLimit,
  ) {
    noticeDroppedMetadata();
  }

  intercept(method: Method, inner: ServerInterceptingCallInterface, connection: Connection) {
    const streams = Number(method.responseStream);
    const keylessStreams = isCounterMethod(method.path) ? 0 : streams;
    const count = (sign: number) => {
      connection.streams += sign * streams;
      this.keylessStreams += sign * keylessStreams;
    };
    const dropped = checkDropped();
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
    const shed = (limit: 'cpu' | 'connections') => {
      metrics.sheds[limit]++;
      end(isWrite(path) ? WRITE_REFUSED : READ_REFUSED);
    };

    if (responseStream && connection.streams > MAX_STREAMS_PER_CONNECTION) {
      metrics.sheds.connections++;
      end(CONNECTION_FULL);
    } else if (responseStream && isKeyless && this.keylessStreams > MAX_KEYLESS_STREAMS) {
      shed('connections');
    } else if (!isKeyless && connection.isOverdue) {
      shed('cpu');
    } else {
      lobby.enqueue(isKeyless ? this.keylessCalls : this.counterCalls, {
        start: () => {
          const denial = isKeyless ? undefined : this.denialOf(call, metadata);
          const unmet = dropped ?? checkConditions(metadata, isWrite(path));
          if (denial) void denial.then(end, end);
          else if (unmet) end(unmet);
          else if (connection.isBusy) shed('connections');
          else start();
        },
        refuse: () => shed('cpu'),
      });
    }
  }

  /** For a caller with no valid key. The guard judges the rest, once it knows the scope. */
  private denialOf(call: MeteredCall, metadata: Metadata): Promise<Problem> | undefined {
    const forwardedFor = textOf(metadata, 'x-forwarded-for');
    const headers = {
      authorization: textOf(metadata, 'authorization'),
      ...(forwardedFor !== undefined && { 'x-forwarded-for': forwardedFor }),
    };
    const sender = { headers, socket: call.connection.socket };
    const verdict = this.access.check(sender, 'read');
    return verdict instanceof Problem ? this.limit.admit(sender).then(() => verdict) : undefined;
  }
}
