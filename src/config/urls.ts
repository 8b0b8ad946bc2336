import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { isLoopback } from './parsers.js';

interface Address {
  host: string;
  port: number;
}

interface Tls {
  ca?: string;
}

export interface MysqlLocation extends Address {
  engine: 'mysql';
  user: string;
  password: string;
  database: string;
  tls?: Tls;
  /** Without TLS, MySQL 8 takes a password only under its RSA key, which an impostor could swap. */
  allowPublicKeyRetrieval: boolean;
}

export type DatabaseLocation = MysqlLocation | { engine: 'sqlite'; file: string };

export interface RedisLocation {
  topology: 'standalone' | 'sentinel' | 'cluster';
  nodes: [Address, ...Address[]];
  username?: string;
  password?: string;
  db: number;
  master?: string;
  sentinelPassword?: string;
  tls?: Tls;
}

export function databaseUrl(text: string): DatabaseLocation {
  const [, file] = /^sqlite:(?:\/\/)?(.+)$/i.exec(text) ?? [];
  if (file === ':memory:') throw new Error('must name a file: memory is not durable');
  if (file) return { engine: 'sqlite', file: resolve(file) };

  const url = URL.parse(text);
  if (!url?.hostname || !/^(mysql|mariadb):$/.test(url.protocol) || url.hash) {
    throw new Error(
      'must be sqlite:path or mysql://user:password@host:3306/database (percent-encode @ / ? # % in a password)',
    );
  }
  const database = decoded(url.pathname.replace(/^\/|\/$/g, ''));
  if (!database) throw new Error('must end in the name of a database');
  const address = addressOf(url, 3306);
  return {
    engine: 'mysql',
    ...address,
    user: decoded(url.username),
    password: decoded(url.password),
    database,
    tls: tlsOf(url, ['allowPublicKeyRetrieval']),
    allowPublicKeyRetrieval: flagOf(url, 'allowPublicKeyRetrieval') ?? isLoopback(address.host),
  };
}

export function redisUrl(text: string): RedisLocation {
  const form =
    /^redis(s?)(?:\+(sentinel|cluster))?:\/\/([^/?#]*@)?([^/?#@]+)(\/[^?#@]*)?(\?[^#]*)?$/;
  const [, secure, kind, login = '', hosts = '', path = '', query = ''] = form.exec(text) ?? [];
  const urls = hosts.split(',').map((host) => URL.parse(`redis://${login}${host.trim()}${query}`));
  const [url, ...others] = urls.filter((each) => each !== null);
  if (!url?.hostname || others.length + 1 < urls.length || (!kind && others.length > 0)) {
    throw new Error(
      'must be redis://host:port, rediss://host:port, redis+sentinel://host:port,host:port/master or redis+cluster://host:port,host:port (percent-encode @ / ? # % in a password)',
    );
  }

  const topology = kind === 'sentinel' || kind === 'cluster' ? kind : 'standalone';
  const segments = path.split('/').filter(Boolean).map(decoded);
  const master = topology === 'sentinel' ? segments.shift() : undefined;
  if (topology === 'sentinel' && !master) throw new Error('must end in the name of the master');
  const db = segments.join('/') || '0';
  if (!/^\d+$/.test(db) || (topology === 'cluster' && db !== '0')) {
    throw new Error('may end only in a database number, and on a cluster in none');
  }
  const port = topology === 'sentinel' ? 26379 : 6379;
  return {
    topology,
    nodes: [addressOf(url, port), ...others.map((other) => addressOf(other, port))],
    username: decoded(url.username) || undefined,
    password: decoded(url.password) || undefined,
    db: Number(db),
    master,
    sentinelPassword: url.searchParams.get('sentinel_password') ?? undefined,
    tls: tlsOf(url, ['sentinel_password']) ?? (secure ? {} : undefined),
  };
}

const addressOf = (url: URL, port: number): Address => ({
  host: url.hostname.replace(/^\[|\]$/g, ''),
  port: Number(url.port || port),
});

/** An unknown parameter is refused: it may be a request for TLS that would go unmet. */
function tlsOf(url: URL, otherParameters: string[]): Tls | undefined {
  const { searchParams } = url;
  const known = ['ssl', 'ssl_ca', ...otherParameters];
  if ([...searchParams.keys()].some((name) => !known.includes(name))) {
    throw new Error(`takes only the parameters ${known.join(', ')}`);
  }
  const ssl = flagOf(url, 'ssl');
  const ca = searchParams.get('ssl_ca');
  if (ca) return { ca: readFileSync(ca, 'utf8') };
  if (ca === '') throw new Error('takes the path of a file in ssl_ca');
  return ssl ? {} : undefined;
}

function flagOf({ searchParams }: URL, name: string): boolean | undefined {
  const text = searchParams.get(name);
  if (text === null) return undefined;
  if (text !== 'true' && text !== 'false') throw new Error(`takes ${name}=true or ${name}=false`);
  return text === 'true';
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new Error('holds a stray %; write it as %25');
  }
}
