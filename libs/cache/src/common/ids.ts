import { hash, randomInt } from 'node:crypto';

/** A 120-bit name for a text. */
export function digest(text: string | Buffer): string {
  return hash('sha256', text, 'base64url').slice(0, 20);
}

/** For tokens and member ids: never 0, and exact in JSON and Lua. */
export const randomId = () => randomInt(1, 2 ** 48);
