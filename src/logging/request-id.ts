import { randomUUID } from 'node:crypto';

/** The caller's own id if it is fit for a header and a log line, and otherwise a new one. */
export const requestIdOf = (given: unknown): string =>
  typeof given === 'string' && /^[\w.:=+/@-]{1,128}$/.test(given) ? given : randomUUID();
