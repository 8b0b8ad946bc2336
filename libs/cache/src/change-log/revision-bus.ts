import { EventEmitter } from 'node:events';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { CoreOptions, randomId } from '../common/index.js';
import { Database } from '../database/index.js';
import { connect, RedisService, type RedisClient } from '../redis/index.js';
import type { Stamp } from './tags.js';

/** "This member has applied this entry." It also prompts whoever is behind to poll. */
export interface Announcement extends Stamp {
  /** 0 from an instance that holds no lease. */
  member: number;
  /** Set when a member has left, which prompts everyone to poll. */
  left?: boolean;
  /** Up to here the member knows the entries to be on the database's disk. */
  synced?: number;
}

const REDIAL_MS = 2000;

/** Redis pub/sub between instances. A lost message costs time, never freshness. */
@Injectable()
export class RevisionBus
  extends EventEmitter<{ announcement: [Announcement]; echo: [] }>
  implements OnApplicationShutdown
{
  private readonly self = randomId();
  private subscriber?: RedisClient;
  private subscribedTo?: string;
  private dialledMs = -Infinity;
  private echoedMs = -Infinity;

  constructor(
    private readonly options: CoreOptions,
    private readonly redis: RedisService,
    private readonly database: Database,
  ) {
    super();
  }

  /** Whether our own announcements come back. A socket can look open and carry nothing. */
  get works(): boolean {
    const isRecent = performance.now() - this.echoedMs < this.database.leaseMs;
    return isRecent && this.subscribedTo === this.channel;
  }

  announce({ member, revision, token, left = false, synced = -1 }: Announcement): void {
    const message = [this.self, member, revision, token, Number(left), synced].join(' ');
    this.redis.client?.publish(this.channel, message).catch(this.warnIfRefused);
  }

  /** Subscribes afresh if the bus has long been silent, or its channel has a new name. */
  redial(): void {
    const { channel } = this;
    const isSilent = performance.now() - Math.max(this.echoedMs, this.dialledMs) >= REDIAL_MS;
    if (!this.options.redis || (!isSilent && channel === this.subscribedTo)) return;
    this.subscribedTo = channel;
    this.echoedMs = -Infinity;
    this.dialledMs = performance.now();
    this.subscriber?.disconnect();
    const subscriber = (this.subscriber = connect(this.options.redis));
    // The command client reports outages.
    subscriber.on('error', () => undefined);
    subscriber.on('ready', () => {
      const test = () => this.announce({ member: 0, revision: 0, token: 0 });
      subscriber.subscribe(channel).then(test, this.warnIfRefused);
    });
    subscriber.on('message', (_: string, message: string) => {
      if (channel === this.channel) this.hear(message);
    });
  }

  onApplicationShutdown(): void {
    this.subscriber?.disconnect();
  }

  /** Instances of the last release listen under this name. */
  private get channel(): string {
    return `${this.database.namespace}:bell`;
  }

  private readonly warnIfRefused = (error: unknown) => this.redis.warnings.refusal(error);

  private hear(message: string): void {
    const [from, member = 0, revision = 0, token = 0, left, synced] = message
      .split(' ')
      .map(Number);
    if (from === this.self) {
      this.echoedMs = performance.now();
      this.emit('echo');
    } else {
      this.emit('announcement', { member, revision, token, left: left === 1, synced });
    }
  }
}
