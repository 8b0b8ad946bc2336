import { logVerbosity, setLogger, setLogVerbosity, type Metadata } from '@grpc/grpc-js';
import { invalid, type Problem } from '../common/index.js';

/** A read that ignores If-None-Match or If-Modified-Since only says more than it had to. */
const UNREAD_BY_READS = /^if[-_](match|unmodified[-_]since)(-bin)?$/;
const UNREAD_BY_WRITES = /^if[-_]|^(?!idempotency-key$)(x-)?idempotency[-_]key(-bin)?$/;
const DROPPED = /^Failed to add metadata entry (idempotency-key|if[-_][\w-]+):/;

/** The entry that grpc-js has dropped from the call that it is setting up. */
let dropped: string | undefined;

/**
 * grpc-js drops an entry that is not ASCII, and tells only its log. That log is never printed,
 * since the entry may be a key.
 */
export function noticeDroppedMetadata(): void {
  setLogVerbosity(logVerbosity.ERROR);
  setLogger({ error: (line: unknown) => (dropped ??= DROPPED.exec(String(line))?.[1]) });
}

/** Call it once for each call, as soon as it is set up. */
export function checkDropped(): Problem | undefined {
  const name = dropped;
  dropped = undefined;
  return name === undefined ? undefined : invalid(name, 'must be printable ASCII in gRPC metadata');
}

/** Refuses metadata that the caller relies on, and that would have no effect. */
export function checkConditions(metadata: Metadata, isWrite: boolean): Problem | undefined {
  const unread = isWrite ? UNREAD_BY_WRITES : UNREAD_BY_READS;
  const name = Object.keys(metadata.getMap()).find((each) => unread.test(each));
  if (name === undefined) return undefined;
  const advice = name.startsWith('if')
    ? 'conditions are fields of a write, such as if_match'
    : 'send idempotency-key';
  return invalid(name, `is not read from metadata; ${advice}`);
}
