import { useEffect, useMemo, useState } from 'preact/hooks';
import { NumInfoError, type CallOptions, type Page } from './session.js';

const RETRY_MS = 2000;

export interface Loaded<Value> {
  value?: Value;
  error?: Error;
  reload: () => void;
}

const isRefusal = (error: unknown) =>
  error instanceof NumInfoError && [400, 401, 403].includes(error.status ?? 0);

/**
 * Loads a value when `inputs` change, and then every so often while the tab is shown. After a
 * failure it keeps the last value, and tries again unless the request itself was refused.
 */
export function useLoad<Value>(
  load: (options: CallOptions) => Promise<Value>,
  inputs: unknown[],
  everyMs?: number,
): Loaded<Value> {
  const subject = useMemo(() => ({}), inputs);
  const [round, setRound] = useState(0);
  const [state, setState] = useState<{ subject?: object; value?: Value; error?: Error }>({});

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let timer: number | undefined;

    async function run() {
      let waitMs = everyMs;
      try {
        const value = await load({ signal });
        if (!signal.aborted) setState({ subject, value });
      } catch (error) {
        if (signal.aborted) return;
        setState((last) => ({
          ...(last.subject === subject && last),
          subject,
          error: error as Error,
        }));
        waitMs = isRefusal(error) ? undefined : RETRY_MS;
      }
      if (waitMs && !signal.aborted) timer = setTimeout(runWhenShown, waitMs);
    }

    function runWhenShown() {
      if (!document.hidden) void run();
      else document.addEventListener('visibilitychange', runWhenShown, { once: true, signal });
    }

    void run();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [subject, round]);

  return { ...(state.subject === subject && state), reload: () => setRound((last) => last + 1) };
}

export interface Paged<Item> extends Loaded<Page<Item>> {
  number: number;
  previous?: () => void;
  next?: () => void;
}

/** The same for one page of a list. A change of `inputs` goes back to the first. */
export function usePages<Item>(
  load: (cursor: string | undefined, options: CallOptions) => Promise<Page<Item>>,
  inputs: unknown[],
  everyMs?: number,
): Paged<Item> {
  const subject = useMemo(() => ({}), inputs);
  const [trail, setTrail] = useState({ subject, cursors: [] as string[] });
  const cursors = trail.subject === subject ? trail.cursors : [];
  const cursor = cursors.at(-1);
  const loaded = useLoad((options) => load(cursor, options), [subject, cursor], everyMs);
  const following = loaded.value?.next_cursor;
  const goTo = (path: string[]) => () => setTrail({ subject, cursors: path });
  return {
    ...loaded,
    number: cursors.length + 1,
    previous: cursor === undefined ? undefined : goTo(cursors.slice(0, -1)),
    next: following ? goTo([...cursors, following]) : undefined,
  };
}
