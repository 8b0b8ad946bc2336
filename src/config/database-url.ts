import { resolve } from 'node:path';
import {
  addressOf,
  addressText,
  decoded,
  Parameters,
  type DatabaseLocation,
  type MysqlLocation,
} from '#cache';
import { isLoopback } from './parsers.js';

/** With the names of other languages' drivers, which providers put in their URLs. */
const SCHEME = /^(?:jdbc:)?(?:mysql2?|mariadb)(?:\+(?!srv)\w+)?:/i;
/** What comes before the hosts, the hosts if they hold a comma, and the rest. */
const HOST_LIST = /^([^/]*\/\/(?:[^/?#]*@)?)([^/?#@,]*,[^/?#@]*)([/?#].*)?$/s;

const TLS_SWITCHES = ['ssl', 'ssl-mode', 'sslaccept', 'tls', 'useSSL', 'requireSSL'];
const SOCKETS = ['socket', 'socketPath', 'unix_socket'];
/** The service always reconnects and speaks utf8mb4, and it stores no dates. */
const NEEDLESS = ['reconnect', 'charset', 'serverTimezone'];
const OTHERS = ['ssl_ca', 'allowPublicKeyRetrieval', 'user', 'password'];

export function databaseUrl(text: string): DatabaseLocation {
  const [, file] = /^sqlite:(?:\/\/)?(.*)$/i.exec(text) ?? [];
  return file === undefined ? mysqlUrl(text) : { engine: 'sqlite', file: sqliteFile(file) };
}

/** For logs: a URL without its password. */
export function databaseName(location: DatabaseLocation): string {
  if (location.engine === 'sqlite') return `sqlite:${location.file}`;
  const { user, database, socketPath } = location;
  const socket = socketPath ? `?socket=${socketPath}` : '';
  const hosts = (location.servers ?? [location]).map(addressText).join();
  return `mysql://${user}@${socketPath ? '' : hosts}/${database}${socket}`;
}

/** Each of these would make a new, empty database in a place that nobody meant. */
function sqliteFile(path: string): string {
  if (/^\/?(:memory:|$)/.test(path)) throw new Error('must name a file: memory is not durable');
  if (/^(~|\/\.\.?\/)|\?\w+=/.test(path)) {
    throw new Error('must be sqlite:./relative.db or sqlite:/absolute.db, with no ~ or parameters');
  }
  return resolve(path);
}

/** A URL that lists servers is read as one URL for each. */
function mysqlUrl(text: string): MysqlLocation {
  const [, start = '', hosts = '', end = ''] = HOST_LIST.exec(text) ?? [];
  if (!hosts) return serverUrl(text);
  const each = hosts.split(',').map((host) => {
    if (!host.trim()) throw new Error('has an empty place in its list of servers');
    return serverUrl(start + host.trim() + end);
  });
  const [first] = each as [MysqlLocation];
  const servers = each.map(({ host, port }) => ({ host, port }));
  if (first.socketPath) throw new Error('cannot name both a socket and a list of servers');
  if (new Set(servers.map(addressText)).size < servers.length) {
    throw new Error('lists a server twice');
  }
  const allowPublicKeyRetrieval = each.every((server) => server.allowPublicKeyRetrieval);
  return { ...first, servers, allowPublicKeyRetrieval };
}

function serverUrl(text: string): MysqlLocation {
  // A URL for a socket may have no host, which the standard does not allow after a login.
  const standard = text.replace(SCHEME, 'mysql:').replace(/^(mysql:\/\/(?:[^/]*@)?)\//, '$1-/');
  const url = URL.parse(standard);
  // An @ in the path follows a password that holds a /, and the log would show it as the name.
  if (url?.protocol !== 'mysql:' || !url.hostname || url.hash || url.pathname.includes('@')) {
    throw new Error(
      'must be sqlite:path or mysql://user:password@host:3306/database (percent-encode @ / ? # % in a password)',
    );
  }
  const database = decoded(url.pathname.replace(/^\/|\/$/g, ''));
  if (!database) throw new Error('must end in the name of a database');

  const parameters = new Parameters(url, [...TLS_SWITCHES, ...SOCKETS, ...OTHERS, ...NEEDLESS]);
  const socketPath = parameters.get(...SOCKETS);
  if (socketPath === '' || (url.hostname === '-' && !socketPath)) {
    throw new Error('must name a host, or the path of a Unix socket in ?socket=');
  }
  if (url.hostname === '-') url.hostname = 'localhost';
  const address = addressOf(url, 3306);
  const tls = parameters.tls(TLS_SWITCHES);
  // A server's own authority may sign a certificate that names no host. A public one signs anyone's.
  const verifyIdentity = !(tls?.ca && parameters.is('ssl-mode', 'VERIFY_CA'));
  return {
    engine: 'mysql',
    ...address,
    socketPath,
    user: parameters.get('user') ?? decoded(url.username),
    password: parameters.get('password') ?? decoded(url.password),
    database,
    tls: tls && { ...tls, verifyIdentity },
    allowPublicKeyRetrieval: parameters.flag('allowPublicKeyRetrieval') ?? isLoopback(address.host),
  };
}
