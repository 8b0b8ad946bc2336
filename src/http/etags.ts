type Comparison = 'strong' | 'weak';

/** The opaque parts of the tags in an If-Match or If-None-Match header. Quotes may be left off. */
export function parseEtags(header: string, comparison: Comparison): string[] {
  return header
    .split(',')
    .map((tag) => tag.trim())
    .filter((tag) => comparison === 'weak' || !tag.startsWith('W/'))
    .map((tag) => tag.replace(/^(?:W\/)?"(.*)"$/, '$1'));
}

/** If-None-Match compares weakly, and If-Match strongly. */
export function matchesEtag(
  header: string,
  etag: string,
  comparison: Comparison = 'weak',
): boolean {
  if (header === etag) return true;
  return parseEtags(header, comparison).some((tag) => tag === '*' || `"${tag}"` === etag);
}
