import { invalid } from '../../common/index.js';
import { idOf, keyOf, type Target } from '../keys.js';
import { versionOf, type Counter } from '../num-info.entity.js';
import type { VersionConditions } from '../write/commands.js';
import { conditionsOf } from '../write/headers.js';

/** The fields that REST takes from the path and the headers. The rest go on as they came. */
export interface Request extends VersionConditions {
  id?: string;
  info_key?: string;
}

export function targetIn({ id, info_key }: Request): Target {
  if ((id === undefined) === (info_key === undefined)) {
    throw invalid('info_key', 'or id must be set, and not both');
  }
  return id === undefined ? keyOf(info_key) : idOf(id);
}

/** Splits a write into its versions and all else. An ETag may stand for a version. */
export function withConditions<Fields extends Request>(request: Fields) {
  const { if_match, if_none_match, ...fields } = request;
  const headers = { 'if-match': if_match?.join(), 'if-none-match': if_none_match?.join() };
  return [fields, conditionsOf(headers)] as const;
}

export function counterMessage(counter: Counter) {
  const { id, name, info_key, info_num } = counter;
  return { id, name, info_key, info_num: String(info_num), version: versionOf(counter) };
}

export const entryMessage = (info_key: unknown, counter?: Counter | null) => ({
  info_key,
  counter: counter && counterMessage(counter),
});
