/** One listener for all the calls that share a signal: adding one takes time for each it has. */
const handlers = new WeakMap<AbortSignal, Set<() => void>>();

/** Returns the function that stops listening. */
export function onAbort(signal: AbortSignal, handler: () => void): () => void {
  const all = handlers.get(signal) ?? listenTo(signal);
  all.add(handler);
  return () => void all.delete(handler);
}

function listenTo(signal: AbortSignal): Set<() => void> {
  const all = new Set<() => void>();
  handlers.set(signal, all);
  signal.addEventListener('abort', () => all.forEach((handler) => handler()), { once: true });
  return all;
}
