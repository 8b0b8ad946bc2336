import type { History } from '../history.js';
import { byKey, isAcknowledged, Timeline } from './timeline.js';

const AFTER_THE_RUN = { start: Infinity, end: Infinity };

/** Every acknowledged write is in the database, and no increment was built on a lost one. */
export function checkDurable(history: History): string[] {
  const violations: string[] = [];

  for (const [key, increments] of byKey(history.increments.filter(isAcknowledged))) {
    const stored = history.stored[key] ?? 0;
    for (const [answer, writes] of Map.groupBy(increments, ({ answers }) => answers[0])) {
      if (writes.length > 1)
        violations.push(`${writes.length} increments left ${key} at ${answer}`);
      if (answer > stored) violations.push(`${key} reached ${answer}, but ${stored} is stored`);
    }
  }

  const timeline = new Timeline(history);
  for (const key of byKey(history.assignments).keys()) {
    const stored = history.stored[key] ?? null;
    const objection = timeline.objection([key], stored, AFTER_THE_RUN);
    if (objection) violations.push(`${key} is stored as ${stored}: ${objection}`);
  }
  return violations;
}
