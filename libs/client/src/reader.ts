import { onAbort } from './aborts.js';
import { aborted, orNull, type NumInfoError } from './error.js';
import { checkName, counterPath, COUNTERS, INT64, withQuery } from './paths.js';
import { readList, type SendOptions, type Transport } from './transport.js';
import { afterTurn } from './turn.js';
import type { Counter } from './types.js';

const LOOKUP_PATH = withQuery(`${COUNTERS}/lookup`, INT64);
/** More would save little, and all in a request wait for its slowest key. */
const MAX_KEYS = 100;
/** One bad or forbidden key refuses a whole lookup, and a proxy may take no POST. */
const REFUSED_WHOLE = new Set<unknown>([400, 401, 403, 404, 405, 413]);

/** The reads by key of one turn. */
interface Lookup {
  places: Map<string, number>;
  callers: number;
  /** Aborts when no caller is left. */
  unwanted: AbortController;
  until: number;
  /** Undefined if each key should be asked for on its own. */
  items: Promise<(Counter | null)[] | undefined>;
}

/** Reads counters by key. A request is sent after all its calls began, so it is fresh for each. */
export class Reader {
  readonly #transport: Transport;
  #open?: Lookup;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async get(key: string, signal?: AbortSignal): Promise<Counter | null> {
    checkName('info_key', key);
    if (signal?.aborted) throw aborted(signal);
    // A browser has an HTTP cache, and often a CDN, and those serve only the plain GET.
    if (!afterTurn) return this.#alone(key, { signal });
    const lookup = (this.#open ??= this.#begin(afterTurn));
    const place = lookup.places.get(key) ?? lookup.places.size;
    lookup.places.set(key, place);
    lookup.callers++;
    if (lookup.places.size === MAX_KEYS) this.#open = undefined;
    const items = await (signal ? this.#unlessAborted(lookup, signal) : lookup.items);
    if (!items) return this.#alone(key, { signal, until: lookup.until });
    const counter = items[place];
    return counter ? { ...counter } : null;
  }

  #begin(schedule: (work: () => void) => unknown): Lookup {
    const lookup: Lookup = {
      places: new Map(),
      callers: 0,
      unwanted: new AbortController(),
      until: performance.now() + this.#transport.deadlineMs,
      items: new Promise<void>(schedule).then(() => this.#send(lookup)),
    };
    return lookup;
  }

  async #send(lookup: Lookup): Lookup['items'] {
    if (this.#open === lookup) this.#open = undefined;
    const key = [...lookup.places.keys()];
    const options = { signal: lookup.unwanted.signal, until: lookup.until, isRead: true };
    if (key.length === 1) return [await this.#alone(key[0] as string, options)];
    const request = { method: 'POST', path: LOOKUP_PATH, body: JSON.stringify({ key }) } as const;
    try {
      return await this.#transport.send(
        request,
        options,
        readList<Counter | null>('items', key.length),
      );
    } catch (error) {
      if (REFUSED_WHOLE.has((error as NumInfoError).status)) return undefined;
      throw error;
    }
  }

  #unlessAborted(lookup: Lookup, signal: AbortSignal): Lookup['items'] {
    return new Promise((resolve, reject) => {
      const stopListening = onAbort(signal, () => {
        reject(aborted(signal));
        if (--lookup.callers > 0) return;
        if (this.#open === lookup) this.#open = undefined;
        lookup.unwanted.abort();
      });
      void lookup.items.then(resolve, reject).finally(stopListening);
    });
  }

  #alone(key: string, options: SendOptions): Promise<Counter | null> {
    const path = withQuery(counterPath(key), INT64);
    return this.#transport.json<Counter>({ method: 'GET', path }, options).catch(orNull);
  }
}
