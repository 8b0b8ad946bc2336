import type { Exchange, History } from '../history.js';

const DEADLINE_MS = { read: 5_000, write: 10_000 };
const OUTAGE_CODES = { read: ['unavailable'], write: ['not_applied', 'outcome_unknown'] };

export const isAnswer = ({ status }: { status: number }) => [200, 201, 204, 404].includes(status);

/** The requests whose target was neither killed, stopped nor frozen meanwhile. */
export function unexcused({ exchanges, outages }: History): Exchange[] {
  return exchanges.filter(
    ({ target, start, end }) =>
      !outages.some((out) => out.target === target && out.start <= end && start <= out.end),
  );
}

/** A running instance ends each request in time, with an answer or a documented 503. */
export function checkDeadlines(history: History, graceMs = 0): string[] {
  return unexcused(history).flatMap((exchange) => {
    const { kind, target, status, code, start, end } = exchange;
    const isLate = end - start > DEADLINE_MS[kind] + graceMs;
    const isDocumented =
      isAnswer(exchange) || (status === 503 && OUTAGE_CODES[kind].includes(code));
    if (isDocumented && !isLate) return [];
    return `at ${start.toFixed(0)} ms a ${kind} on ${target} ended after ${(end - start).toFixed(0)} ms with ${status} ${code ?? ''}`;
  });
}
