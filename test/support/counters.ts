import { eventually } from './eventually.js';
import { keyPath, type Reply } from './http.js';
import { startInstance, type Env, type Instance } from './instance.js';
import { untilLeased } from './status.js';

type Headers = Record<string, string>;

export const readCounter = ({ http }: Pick<Instance, 'http'>, key: string): Promise<Reply> =>
  http.get(keyPath(key));

export const setCounter = (
  { http }: Pick<Instance, 'http'>,
  key: string,
  value: number | string,
): Promise<Reply> => http.put(keyPath(key), { info_num: value });

export const increment = (
  { http }: Pick<Instance, 'http'>,
  key: string,
  body = {},
  headers?: Headers,
): Promise<Reply> => http.post(`${keyPath(key)}/increment`, body, headers);

/** Reads a counter until memory answers. */
export function warm(instance: Instance, key: string): Promise<unknown> {
  return eventually(async () => (await readCounter(instance, key)).level === 'memory');
}

/** Starts one instance for each set of settings, and waits for their leases if they have Redis. */
export async function startPeers(...envs: Env[]): Promise<Instance[]> {
  const instances = await Promise.all(envs.map((env) => startInstance(env)));
  if (envs.every((env) => env.REDIS_URL)) await untilLeased(...instances);
  return instances;
}
