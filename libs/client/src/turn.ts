/** In Node a turn takes in all the requests that a server has just read. Browsers have no such hook. */
export const { setImmediate: afterTurn } = globalThis as {
  setImmediate?: (work: () => void) => unknown;
};
