import { readFile } from 'node:fs/promises';
import { digest } from '#cache';
import { countAs, matchesEtag, type NumInfoAdapter } from '../http/index.js';
import { routeStats } from '../telemetry/index.js';

const BUILT = new URL('../../console/', import.meta.url);

/** The page's links are relative, and lead to the same files from both of its paths. */
const FILES = new Map([
  ['/', ['index.html', 'text/html']],
  ['/console', ['index.html', 'text/html']],
  ['/console/main.js', ['main.js', 'text/javascript']],
  ['/console/style.css', ['style.css', 'text/css']],
  ['/console/icon.svg', ['icon.svg', 'image/svg+xml']],
] as [string, [file: string, type: string]][]);

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((kind) => `${kind} 'none'`),
  "require-trusted-types-for 'script'",
].join('; ');

const HEADERS = {
  'content-security-policy': POLICY,
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-cache',
};

/**
 * Serves the console where no route matches, so an application's own `/` always wins. Its files
 * hold no data and need no API key.
 */
export function serveConsole(adapter: NumInfoAdapter): void {
  const loaded = new Map<string, { body: Buffer; etag: string }>();

  adapter.fallback = async ({ method, url, headers }, reply) => {
    const [path = ''] = url.split('?', 1);
    if (method !== 'GET' && method !== 'HEAD') return false;
    if (path === '/console/') {
      await reply.redirect('../console');
      return true;
    }
    const [file, type] = FILES.get(path) ?? [];
    if (!file || !type) return false;
    countAs(reply.raw, routeStats(method, '/console'));

    let content = loaded.get(file);
    if (!content) {
      const body = await readFile(new URL(file, BUILT));
      loaded.set(file, (content = { body, etag: `"${digest(body.toString())}"` }));
    }
    const { body, etag } = content;
    void reply.headers({ ...HEADERS, etag, 'content-type': `${type}; charset=utf-8` });
    const isKnown = matchesEtag(headers['if-none-match'] ?? '', etag);
    await (isKnown ? reply.status(304).send() : reply.send(body));
    return true;
  };
}
