/** Our digest, and what a proxy that compresses has put after it, such as Apache's `-gzip`. */
const SUFFIXED = /^([\w-]{20})[-+;:].+$/;

/**
 * The opaque parts of the tags in an If-Match or If-None-Match header. Quotes may be left off.
 * A weak tag counts in full: we give none, so a proxy made it of a strong one when it compressed.
 */
export function parseEtags(header: string): string[] {
  return header.split(',').map((tag) =>
    tag
      .trim()
      .replace(/^W\/|"/g, '')
      .replace(SUFFIXED, '$1'),
  );
}

export function matchesEtag(header: string, etag: string): boolean {
  if (header === etag) return true;
  return parseEtags(header).some((tag) => tag === '*' || `"${tag}"` === etag);
}
