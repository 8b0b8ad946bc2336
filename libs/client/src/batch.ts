import { onAbort } from './aborts.js';
import { aborted, NumInfoError } from './error.js';
import { BATCH_PATH, requestOf, resultOf, sendWrite, type BatchResults } from './operations.js';
import { Footprint } from './order.js';
import { keyed, readJson, type Transport } from './transport.js';
import type { ApiRequest, Counter, Operation } from './types.js';
import type { Job } from './write-queue.js';

/** The service takes 1,000. Smaller batches let client, service and database work at once. */
const MAX_OPERATIONS = 500;
/** A character takes up to three bytes, and a body may have 1 MiB. */
const MAX_CHARS = 340_000;
/** The callers of a batch share the deadline of the first, so it takes others only this long. */
const OPEN_SHARE_OF_DEADLINE = 0.05;

/** A proxy or an older instance may know fewer routes, or take smaller bodies. */
const REFUSED_WHOLE = new Set<unknown>([400, 403, 404, 405, 413]);

interface Call {
  json: string;
  resolve(counter: Counter | undefined): void;
  reject(error: unknown): void;
  isAborted?: boolean;
  /** What it has been sent as. */
  request?: ApiRequest;
  index?: number;
}

/** Writes that go as one request, under one idempotency key. */
export class Batch implements Job {
  readonly footprint = new Footprint();
  readonly #transport: Transport;
  readonly #until: number;
  readonly #openUntil: number;
  readonly #calls: Call[] = [];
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

  takes(json: string): boolean {
    const hasRoom = this.#calls.length < MAX_OPERATIONS && this.#chars + json.length <= MAX_CHARS;
    return hasRoom && !this.#isClosed && performance.now() < this.#openUntil;
  }

  add(json: string, signal?: AbortSignal): Promise<Counter | undefined> {
    this.#chars += json.length + 1;
    let call!: Call;
    const result = new Promise<Counter | undefined>((resolve, reject) => {
      call = { json, resolve, reject, isAborted: false, request: undefined, index: undefined };
    });
    this.#calls.push(call);
    return signal ? result.finally(onAbort(signal, () => this.#abort(call, signal))) : result;
  }

  async run(): Promise<void> {
    this.#isClosed = true;
    const calls = this.#calls.filter((call) => !call.isAborted);
    if (calls.length > 1 && (await this.#sendTogether(calls))) return;
    for (const call of calls) if (!call.isAborted) await this.#sendAlone(call);
  }

  /** The others go on with the same bytes, so what has been sent cannot be taken back. */
  #abort(call: Call, signal: AbortSignal): void {
    call.isAborted = true;
    call.reject(aborted(signal, { mayHaveApplied: !!call.request, request: sentAs(call) }));
    if (++this.#aborts < this.#calls.length) return;
    this.#isClosed = true;
    this.#unwanted.abort();
  }

  /** False if each write should be tried on its own. */
  async #sendTogether(calls: Call[]): Promise<boolean> {
    const body = `{"operations":[${calls.map((call) => call.json).join()}]}`;
    const request = { ...keyed('POST', BATCH_PATH), body };
    calls.forEach((call, index) => {
      call.request = request;
      call.index = index;
    });
    try {
      const answer = await this.#transport.send(
        request,
        this.#options(),
        readResults(calls.length),
      );
      calls.forEach((call, index) => {
        const result = resultOf(answer, index);
        if (result instanceof NumInfoError) call.reject(result);
        else call.resolve(result);
      });
    } catch (thrown) {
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

  async #sendAlone(call: Call): Promise<void> {
    try {
      const { op, info_key, ...fields } = JSON.parse(call.json) as Operation;
      call.request = requestOf(op, info_key, fields);
      call.index = call.request.index;
      call.resolve(await sendWrite(this.#transport, call.request, this.#options()));
    } catch (error) {
      call.reject(error);
    }
  }

  #options() {
    return { until: this.#until, signal: this.#unwanted.signal };
  }
}

const sentAs = ({ request, index }: Call) => request && { ...request, index };

const readResults = (count: number) => async (response: Response) => {
  const answer = await readJson<Partial<BatchResults> | null | undefined>(response);
  if (answer?.results?.length !== count) throw new SyntaxError(`It lacks ${count} results.`);
  return answer as BatchResults;
};
