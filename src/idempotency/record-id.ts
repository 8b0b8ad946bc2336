import { checked, identifier } from '../common/index.js';

/**
 * Checks a caller's idempotency key, and puts it in these spaces. No key holds a control character,
 * so none can reach into another space. The id's column leaves the spaces 45 characters.
 */
export function recordId(key: string, ...spaces: (string | undefined)[]): string {
  checked(identifier, 'Idempotency-Key', key);
  return spaces.reduceRight<string>((id, space) => (space ? `${space}\t${id}` : id), key);
}
