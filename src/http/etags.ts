/** The opaque parts of the tags in an If-Match or If-None-Match header. Quotes may be left off. */
export function parseEtags(header: string, comparison: 'strong' | 'weak'): string[] {
  return header
    .split(',')
    .map((tag) => tag.trim())
    .filter((tag) => comparison === 'weak' || !tag.startsWith('W/'))
    .map((tag) => tag.replace(/^(?:W\/)?"(.*)"$/, '$1'));
}

/** For If-None-Match. */
export function matchesEtag(header: string, etag: string): boolean {
  if (header === etag) return true;
  return parseEtags(header, 'weak').some((tag) => tag === '*' || `"${tag}"` === etag);
}
