import { hash, randomBytes } from 'node:crypto';

/** By its start, people and secret scanners know one. */
const STORED_SECRET = /^numinfo_[\w-]{43}$/;
const BEARER = /^bearer +(\S+)$/i;

export const newSecret = () => `numinfo_${randomBytes(32).toString('base64url')}`;

export const mayBeStored = (secret: string) => STORED_SECRET.test(secret);

export const secretIn = (authorization = '') => BEARER.exec(authorization)?.[1] ?? '';

/** Secrets are looked up by this alone, so the time that a lookup takes tells nothing of them. */
export const hashOf = (secret: string) => hash('sha256', secret, 'hex');
