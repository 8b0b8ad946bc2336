import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { chromium, type Page } from 'playwright-core';
import {
  Daemon,
  defer,
  describeWith,
  eventually,
  freePort,
  isListening,
  LOOPBACK,
  pathOf,
  scratchDirectory,
  startEdge,
} from '../../support/index.js';
import { startSite } from './site.js';

const [, SNIPPET] = /```html\n(.*?)```/s.exec(readFileSync('docs/public.md', 'utf8'));

async function startPlainNginx(upstream: string): Promise<string> {
  const [port, directory] = [await freePort(), scratchDirectory()];
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    join(directory, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off;
      ${temporaries.map((kind) => `${kind}_temp_path ${kind};`).join(' ')}
      server { listen ${LOOPBACK}:${port}; location / { proxy_pass ${upstream}; } }
    }`,
  );
  const args = ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr'];
  await new Daemon({ file: pathOf('nginx'), args, isReady: () => isListening(port) }).start();
  return `http://${LOOPBACK}:${port}`;
}

describeWith('chromium', 'nginx')('the documented like button', () => {
  it('recovers from a restart behind the edge and behind plain nginx', async () => {
    let html = '';
    const server = createServer((_, response) => {
      response.setHeader('content-type', 'text/html; charset=utf-8').end(html);
    }).listen(0, LOOPBACK);
    defer(() => server.close());
    await once(server, 'listening');
    const origin = `http://localhost:${(server.address() as AddressInfo).port}`;

    const [site, browser] = await Promise.all([
      startSite({
        API_KEYS: 'admin:owner',
        PUBLIC_READ_PREFIXES: 'post:',
        PUBLIC_INCREMENT_PREFIXES: 'post:',
        CORS_ORIGINS: origin,
      }),
      chromium.launch({ executablePath: pathOf('chromium'), args: ['--disable-gpu'] }),
    ]);
    defer(() => browser.close());
    await site.put('post:7:likes', { info_num: 41 });
    const edge = await startEdge([site], { EDGE_API_KEY: 'owner' });

    async function open(proxy: string, snippet: string) {
      html = snippet.replace('https://counters.example', proxy);
      expect(html).toContain(proxy);
      const tab = { page: await browser.newPage(), watches: 0 };
      tab.page.on('request', (request) => (tab.watches += Number(request.url().includes('watch'))));
      await tab.page.goto(origin);
      return tab;
    }
    // Behind the edge, an EventSource needs no help from its page.
    const bare = SNIPPET.replace('events.onerror', 'events.unused');
    expect(bare).not.toBe(SNIPPET);
    const tabs = [
      await open(edge.url, SNIPPET),
      await open(edge.url, bare),
      await open(await startPlainNginx(site.url), SNIPPET),
    ];
    const textOf = ({ page }: { page: Page }) => page.textContent('button');
    const allShow = (text: string) =>
      eventually(async () => {
        expect(await Promise.all(tabs.map(textOf))).toEqual([text, text, text]);
      });
    await allShow('41');

    await site.instance.stop();
    // Each tries while the instance is down, and so gets its proxy's own answer.
    await eventually(() => tabs.every(({ watches }) => watches > 1));
    await site.instance.start();
    for (const { page } of tabs) await page.click('button');
    await allShow('44');
  });
});
