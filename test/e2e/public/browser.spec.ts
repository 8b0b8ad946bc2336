import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { chromium, type Page } from 'playwright-core';
import { defer, describeWith, eventually, keyPath, LOOPBACK, pathOf } from '../../support/index.js';
import { BASE, PUBLIC, startSite, type Site } from './site.js';

const KEY = 'pub:likes:post';

const likeButton = (api: string) => `<!doctype html>
  <button>…</button>
  <script type="module">
    const button = document.querySelector('button');
    new EventSource('${api}/watch?key=${KEY}').onmessage = ({ data }) => {
      button.textContent = JSON.parse(data).info_num;
    };
    button.onclick = () => fetch('${api}/key/${KEY}/increment', { method: 'POST' });
  </script>`;

describeWith('chromium')('in Chromium, a page on another site', () => {
  let site: Site;
  let keyless: Site;
  let page: Page;

  /** The status and text that the page's own script gets, or "blocked". */
  const fetched = (url: string, init: object = {}) =>
    page.evaluate(
      ([url, init]) =>
        fetch(url, init).then(
          async (response) => `${response.status} ${await response.text()}`,
          () => 'blocked',
        ),
      [url, init] as const,
    );

  const widthOf = (url: string) =>
    page.evaluate<number>(`(async () => {
      const image = Object.assign(new Image(), { src: ${JSON.stringify(url)} });
      await image.decode().catch(() => {});
      return image.naturalWidth;
    })()`);

  beforeAll(async () => {
    const pages = createServer((_, response) => {
      response.setHeader('content-type', 'text/html; charset=utf-8');
      response.end(likeButton(site.url + BASE));
    }).listen(0, LOOPBACK);
    defer(() => pages.close());
    await once(pages, 'listening');
    const origin = `http://localhost:${(pages.address() as AddressInfo).port}`;

    site = await startSite({ ...PUBLIC, CORS_ORIGINS: origin });
    keyless = await startSite({ ...PUBLIC, API_KEYS: undefined, CORS_ORIGINS: '*' });
    await site.put(KEY, { info_num: 41 });

    const browser = await chromium.launch({
      executablePath: pathOf('chromium'),
      args: ['--disable-gpu', '--disable-quic'],
    });
    defer(() => browser.close());
    page = await browser.newPage();
    await page.goto(origin);
  });

  it('shows a public counter, raises it and follows it live', async () => {
    const shows = (text: string) =>
      eventually(async () => expect(await page.textContent('button')).toBe(text));
    await shows('41');
    await page.click('button');
    await shows('42');
    await site.owner.post(`${keyPath(KEY)}/increment`, { by: 100 });
    await shows('142');
  });

  it('counts a beacon however it is sent, also from an origin that is not listed', async () => {
    const unlisted = await startSite({ ...PUBLIC, PUBLIC_READ_PREFIXES: '' });
    const json = `new Blob(['{"by":1}'], { type: 'application/json' })`;
    const bodies = [json, 'new FormData()', 'new URLSearchParams()', `'{}'`, 'null'];
    for (const { url, put, owner } of [site, keyless, unlisted]) {
      await put('vote:beacon');
      const path = keyPath('vote:beacon');
      for (const body of bodies) {
        await page.evaluate(`navigator.sendBeacon('${url}${path}/increment', ${body})`);
      }
      const link = `{ href: '#${url}', ping: '${url}${path}/increment' }`;
      await page.evaluate(
        `document.body.appendChild(Object.assign(document.createElement('a'), ${link})).click()`,
      );
      await eventually(async () => expect((await owner.get(path)).body.info_num).toBe(6));
    }
  });

  it('revalidates with 304, and sees a change at once', async () => {
    const [urls, answers] = [new Map(), []];
    const devtools = await page.context().newCDPSession(page);
    // A script sees 200 either way. This event has the status on the wire.
    devtools.on('Network.responseReceivedExtraInfo', (answer) => answers.push(answer));
    devtools.on('Network.requestWillBeSent', ({ requestId, request }) =>
      urls.set(requestId, request.url),
    );
    await devtools.send('Network.enable');

    const url = site.url + keyPath('pub:a');
    expect(await fetched(url)).toContain('"info_num":1}');
    expect(await fetched(url)).toContain('"info_num":1}');
    await site.put('pub:a', { info_num: 7 });
    expect(await fetched(url)).toContain('"info_num":7}');
    // The answer to an earlier beacon may still arrive.
    const own = () => answers.filter(({ requestId }) => urls.get(requestId) === url);
    await eventually(() => expect(own().map((it) => it.statusCode)).toEqual([200, 304, 200]));
  });

  it("cannot take a keyed answer out of the browser's cache", async () => {
    const url = site.url + keyPath('private:a');
    expect(await fetched(url, { headers: { authorization: 'Bearer reader' } })).toMatch(/^200/);
    expect(await fetched(url, { cache: 'force-cache' })).toMatch(/^401/);
  });

  it('gets nothing private from a service without keys', async () => {
    const url = keyless.url + keyPath('private:a');
    await fetched(url, { mode: 'no-cors' });
    expect(await fetched(url, { cache: 'force-cache' })).toMatch(/^403/);
    await fetched(`${url}/increment`, { method: 'POST', mode: 'no-cors' });
    expect((await keyless.http.get(keyPath('private:a'))).body.info_num).toBe(987654321);
    expect(await widthOf(`${url}/badge.svg`)).toBe(0);
    expect(await widthOf(`${keyless.url}${keyPath('pub:a')}/badge.svg`)).toBeGreaterThan(0);
  });

  it('draws a badge with exact digits, whose name stays text', async () => {
    const name = `</text><script>document.title = 'ran'</script> & "q" ]]> 赞`;
    await site.put('pub:odd', { name: `${name}\u0000\uFFFF`, info_num: '-9223372036854775808' });
    const url = `${site.url}${keyPath('pub:odd')}/badge.svg`;
    expect(await widthOf(url)).toBeGreaterThan(0);

    const headers = (await page.goto(url)).headers();
    expect(headers['content-security-policy']).toContain("default-src 'none'");
    expect(headers['x-content-type-options']).toBe('nosniff');
    expect(await page.locator('script, parsererror').count()).toBe(0);
    const texts = new Set(await page.locator('text').allTextContents());
    expect(texts).toEqual(new Set([name, '-9223372036854775808']));
  });
});
