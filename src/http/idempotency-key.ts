import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';

/** The IETF draft writes the key in quotes, and most clients without. */
export function idempotencyKeyOf(headers: IncomingHttpHeaders): string | undefined {
  const key = (headers['idempotency-key'] as string | undefined)?.replace(/^"(.*)"$/, '$1');
  if (key === undefined) return undefined;
  // Node reads headers as Latin-1, in which many bytes of UTF-8 are control characters.
  const bytes = Buffer.from(key, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : key;
}
