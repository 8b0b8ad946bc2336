import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  Daemon,
  describeWith,
  freePort,
  HttpClient,
  isListening,
  keyPath,
  LOOPBACK,
  pathOf,
  scratchDirectory,
} from '../../support/index.js';
import { BASE, bearer, PUBLIC, startSite, type Site } from './site.js';

const KEPT = 'public, max-age=600, must-revalidate';
const [ONE, TWO] = ['https://one.example', 'https://two.example'];

let site: Site;

beforeAll(async () => {
  site = await startSite({
    ...PUBLIC,
    PUBLIC_MAX_AGE_SECONDS: '600',
    CORS_ORIGINS: `${ONE},${TWO}`,
  });
});

describe('HTTP caching', () => {
  it('gives PUBLIC_MAX_AGE_SECONDS to anonymous successes alone', async () => {
    const controlOf = async (http: HttpClient, path: string) =>
      (await http.get(path)).headers['cache-control'];
    for (let pass = 0; pass < 2; pass++) {
      expect(await controlOf(site.http, keyPath('pub:a'))).toBe(KEPT);
      expect(await controlOf(site.owner, keyPath('pub:a'))).toBe('private, no-cache');
      expect(await controlOf(site.http, keyPath('pub:none'))).toBe('no-store');
      expect(await controlOf(site.http, keyPath('private:a'))).toBe('no-store');
    }
  });

  it.each([keyPath('pub:b'), `${BASE}?prefix=pub:`, `${keyPath('pub:b')}/badge.svg`])(
    'validates %s, with GET and HEAD alike',
    async (path) => {
      const origin = { origin: ONE };
      const full = await site.http.get(path, origin);
      const { etag } = full.headers;
      const kept = {
        etag,
        vary: 'Authorization, Origin',
        'cache-control': KEPT,
        'access-control-allow-origin': ONE,
      };
      const length = String(Buffer.byteLength(full.text));
      for (const method of ['GET', 'HEAD']) {
        const ask = (headers = {}) =>
          site.http.request(method, path, undefined, { ...origin, ...headers });
        expect((await ask()).headers).toMatchObject({
          ...kept,
          'content-type': full.headers['content-type'],
          'content-length': length,
        });
        for (const known of [etag, `W/${etag}`, `"old", ${etag}`, '*']) {
          const reply = await ask({ 'if-none-match': known });
          expect(reply).toMatchObject({ status: 304, text: '', headers: kept });
          // A cache would copy a wrong length into what it has stored.
          expect([undefined, length]).toContain(reply.headers['content-length']);
        }
        expect((await ask({ 'if-none-match': '"old"' })).status).toBe(200);
        expect((await ask({ 'if-match': etag })).status).toBe(200);
        expect((await ask({ 'if-match': `W/${etag}` })).status).toBe(200);
        expect((await ask({ 'if-match': '"old"' })).status).toBe(412);
      }
      await site.owner.post(`${keyPath('pub:b')}/increment`);
      expect((await site.http.get(path, { 'if-none-match': etag })).status).toBe(200);
    },
  );
});

/** nginx's own cache, told to keep all that it may. */
async function startSharedCache(upstream: string, extra = ''): Promise<HttpClient> {
  const [port, directory] = [await freePort(), scratchDirectory()];
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    join(directory, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
    ${process.getuid() === 0 ? 'user root;' : ''}
    http {
      access_log off;
      ${temporaries.map((kind) => `${kind}_temp_path ${kind};`).join(' ')}
      proxy_cache_path cache keys_zone=all:1m;
      server {
        listen ${LOOPBACK}:${port};
        location / {
          proxy_pass ${upstream};
          proxy_cache all;
          proxy_cache_valid any 10m;
          add_header X-Cache $upstream_cache_status always;
          ${extra}
        }
      }
    }`,
  );
  const args = ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr'];
  await new Daemon({ file: pathOf('nginx'), args, isReady: () => isListening(port) }).start();
  return new HttpClient(`http://${LOOPBACK}:${port}`);
}

describeWith('nginx')('behind a stock shared cache', () => {
  let cache: HttpClient;

  beforeAll(async () => {
    cache = await startSharedCache(site.url);
  });

  /** The statuses that others get once the owner has read everything private. */
  async function afterOwner(http: HttpClient) {
    const hidden = keyPath('private:a');
    const statuses = new Set<number>();
    for (const path of [hidden, `${hidden}/badge.svg`, `${BASE}/${site.ids.hidden}`, BASE]) {
      expect((await http.get(path, bearer('owner'))).status).toBe(200);
      statuses.add((await http.get(path)).status);
      statuses.add((await http.get(path, bearer('wrong'))).status);
      expect((await http.get(path, bearer('owner'))).status).toBe(200);
    }
    return [...statuses];
  }

  it('never gives a keyed answer to another caller', async () => {
    expect(await afterOwner(cache)).toEqual([401]);
  });

  it('would, if the cache ignored the headers', async () => {
    const deaf = await startSharedCache(site.url, 'proxy_ignore_headers Cache-Control Vary;');
    expect(await afterOwner(deaf)).toEqual([200]);
  });

  it('keeps a public answer for anonymous callers only', async () => {
    await site.put('pub:kept', { info_num: 1 });
    const read = async (headers = {}) => {
      const reply = await cache.get(keyPath('pub:kept'), headers);
      return [reply.body.info_num ?? reply.status, reply.headers['x-cache']];
    };
    expect(await read()).toEqual([1, 'MISS']);
    await site.put('pub:kept', { info_num: 2 });
    expect(await read()).toEqual([1, 'HIT']);
    expect(await read(bearer('reader'))).toEqual([2, 'MISS']);
    expect(await read(bearer('wrong'))).toEqual([401, 'MISS']);
  });

  it('gives each origin its own permission', async () => {
    for (const origin of [ONE, TWO, 'https://other.example', ONE]) {
      const { headers } = await cache.get(keyPath('pub:a'), { origin });
      const expected = [ONE, TWO].includes(origin) ? origin : undefined;
      expect(headers['access-control-allow-origin']).toBe(expected);
    }
  });
});
