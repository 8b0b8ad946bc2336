import { Injectable, Module } from '@nestjs/common';
import { Problem } from '#cache';
import { isLoopback, SCOPES, Settings, type Scope } from '../config/index.js';
import type { Caller } from './caller.js';
import { KeyRing } from './key-ring.js';
import { Guest } from './reach.js';
import { hashOf, mayBeStored, secretIn } from './secrets.js';
import { signOfRemote, type Credentials, type Sender } from './sender.js';

/** The caller, or the problem to answer with. */
export type Verdict = Caller | Problem;

const LOCAL_USER: Caller = { scope: 'admin' };

/** Whether the history could call a guest, or a secret of API_KEYS, by this name. */
export const isBuiltInName = (name: string) => /^(guest|(read|write|admin)-[\da-f]{4})$/.test(name);

/** Decides who may do what, for every transport. */
@Injectable()
export class Access {
  /** Those of API_KEYS, by the hash of the secret. */
  private readonly keys = new Map<string, Caller>();
  private readonly guests: Partial<Record<Scope, Caller>> = {};
  private lastLocalHost?: string;

  constructor(
    private readonly settings: Settings,
    private readonly ring: KeyRing,
  ) {
    const { apiKeys, publicReadPrefixes, publicIncrementPrefixes, publicMaxAgeSeconds } = settings;
    for (const { scope, secret } of apiKeys) {
      const hash = hashOf(secret);
      // Too short a part of the hash to test a guess against.
      this.keys.set(hash, { scope, key: hash.slice(0, 16), name: `${scope}-${hash.slice(0, 4)}` });
    }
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
   * The last word on a request. It waits only for a stored key, while this instance is fenced or the
   * keys have just changed. Only on a public route can the caller be a guest, whom the route must
   * then confine.
   */
  admit(sender: Sender, needed: Scope, isPublic = false): Verdict | Promise<Verdict> {
    const verdict = this.check(sender, needed, isPublic);
    const isFinal =
      verdict instanceof Problem
        ? !this.restsOnStoredKeys(sender) || this.ring.isFresh
        : this.isConfirmed(verdict);
    if (isFinal) return verdict;
    return this.ring.read().then(
      () => this.check(sender, needed, isPublic),
      (error: unknown) => outageOf(error, needed),
    );
  }

  /** For a look ahead of `admit`. Its no is as final, but its yes may be for a key just revoked. */
  screen(sender: Sender, needed: Scope, isPublic = false): Verdict | Promise<Verdict> {
    const verdict = this.check(sender, needed, isPublic);
    return verdict instanceof Problem ? this.admit(sender, needed, isPublic) : verdict;
  }

  /** Whether the caller's key holds as of the last entry that this instance has applied. */
  holds({ revocation }: Caller): boolean {
    return !revocation || (!revocation.hasHappened && this.ring.isCurrent);
  }

  /** Whether it holds as of every write that has been acknowledged, as far as needs no I/O. */
  isConfirmed({ revocation }: Caller): boolean {
    return !revocation || (!revocation.hasHappened && this.ring.isFresh);
  }

  /** Rejects unless it holds. */
  async confirm({ revocation }: Caller, needed: Scope): Promise<void> {
    await this.ring.read().catch((error: unknown) => {
      throw outageOf(error, needed);
    });
    revocation?.throwIfHappened();
  }

  /** Judges by the stored keys as they were last read, so either verdict may be out of date. */
  check(sender: Sender, needed: Scope, isPublic = false): Verdict {
    const anonymous = isPublic ? this.guests[needed] : undefined;
    if (this.keys.size === 0) {
      const objection = this.objectionTo(sender);
      return objection ? (anonymous ?? new Problem('forbidden', objection)) : LOCAL_USER;
    }
    const { authorization } = sender.headers;
    if (anonymous && authorization === undefined) return anonymous;
    const hash = hashOf(secretIn(authorization));
    const caller = this.keys.get(hash) ?? this.ring.find(hash);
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
    return !(reader instanceof Problem) && ((reader.guest ?? reader.reach)?.covers(key) ?? true);
  }

  private restsOnStoredKeys({ headers }: Sender): boolean {
    const secret = secretIn(headers.authorization);
    return this.keys.size > 0 && mayBeStored(secret) && !this.keys.has(hashOf(secret));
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

/** A key that cannot be checked is not a wrong one. */
function outageOf(error: unknown, needed: Scope): Problem {
  if (!(error instanceof Problem)) throw error;
  if (needed !== 'write') return error;
  const detail = 'The API key cannot be checked against the database now; nothing was changed.';
  return new Problem('not_applied', detail, {}, { cause: error });
}

@Module({ providers: [Access, KeyRing], exports: [Access, KeyRing] })
export class AccessModule {}
