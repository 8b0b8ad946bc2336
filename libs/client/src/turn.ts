interface Host {
  process?: {
    getBuiltinModule?(name: 'node:timers'): { setImmediate: (work: () => void) => unknown };
  };
}

/**
 * In Node a turn takes in all the requests that a server has just read. Browsers have no such hook.
 * The global one may be a polyfill, or a test's fake.
 */
export const afterTurn = (globalThis as Host).process?.getBuiltinModule?.(
  'node:timers',
).setImmediate;
