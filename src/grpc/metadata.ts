import type { Metadata } from '@grpc/grpc-js';

/** Repeated entries are joined, as HTTP joins repeated headers. */
export function textOf(metadata: Metadata, name: string): string | undefined {
  const values = metadata.get(name);
  return values.length > 0 ? values.join(', ') : undefined;
}
