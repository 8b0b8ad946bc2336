import { HttpClient, keyPath, startInstance, type Env } from '../../support/index.js';

export const BASE = '/v1/num-infos';
export const bearer = (secret: string) => ({ authorization: `Bearer ${secret}` });

/** Shows in no answer to an anonymous caller. */
export const SECRET = { name: 'classified', info_num: 987654321 };

export const PUBLIC: Env = {
  API_KEYS: 'admin:owner,read:reader',
  PUBLIC_READ_PREFIXES: 'pub:, docs:',
  PUBLIC_INCREMENT_PREFIXES: 'pub:likes:,vote:',
};

/** An instance with public and private counters. `http` is anonymous, and `owner` may do all. */
export async function startSite(env: Env) {
  const instance = await startInstance(env);
  const owner = new HttpClient(instance.url, { headers: bearer('owner') });
  const put = async (key: string, fields: object = { info_num: 0 }) =>
    (await owner.put(keyPath(key), fields)).body.id as number;
  const ids = {
    open: await put('pub:a', { name: 'A', info_num: 1 }),
    hidden: await put('private:a', SECRET),
  };
  await put('pub:b', { name: 'B', info_num: 2 });
  await put('public', SECRET);
  await put('pub;', SECRET);
  await put('PUB:a', SECRET);
  return { instance, url: instance.url, http: instance.http, owner, put, ids };
}

export type Site = Awaited<ReturnType<typeof startSite>>;
