import { hasCode, NumInfoError } from './error.js';
import { eventsOf } from './events.js';
import { withBigints } from './json.js';
import { sleep } from './retry.js';
import type { Transport } from './transport.js';
import type { Absent, ApiRequest, Counter, WatchOptions } from './types.js';

const ENDED = { code: 'connection_failed', detail: 'The service ended the stream.' };

export async function* watch(
  transport: Transport,
  request: ApiRequest,
  { signal, onRetry, onOpen }: WatchOptions = {},
): AsyncGenerator<Counter | Absent, void> {
  /** Each connection starts with every counter, changed or not. */
  const seen = new Map<string, string>();
  const patience = { signal, onRetry, isRead: true, until: Infinity, type: 'text/event-stream' };
  let retryMs = 1000;

  while (!signal?.aborted) {
    let failure = new NumInfoError(ENDED);
    let isOpen = false;
    try {
      for await (const each of eventsOf(transport.stream(request, patience))) {
        if (signal?.aborted) return;
        if ('retryMs' in each) ({ retryMs } = each);
        else if (each.event === '' || each.event === 'absent') {
          if (!isOpen) onOpen?.();
          isOpen = true;
          const counter = withBigints({ info_num: null, ...JSON.parse(each.data) } as Absent);
          if (seen.get(counter.info_key) === each.data) continue;
          seen.set(counter.info_key, each.data);
          yield counter;
        }
      }
    } catch (error) {
      if (hasCode(error, 'aborted')) return;
      if (!hasCode(error, 'timeout') && !hasCode(error, 'connection_failed')) throw error;
      failure = error;
    }
    onRetry?.(failure);
    await sleep(retryMs * (1 + Math.random() / 2), signal);
  }
}
