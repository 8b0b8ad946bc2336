/** Milliseconds on the one clock that all clients share. */
export interface Span {
  start: number;
  end: number;
}

/** A counter's number, or null where it is absent. */
export type Value = number | null;

/** One HTTP request and how it ended. */
export interface Exchange extends Span {
  kind: 'read' | 'write';
  target: string;
  /** 0 when the connection failed. */
  status: number;
  /** The problem's code, or the connection's error. */
  code?: string;
  level?: string;
}

/** One value that a read showed: a key's, or the sum of several. */
export interface Read extends Span {
  keys: readonly string[];
  value: Value;
  target: string;
  path: string;
  level?: string;
}

/** A write, from its first attempt to its first acknowledgement or its last failure. */
export interface Write extends Span {
  key: string;
  outcome: 'acknowledged' | 'not_applied' | 'unknown';
}

/** Adds 1 to a counter that starts at 0 and is changed in no other way. */
export interface Increment extends Write {
  /** The number in each acknowledgement. There are several where a keyed write was repeated. */
  answers: number[];
}

/** Sets a register to a number that it never had, or deletes it. A register starts absent. */
export interface Assignment extends Write {
  value: Value;
}

/** A time when the test itself kept a target from answering. */
export interface Outage extends Span {
  target: string;
}

/** All that the clients of one deployment saw. */
export class History {
  /** An application's entities are promised only Fresh. */
  isMonotonic = true;
  exchanges: Exchange[] = [];
  reads: Read[] = [];
  increments: Increment[] = [];
  assignments: Assignment[] = [];
  outages: Outage[] = [];
  /** The table's rows after the run, read in SQL. */
  stored: Record<string, number> = {};

  /** Excuses `target` from its deadlines while `fault` runs. */
  async outage(target: string, fault: () => Promise<unknown>): Promise<void> {
    const start = performance.now();
    await fault();
    this.outages.push({ target, start, end: performance.now() });
  }
}
