import type { IncomingMessage } from 'node:http';
import { problemResponse, represent, type Answer, type View } from '../../http/index.js';
import type { Command } from '../write/commands.js';
import { resultsOf, type Outcome } from '../write/outcome.js';

export const BASE_PATH = '/v1/num-infos';

export function writeResponse(
  command: Command,
  outcome: Outcome,
  view: View,
  request: IncomingMessage,
): Answer {
  const { refusal, replayed } = outcome;
  const answer = refusal
    ? problemResponse(refusal, request)
    : success(command, outcome, view, request);
  if (replayed) answer.headers['idempotent-replayed'] = 'true';
  return answer;
}

function success(command: Command, outcome: Outcome, view: View, request: IncomingMessage): Answer {
  const { op } = command;
  const { items, created, deleted, more } = outcome;
  if (op === 'delete') return { status: 204, headers: {} };
  if (op === 'transaction' || op === 'batch' || op === 'delete_by_prefix') {
    const many = op === 'batch' ? { results: resultsOf(outcome) } : { items };
    const body = view.render(op === 'delete_by_prefix' ? { deleted, more } : many);
    return { status: 200, headers: { 'content-type': view.type }, body };
  }
  // A guest may raise a counter that it may not read. An ETag would give the value away too.
  if (items.length === 0) {
    const body = view.render({ info_key: command.target });
    return { status: 200, headers: { 'content-type': view.type }, body };
  }
  const { body, etag, length } = represent(items[0], view);
  const headers = { etag, 'content-type': view.type, 'content-length': length };
  if (!created || op === 'increment') return { status: 200, headers, body };
  const location = collectionFrom(request, op) + String(items[0]?.id);
  return { status: 201, headers: { ...headers, location }, body };
}

/** Relative to the request's URL, so that it is right under any prefix that a proxy has removed. */
function collectionFrom({ url = '' }: IncomingMessage, op: Command['op']): string {
  const endsInSlash = /^[^?]*\/(\?|$)/.test(url);
  if (op === 'create') return endsInSlash ? './' : './num-infos/';
  return endsInSlash ? '../../' : '../';
}
