import {
  addressOf,
  addressText,
  decoded,
  Parameters,
  type RedisLocation,
} from '../common/index.js';

const NETWORK_FORM =
  /^(?:redis|valkey)(s?)(?:\+(sentinel|cluster))?:\/\/([^/?#]*@)?([^/?#@]+)(\/[^?#@]*)?(\?[^#]*)?$/;
const SOCKET_FORM = /^(?:(?:redis|valkey)\+)?unix:\/\/([^/?#]*@)?(\/[^?#@]+)(\?[^#]*)?$/;
/** Azure hands out no URL, but this string for StackExchange.Redis. */
const AZURE_FORM = /^([\w.-]+:\d+),password=([^,]+),ssl=(true|false)(?:,abortConnect=\w+)?$/i;

const TLS_SWITCHES = ['ssl', 'ssl_cert_reqs'];
// `family` needs no code: IPv4 and IPv6 are both tried.
const PARAMETERS = [...TLS_SWITCHES, 'ssl_ca', 'sentinel_password', 'db', 'family'];

export function redisUrl(text: string): RedisLocation {
  const [, address, password = '', ssl = ''] = AZURE_FORM.exec(text) ?? [];
  if (address) return networkUrl(`redis://:${encodeURIComponent(password)}@${address}?ssl=${ssl}`);
  const [, login = '', path, query = ''] = SOCKET_FORM.exec(text) ?? [];
  if (path) return { ...networkUrl(`redis://${login}localhost${query}`), path: decoded(path) };
  return networkUrl(text);
}

/** For logs: where it is, without a password. */
export function redisName({ nodes, path, master, db }: RedisLocation): string {
  const place = path ?? nodes.map(addressText).join();
  return `${place}${master ? `, master ${master}` : ''}, database ${db}`;
}

function networkUrl(text: string): RedisLocation {
  const [, secure, kind, login = '', hosts = '', path = '', query = ''] =
    NETWORK_FORM.exec(text) ?? [];
  const urls = hosts.split(',').map((host) => URL.parse(`redis://${login}${host.trim()}${query}`));
  const [url, ...others] = urls.filter((each) => each !== null);
  if (!url?.hostname || others.length + 1 < urls.length || (!kind && others.length > 0)) {
    throw new Error(
      'must be redis://host:port, rediss://host:port, redis+sentinel://host:port,host:port/master, redis+cluster://host:port,host:port or unix:///path (percent-encode @ / ? # % in a password)',
    );
  }

  const parameters = new Parameters(url, PARAMETERS);
  const topology = kind === 'sentinel' || kind === 'cluster' ? kind : 'standalone';
  const segments = path.split('/').filter(Boolean).map(decoded);
  const master = topology === 'sentinel' ? segments.shift() : undefined;
  if (topology === 'sentinel' && !master) throw new Error('must end in the name of the master');
  const db = segments.concat(parameters.get('db') ?? []).join('/') || '0';
  if (!/^\d{1,9}$/.test(db) || (topology === 'cluster' && db !== '0')) {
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
    sentinelPassword: parameters.get('sentinel_password'),
    tls: parameters.tls(TLS_SWITCHES) ?? (secure ? {} : undefined),
  };
}
