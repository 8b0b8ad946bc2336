import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { inspect } from 'node:util';
import { Injectable } from '@nestjs/common';
import { Database, encodeTags, type Read } from '#cache';
import { Access, type Caller } from '../access/index.js';
import { Settings, VERSION } from '../config/index.js';

/** These may differ between instances, and change no answer. Any other setting may. */
const LOCAL_SETTINGS = new Set<string>([
  'host',
  'port',
  'grpcPort',
  'database',
  'redis',
  'cacheMemoryBytes',
  'boardMemoryBytes',
  'shutdownDelayMs',
  'logLevel',
] satisfies (keyof Settings)[]);

const WHOLE = { depth: null, maxArrayLength: null, maxStringLength: null };

/** Tells an edge how long it may repeat a response. */
@Injectable()
export class EdgeStamps {
  private made = { secret: '', ticket: '' };

  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly access: Access,
  ) {}

  /**
   * A secret that an edge gets with its lease. It changes with the keys, the public prefixes and
   * all else that decides who gets what, and with the database's generation. The edge then drops what it has cached.
   */
  get ticket(): string {
    const { namespace, generation } = this.database.identity;
    const secret = namespace + generation;
    if (this.made.secret !== secret) {
      const shared = Object.entries(this.settings).filter(([name]) => !LOCAL_SETTINGS.has(name));
      const hmac = createHmac('sha256', secret).update(inspect([VERSION, shared], WHOLE));
      this.made = { secret, ticket: hmac.digest('hex') };
    }
    return this.made.ticket;
  }

  /** Only for a route whose answer depends on nothing but its URL and its `Credentials`. */
  stamp(
    request: IncomingHttpHeaders,
    caller: Caller,
    read: Read<unknown>,
    headers: Record<string, string>,
  ): void {
    const shown = request['numinfo-edge'];
    if (typeof shown !== 'string' || !this.isTicket(shown)) return;
    // The edge looks for a revocation only in the entries after the stamp.
    if (!this.access.holds(caller)) return;
    const { asOf, entry } = read;
    const tags = new Set(entry.tags);
    if (caller.revocation) tags.add(caller.revocation.tag);
    // The edge comes back at `refreshAt`, which lets this instance refresh a hot entry in time.
    const parts = [asOf.revision, asOf.token, entry.refreshAt, encodeTags(tags)];
    headers['numinfo-stamp'] = parts.join(' ');
  }

  private isTicket(text: string): boolean {
    const [shown, ticket] = [Buffer.from(text), Buffer.from(this.ticket)];
    return shown.length === ticket.length && timingSafeEqual(shown, ticket);
  }
}
