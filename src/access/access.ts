import { hash, timingSafeEqual } from 'node:crypto';
import { Injectable, Module } from '@nestjs/common';
import { Problem } from '#cache';
import { isLoopback, SCOPES, Settings, type Scope } from '../config/index.js';
import { signOfRemote, type Credentials, type Sender } from './sender.js';

/** What anyone may do on one kind of route: read, or increment, under the public prefixes. */
export class Guest {
  constructor(
    private readonly prefixes: readonly string[],
    /** `unauthorized` where sending a key would help. */
    private readonly code: 'unauthorized' | 'forbidden',
    /** How long browsers and CDNs may keep an answer. */
    readonly maxAgeSeconds = 0,
  ) {}

  /** Takes a key, or a prefix that stands for every key under it. */
  covers(key: string): boolean {
    return this.prefixes.some((prefix) => key.startsWith(prefix));
  }

  /** The refusal is the same whatever is asked for, so it tells nothing of what exists. */
  confine(keys: readonly string[]): void {
    if (!keys.every((key) => this.covers(key))) {
      throw this.refusal('This reaches outside the public prefixes');
    }
  }

  refusal(reason: string): Problem {
    return new Problem(this.code, `${reason}, so it needs an API key that allows it.`);
  }
}

export interface Caller {
  /** Names the API key without revealing it. Absent when no key was needed. */
  readonly key?: string;
  /** What the history calls it. */
  readonly name?: string;
  readonly scope: Scope;
  /** Present when the caller is let in only because the route is public. */
  readonly guest?: Guest;
}

const LOCAL_USER: Caller = { scope: 'admin' };

const sha256 = (text: string) => hash('sha256', text, 'buffer');

/** Decides who may do what, for every transport. */
@Injectable()
export class Access {
  private readonly keys: { hashed: Buffer; caller: Caller }[];
  private readonly guests: Partial<Record<Scope, Caller>> = {};
  private lastLocalHost?: string;

  constructor(private readonly settings: Settings) {
    const { apiKeys, publicReadPrefixes, publicIncrementPrefixes, publicMaxAgeSeconds } = settings;
    this.keys = apiKeys.map(({ scope, secret }) => {
      const hashed = sha256(secret);
      const key = hashed.toString('hex', 0, 8);
      // Too short a part of the hash to test a guess against.
      return { hashed, caller: { scope, key, name: `${scope}-${key.slice(0, 4)}` } };
    });
    const code = apiKeys.length > 0 ? 'unauthorized' : 'forbidden';
    if (publicReadPrefixes.length > 0) {
      const guest = new Guest(publicReadPrefixes, code, publicMaxAgeSeconds);
      this.guests.read = { scope: 'read', guest };
    }
    if (publicIncrementPrefixes.length > 0) {
      const guest = new Guest(publicIncrementPrefixes, code);
      this.guests.write = { scope: 'write', name: 'guest', guest };
    }
  }

  /**
   * Returns the caller, or the problem to answer with. Only on a public route can that be a guest,
   * whom the route must then confine.
   */
  check(sender: Sender, needed: Scope, isPublic = false): Caller | Problem {
    const anonymous = isPublic ? this.guests[needed] : undefined;
    if (this.keys.length === 0) {
      const objection = this.objectionTo(sender);
      return objection ? (anonymous ?? new Problem('forbidden', objection)) : LOCAL_USER;
    }
    const { authorization } = sender.headers;
    if (anonymous && authorization === undefined) return anonymous;
    const caller = this.ownerOf(authorization);
    if (!caller) {
      return new Problem(
        'unauthorized',
        'Send a valid API key as "Authorization: Bearer <secret>".',
      );
    }
    if (SCOPES.indexOf(caller.scope) >= SCOPES.indexOf(needed)) return caller;
    // A read key may do what anyone may.
    if (anonymous) {
      return { ...caller, guest: new Guest(this.settings.publicIncrementPrefixes, 'forbidden') };
    }
    return new Problem('forbidden', `This needs a key of scope ${needed}, not ${caller.scope}.`);
  }

  /** Whether the sender may read the counter with this key. */
  mayRead(sender: Sender, key: string): boolean {
    const reader = this.check(sender, 'read', true);
    return !(reader instanceof Problem) && (reader.guest?.covers(key) ?? true);
  }

  /** Equal-length hashes, and no early exit, so that timing tells nothing. */
  private ownerOf(authorization = ''): Caller | undefined {
    const given = sha256(/^bearer +(\S+)$/i.exec(authorization)?.[1] ?? '');
    let owner;
    for (const { hashed, caller } of this.keys) if (timingSafeEqual(hashed, given)) owner = caller;
    return owner;
  }

  /** A web page can reach loopback too: directly (Origin shows it) or by DNS rebinding (Host). */
  private objectionTo(sender: Sender): string | undefined {
    const sign = signOfRemote(sender);
    if (sign) {
      return `Without API_KEYS, only local callers are served, and this request ${sign}. Set API_KEYS.`;
    }
    const { host, origin } = sender.headers;
    if (host !== undefined && host !== this.lastLocalHost) {
      const name = URL.parse(`http://${host}`)?.hostname.replace(/^\[|\]$/g, '') ?? '';
      if (!isLoopback(name)) {
        return 'Without API_KEYS, the Host header must be localhost or a loopback address.';
      }
      this.lastLocalHost = host;
    }
    if (origin === undefined ? isEmbedded(sender.headers) : !this.trusts(origin, host)) {
      return 'Without API_KEYS, a page from another Origin is refused unless CORS_ORIGINS names it.';
    }
    return undefined;
  }

  /** `*` in CORS_ORIGINS names nobody. */
  private trusts(origin: string, host?: string): boolean {
    const url = URL.parse(origin);
    return url !== null && (url.host === host || this.settings.corsOrigins.includes(origin));
  }
}

/** An `<img>` sends no Origin, yet the size of a badge would tell its page about the counter. */
const isEmbedded = (credentials: Credentials) =>
  credentials['sec-fetch-site'] === 'cross-site' && credentials['sec-fetch-mode'] === 'no-cors';

@Module({ providers: [Access], exports: [Access] })
export class AccessModule {}
