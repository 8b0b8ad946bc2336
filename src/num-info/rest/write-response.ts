import type { IncomingHttpHeaders } from 'node:http';
import { parseEtags, represent, type View } from '../../http/index.js';
import type { Command, VersionConditions } from '../write/commands.js';
import type { Outcome } from '../write/outcome.js';

export const BASE_PATH = '/v1/num-infos';

export function conditionsOf(headers: IncomingHttpHeaders): VersionConditions {
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  return {
    if_match: match === undefined ? undefined : parseEtags(match, 'strong'),
    if_none_match: noneMatch === undefined ? undefined : parseEtags(noneMatch, 'weak'),
  };
}

/** The IETF draft writes the key in quotes, and most clients without. */
export const idempotencyKeyOf = (headers: IncomingHttpHeaders) =>
  (headers['idempotency-key'] as string | undefined)?.replace(/^"(.*)"$/, '$1');

/** The response to a command that was not refused. */
export function writeResponse({ op }: Command, outcome: Outcome, view: View) {
  const { items, created, deleted, more } = outcome;
  const headers: Record<string, string> = {};
  if (op === 'delete') return { status: 204, headers, body: undefined };

  headers['content-type'] = view.type;
  if (op === 'transaction') return { status: 200, headers, body: view.render({ items }) };
  if (op === 'delete_by_prefix')
    return { status: 200, headers, body: view.render({ deleted, more }) };

  const { body, etag, length } = represent(items[0], view);
  headers.etag = etag;
  headers['content-length'] = length;
  if (!created || op === 'increment') return { status: 200, headers, body };
  headers.location = `${BASE_PATH}/${String(items[0]?.id)}`;
  return { status: 201, headers, body };
}
