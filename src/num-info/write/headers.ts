import type { IncomingHttpHeaders } from 'node:http';
import { parseEtags } from '../../http/index.js';
import type { VersionConditions } from './commands.js';

export function conditionsOf(headers: IncomingHttpHeaders): VersionConditions {
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  return {
    if_match: match === undefined ? undefined : parseEtags(match),
    if_none_match: noneMatch === undefined ? undefined : parseEtags(noneMatch),
  };
}
