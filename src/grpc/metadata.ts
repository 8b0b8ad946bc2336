import type { Metadata } from '@grpc/grpc-js';
import { invalid, type Problem } from '#cache';

/** Repeated entries are joined, as HTTP joins repeated headers. */
export function textOf(metadata: Metadata, name: string): string | undefined {
  const values = metadata.get(name);
  return values.length > 0 ? values.join(', ') : undefined;
}

/** A read that ignores If-None-Match or If-Modified-Since only says more than it had to. */
const UNREAD_BY_READS = /^if[-_](match|unmodified[-_]since)(-bin)?$/;
const UNREAD_BY_WRITES = /^if[-_]|^(?!idempotency-key$)(x-)?idempotency[-_]key(-bin)?$/;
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
