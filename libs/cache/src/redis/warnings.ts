import { Logger } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../common/index.js';

const REPEAT_AFTER_MS = 60_000;
const MAX_KINDS = 100;

/** What ioredis adds to the errors that Redis sends. */
interface ReplyError extends Error {
  command?: { name: string };
  /** Of a transaction: why its commands were not queued. */
  previousErrors?: ReplyError[];
}

export const isRefusal = (error: unknown): error is ReplyError =>
  error instanceof Error && error.name === 'ReplyError';

/** Ports and delays vary from one attempt to the next. */
const kindOf = (error: Error) => messageOf(error).replace(/\d+/g, '');

/** Names each of Redis's faults, without repeating it for every command. */
export class Warnings {
  private readonly logger = new Logger('Redis');
  private readonly given = new LRUCache<string, true>({ max: MAX_KINDS, ttl: REPEAT_AFTER_MS });
  private readonly outageCauses = new Set<string>();

  /** Other errors are left out: they follow from a lost connection, which has its own line. */
  refusal(error: unknown): void {
    if (!isRefusal(error)) return;
    const { command, message } = error.previousErrors?.[0] ?? error;
    const refused = `Redis refused ${command?.name.toUpperCase() ?? 'a command'}`;
    const advice = message.startsWith('NOPERM')
      ? '. Its user needs the keys ~numinfo:* and the channels &numinfo:*, with the commands in docs/settings.md'
      : '';
    // The rest of the message may name a key.
    this.warn(`${refused}: ${message}${advice}`, refused + message.replace(/ .*/s, ''));
  }

  /** Each cause of an outage is named, since one that is mended may uncover the next. */
  outage(error: Error): void {
    const kind = kindOf(error);
    if (this.outageCauses.has(kind) || this.outageCauses.size >= MAX_KINDS) return;
    this.outageCauses.add(kind);
    this.logger.warn(`Serving without Redis: ${messageOf(error)}`);
  }

  nodeFault(error: Error): void {
    this.warn(`A connection to a Redis node failed: ${messageOf(error)}`, kindOf(error));
  }

  recovery(): void {
    this.outageCauses.clear();
    this.logger.log('Redis is back');
  }

  private warn(text: string, kind: string): void {
    if (this.given.get(kind)) return;
    this.given.set(kind, true);
    this.logger.warn(text);
  }
}
