import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { defer, describeWith, pathOf, startInstance } from '../../support/index.js';
import { losing30Percent, startLossyProxy } from './lossy-proxy.js';

const apiKey = 'the-secret-of-the-page';

/** Runs in the page. */
const PROGRAM = `async ({ url, apiKey, key }) => {
  const counters = new numinfo.NumInfo({ url, apiKey });
  const start = 2n ** 62n;
  await counters.set(key, { info_num: start }, { ifNoneMatch: '*' });
  const watching = (async () => {
    for await (const { info_num } of counters.watch([key])) if (info_num === start + 2000n) return true;
  })();
  for (let turn = 0; turn < 10; turn++) {
    await Promise.all(Array.from({ length: 200 }, () => counters.increment(key)));
  }
  const watched = await watching;
  const { etag, info_num } = await counters.getWithEtag(key);
  const error = await counters.increment(key, { max: 0 }, { ifMatch: etag }).catch((error) => error);
  return [watched, String(info_num - start), error instanceof numinfo.NumInfoError && error.code];
}`;

describeWith('chromium')('the client in Chromium', () => {
  it('counts exactly and watches, by a relative URL that loses answers and from another origin', async () => {
    const { outputFiles } = await build({
      entryPoints: ['libs/client/src/index.ts'],
      bundle: true,
      globalName: 'numinfo',
      write: false,
    });
    const [instance, browser] = await Promise.all([
      startInstance({ API_KEYS: `write:${apiKey}`, CORS_ORIGINS: '*' }),
      chromium.launch({ executablePath: pathOf('chromium'), args: ['--disable-gpu'] }),
    ]);
    defer(() => browser.close());
    const proxy = await startLossyProxy(instance.url, '<title>A page</title>');
    proxy.fate = losing30Percent(['reset', 'half', 'gateway']);
    const page = await browser.newPage();
    await page.goto(proxy.origin);
    await page.addScriptTag({ content: outputFiles[0].text });

    for (const [key, url] of Object.entries({ near: '/counters', far: instance.url })) {
      const result = await page.evaluate(`(${PROGRAM})(${JSON.stringify({ url, apiKey, key })})`);
      expect(result).toEqual([true, '2000', 'out_of_bounds']);
    }
    expect(proxy.lost).toBeGreaterThan(3);
  });
});
