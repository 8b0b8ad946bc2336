import type { IncomingMessage, ServerResponse } from 'node:http';
import { answerProblem } from '../problems.js';
import { countAs, UNROUTED } from './metering.js';
import { send, type Answer, type Unsent } from './send.js';

/** A request and its answer, as the fast path sees them. */
export abstract class Exchange implements Unsent {
  route = UNROUTED;
  /** Set ahead of the answer, by CORS and rate limits. */
  private headers?: Answer['headers'] = undefined;

  constructor(readonly req: IncomingMessage) {}

  getHeader(name: string): string | undefined {
    return this.headers?.[name.toLowerCase()];
  }

  setHeader(name: string, value: string | number): this {
    (this.headers ??= {})[name.toLowerCase()] = String(value);
    return this;
  }

  send(answer: Answer): void {
    this.deliver(
      this.headers ? { ...answer, headers: { ...this.headers, ...answer.headers } } : answer,
    );
  }

  fail(error: unknown): void {
    answerProblem(error, this.req, (answer) => this.send(answer));
  }

  /** For a small body, which it gives as Latin-1. */
  abstract readBody(use: (bytes: string) => void): void;

  protected abstract deliver(answer: Answer): void;

  protected deliverThrough(response: ServerResponse, answer: Answer): void {
    countAs(response, this.route);
    send(response, answer);
  }
}

/** One for which Node has made a response. */
export class NodeExchange extends Exchange {
  constructor(private readonly response: ServerResponse) {
    super(response.req);
  }

  readBody(use: (bytes: string) => void): void {
    let bytes = '';
    this.req.on('data', (chunk: Buffer) => (bytes += chunk.toString('latin1')));
    this.req.on('end', () => use(bytes));
  }

  protected deliver(answer: Answer): void {
    this.deliverThrough(this.response, answer);
  }
}
