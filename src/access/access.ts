import { hash, timingSafeEqual } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Problem } from '../common/index.js';
import { isLoopback, SCOPES, Settings, type Scope } from '../config/index.js';

/** Request headers, or their counterparts in another transport. */
export interface Credentials {
  authorization?: string;
  host?: string;
  origin?: string;
}

export interface Caller {
  /** Names the API key without revealing it. Absent when no key was needed. */
  readonly key?: string;
  readonly scope: Scope;
}

const LOCAL_USER: Caller = { scope: 'admin' };

const sha256 = (text: string) => hash('sha256', text, 'buffer');

/** Decides who may do what, for every transport. */
@Injectable()
export class Access {
  private readonly keys: { hashed: Buffer; caller: Caller }[];
  private lastLocalHost?: string;

  constructor({ apiKeys }: Settings) {
    this.keys = apiKeys.map(({ scope, secret }) => {
      const hashed = sha256(secret);
      return { hashed, caller: { scope, key: hashed.toString('hex', 0, 8) } };
    });
  }

  /** Returns the caller, or the problem to answer with. */
  check(credentials: Credentials, needed: Scope): Caller | Problem {
    if (this.keys.length === 0) return this.checkLocal(credentials);
    const caller = this.ownerOf(credentials.authorization);
    if (!caller) {
      return new Problem(
        'unauthorized',
        'Send a valid API key as "Authorization: Bearer <secret>".',
      );
    }
    if (SCOPES.indexOf(caller.scope) >= SCOPES.indexOf(needed)) return caller;
    return new Problem('forbidden', `This needs a key of scope ${needed}, not ${caller.scope}.`);
  }

  /** Equal-length hashes, and no early exit, so that timing tells nothing. */
  private ownerOf(authorization = ''): Caller | undefined {
    const given = sha256(/^bearer +(\S+)$/i.exec(authorization)?.[1] ?? '');
    let owner;
    for (const { hashed, caller } of this.keys) if (timingSafeEqual(hashed, given)) owner = caller;
    return owner;
  }

  /** A web page can reach loopback too: directly (Origin shows it) or by DNS rebinding (Host). */
  private checkLocal({ host, origin }: Credentials): Caller | Problem {
    if (host !== undefined && host !== this.lastLocalHost) {
      const name = URL.parse(`http://${host}`)?.hostname.replace(/^\[|\]$/g, '') ?? '';
      if (!isLoopback(name)) {
        return new Problem(
          'forbidden',
          'Without API_KEYS, the Host header must be localhost or a loopback address.',
        );
      }
      this.lastLocalHost = host;
    }
    if (origin !== undefined && URL.parse(origin)?.host !== (host ?? null)) {
      return new Problem('forbidden', 'Without API_KEYS, pages from another Origin are refused.');
    }
    return LOCAL_USER;
  }
}
