import { onAbort } from './aborts.js';
import { aborted, NumInfoError } from './error.js';
import {
  BATCH_PATH,
  requestOf,
  resultOf,
  sendWrite,
  type BatchResults,
  type Repeat,
} from './operations.js';
import { Footprint, type Kind } from './order.js';
import { keyed, readList, type Transport } from './transport.js';
import type { ApiRequest, Counter, Operation } from './types.js';
import type { Job } from './write-queue.js';

/** The service takes 1,000. Smaller batches let client, service and database work at once. */
const MAX_OPERATIONS = 500;
/** The service's limit on operations, each counted by its `times`. */
const MAX_CALLS = 2000;
const FRAME_CHARS = '{"op":"increment","info_key":"","times":2000},'.length;
/** A character takes up to three bytes, and a body may have 1 MiB. */
const MAX_CHARS = 340_000;
/** The callers of a batch share the deadline of the first, so it takes others only this long. */
const OPEN_SHARE_OF_DEADLINE = 0.05;

/** A proxy or an older instance may know fewer routes, or take smaller bodies. */
const REFUSED_WHOLE = new Set<unknown>([400, 403, 404, 405, 413]);

type Result = BatchResults['results'][number];

/** One operation. Only increments with no condition have a kind. */
interface Write extends Repeat {
  op: Operation['op'];
  key: string;
  kind: Kind;
  /** Its fields, as `encode` gives them. */
  members: string;
}

interface Call {
  resolve(counter: Counter | undefined): void;
  reject(error: unknown): void;
  isAborted: boolean;
  /** What it has been sent as. */
  request?: ApiRequest;
  index?: number;
  turn?: number;
}

/** Equal increments of a key, with no other write of it between them, go as one with `times`. */
interface Run {
  write: Write;
  /** Without its closing brace. */
  json: string;
  calls: Call[];
}

/** Writes that go as one request, under one idempotency key. */
export class Batch implements Job {
  readonly footprint = new Footprint();
  calls = 0;
  readonly #transport: Transport;
  readonly #until: number;
  readonly #openUntil: number;
  readonly #runs: Run[] = [];
  readonly #latest = new Map<string, Run>();
  /** Aborts when no caller is left. */
  readonly #unwanted = new AbortController();
  #aborts = 0;
  #chars = 0;
  #isClosed = false;

  constructor(transport: Transport) {
    const now = performance.now();
    this.#transport = transport;
    this.#until = now + transport.deadlineMs;
    this.#openUntil = now + transport.deadlineMs * OPEN_SHARE_OF_DEADLINE;
  }

  takes(write: Write): boolean {
    const isOpen = !this.#isClosed && performance.now() < this.#openUntil;
    if (!isOpen || this.calls === MAX_CALLS) return false;
    if (this.#runOf(write)) return true;
    // A control character takes six in JSON.
    const chars = FRAME_CHARS + 6 * write.key.length + write.members.length;
    return this.#runs.length < MAX_OPERATIONS && this.#chars + chars <= MAX_CHARS;
  }

  add(write: Write, signal?: AbortSignal): Promise<Counter | undefined> {
    const { calls } = this.#runOf(write) ?? this.#newRun(write);
    let call!: Call;
    const result = new Promise<Counter | undefined>((resolve, reject) => {
      call = { resolve, reject, isAborted: false, request: undefined, index: 0, turn: 0 };
    });
    calls.push(call);
    this.calls++;
    return signal ? result.finally(onAbort(signal, () => this.#abort(call, signal))) : result;
  }

  async run(): Promise<void> {
    this.#isClosed = true;
    for (const run of this.#runs) run.calls = run.calls.filter((call) => !call.isAborted);
    const runs = this.#runs.filter(({ calls }) => calls.length > 0);
    if (this.calls - this.#aborts > 1 && (await this.#sendTogether(runs))) return;
    for (const { json, calls } of runs) {
      for (const call of calls) if (!call.isAborted) await this.#sendAlone(`${json}}`, call);
    }
  }

  #runOf({ key, kind, members }: Write): Run | undefined {
    const run = kind ? this.#latest.get(key) : undefined;
    return run?.write.kind && run.write.members === members ? run : undefined;
  }

  #newRun(write: Write): Run {
    const { op, key, kind, members } = write;
    const run = {
      write,
      json: `{"op":"${op}","info_key":${JSON.stringify(key)}${members}`,
      calls: [],
    };
    this.#runs.push(run);
    this.#latest.set(key, run);
    this.#chars += run.json.length + FRAME_CHARS;
    this.footprint.add(key, kind);
    return run;
  }

  /** The others go on with the same bytes, so what has been sent cannot be taken back. */
  #abort(call: Call, signal: AbortSignal): void {
    call.isAborted = true;
    call.reject(aborted(signal, { mayHaveApplied: !!call.request, request: sentAs(call) }));
    if (++this.#aborts < this.calls) return;
    this.#isClosed = true;
    this.#unwanted.abort();
  }

  /** False if each write should be tried on its own. */
  async #sendTogether(runs: Run[]): Promise<boolean> {
    const request = {
      ...keyed('POST', BATCH_PATH),
      body: `{"operations":[${runs.map(jsonOf).join()}]}`,
    };
    runs.forEach(({ calls }, index) => {
      calls.forEach((call, turn) => {
        call.request = request;
        call.index = index;
        call.turn = turn;
      });
    });
    try {
      const results = await this.#transport.send(
        request,
        this.#options(),
        readList<Result>('results', runs.length),
      );
      runs.forEach((run, index) => settle(run, results[index]));
    } catch (thrown) {
      const calls = runs.flatMap((run) => run.calls);
      const error = thrown as NumInfoError;
      // A guest may send no batch, now or later, but may increment.
      const isGuest = error.status === 401 && !this.#transport.hasKey && !error.mayHaveApplied;
      // A caller who aborted has been given this request, and may yet resend it.
      const mayHaveApplied = error.mayHaveApplied || calls.some((call) => call.isAborted);
      if (isGuest || (!mayHaveApplied && REFUSED_WHOLE.has(error.status))) {
        for (const call of calls) call.request = undefined;
        return false;
      }
      for (const call of calls) {
        call.reject(NumInfoError.from(error, { mayHaveApplied, request: sentAs(call) }));
      }
    }
    return true;
  }

  async #sendAlone(json: string, call: Call): Promise<void> {
    try {
      const { op, info_key, ...fields } = JSON.parse(json) as Operation;
      call.request = requestOf(op, info_key, fields);
      call.index = call.request.index;
      call.turn = undefined;
      call.resolve(await sendWrite(this.#transport, call.request, this.#options()));
    } catch (error) {
      call.reject(error);
    }
  }

  #options() {
    return { until: this.#until, signal: this.#unwanted.signal };
  }
}

const jsonOf = ({ json, calls: { length } }: Run) =>
  `${json}${length > 1 ? `,"times":${length}` : ''}}`;

function settle({ write, calls }: Run, all: Result | undefined): void {
  const repeat = { by: write.by, times: calls.length };
  for (const call of calls) {
    const result = resultOf(all, repeat, call.turn);
    if (result instanceof NumInfoError) call.reject(result);
    else call.resolve(result);
  }
}

const sentAs = ({ request, index, turn }: Call) => request && { ...request, index, turn };
