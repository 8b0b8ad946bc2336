import { once } from 'node:events';
import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { circuitBreaker, CircuitState, ConsecutiveBreaker, handleWhen } from 'cockatiel';
import { CoreOptions } from '../common/index.js';
import { connect, type RedisClient } from './connect.js';
import { isRefusal, Warnings } from './warnings.js';

const START_WAIT_MS = 1000;

/** The one client for commands, behind a breaker. `client` is absent where there is no Redis. */
@Injectable()
export class RedisService implements OnModuleInit, OnApplicationShutdown {
  readonly client?: RedisClient;
  readonly warnings = new Warnings();

  private down = false;
  // An error reply comes from a server that works.
  private readonly breaker = circuitBreaker(
    handleWhen((error) => !isRefusal(error)),
    { halfOpenAfter: 1000, breaker: new ConsecutiveBreaker(5) },
  );

  constructor({ redis }: CoreOptions) {
    this.client = redis && connect(redis);
    this.client?.on('error', (error: Error & { lastNodeError?: Error | null }) => {
      this.warnings.outage(error.lastNodeError ?? error);
      this.down = true;
    });
    this.client?.on('node error', (error: Error) => this.warnings.nodeFault(error));
    this.client?.on('ready', () => {
      if (this.down) this.warnings.recovery();
      this.down = false;
    });
  }

  get breakerState(): 'closed' | 'open' | 'none' {
    if (!this.client) return 'none';
    // Without a connection every command fails at once, however few have been tried.
    const passes = this.client.status === 'ready' && this.breaker.state === CircuitState.Closed;
    return passes ? 'closed' : 'open';
  }

  /** Runs commands, or throws at once while Redis is known to be failing. */
  run<T>(commands: (client: RedisClient) => Promise<T>): Promise<T> {
    const { client } = this;
    if (!client) return Promise.reject(new Error('There is no Redis'));
    holdUntilEndOfTurn(client);
    return this.breaker
      .execute(() => commands(client))
      .catch((error: unknown) => {
        this.warnings.refusal(error);
        throw error;
      });
  }

  /** For commands that may go unanswered: a failure, like having no Redis, gives undefined. */
  async attempt<T>(commands: (client: RedisClient) => Promise<T>): Promise<T | undefined> {
    return this.client && this.run(commands).catch(() => undefined);
  }

  /** Gives Redis a moment, so that the first requests can use it. The start never depends on it. */
  async onModuleInit(): Promise<void> {
    if (!this.client || this.client.status === 'ready' || this.down) return;
    const signal = AbortSignal.timeout(START_WAIT_MS);
    await once(this.client, 'ready', { signal }).catch(() => undefined);
  }

  onApplicationShutdown(): void {
    this.client?.disconnect();
  }
}

/** The commands of one turn then share a packet. Auto-pipelining would also make them queue. */
function holdUntilEndOfTurn(client: RedisClient): void {
  const stream = 'stream' in client && client.status === 'ready' && client.stream;
  if (!stream || stream.writableCorked) return;
  stream.cork();
  setImmediate(() => stream.uncork());
}
