import type { History } from '../history.js';
import { byKey, mayHaveApplied } from './timeline.js';

/**
 * A write counts once however often it is sent, each repeat gets the first answer, and a write
 * answered `not_applied` does not count. Clients repeat a keyed write until it is acknowledged, so
 * for a counter that takes only keyed writes the bound is exact.
 */
export function checkOnce({ increments, stored }: History): string[] {
  const violations = increments
    .filter(({ answers }) => new Set(answers).size > 1)
    .map(({ key, answers }) => `one increment of ${key} was answered ${answers.join(' and ')}`);

  for (const [key, writes] of byKey(increments)) {
    const most = writes.filter(mayHaveApplied).length;
    if (stored[key] > most) violations.push(`${key} is ${stored[key]} after ${most} increments`);
  }
  return violations;
}
