import {
  has,
  startRedis,
  startRedisCluster,
  startRedisSentinel,
  type Engine,
  type RedisServer,
} from '../../support/index.js';

type Masters = () => Promise<{ url?: string; masters: RedisServer[] }>;

export const none: Masters = () => Promise.resolve({ masters: [] });
const standalone: Masters = () => startRedis().then((one) => ({ url: one.url, masters: [one] }));
const sentinel: Masters = () =>
  startRedisSentinel().then(({ url, nodes }) => ({ url, masters: nodes.slice(0, 1) }));
export const cluster: Masters = () =>
  startRedisCluster().then(({ url, nodes }) => ({ url, masters: nodes }));

export const setups = [
  { name: 'the embedded default', start: none },
  { name: 'standalone Redis', start: standalone, engine: 'mysql' as Engine },
  { name: 'Sentinel', start: sentinel, engine: 'mariadb' as Engine },
  { name: 'Cluster', start: cluster },
].filter(({ start }) => start === none || has('redis'));
