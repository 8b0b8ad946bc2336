const FIRST_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 2000;

/** Longer timers fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const startTimer = (ms: number, fire: () => void) =>
  setTimeout(fire, Math.max(0, Math.min(ms, MAX_TIMER_MS)));

/** Random up to a ceiling that doubles, so that clients do not come back together. */
export const backoffMs = (failures: number) =>
  Math.random() * Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (failures - 1));

/** `Retry-After` holds seconds, or a date. */
export function retryAfterMs(header: string | null): number {
  if (header === null) return 0;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? ms : 0;
}

/** Ends early, and without an error, at an abort. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = startTimer(ms, wake);
    if (signal?.aborted) wake();
    else signal?.addEventListener('abort', wake);
  });
}

/** 128 bits. Pages that are not served over HTTPS have no `randomUUID`. */
export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');
