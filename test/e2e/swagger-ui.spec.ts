import { chromium } from 'playwright-core';
import { defer, describeWith, pathOf, startInstance } from '../support/index.js';

const SECRET = 'swagger-0123456789abcdef';

describeWith('chromium')('Swagger UI', () => {
  it('creates, increments and reads a counter with nothing typed but the API key', async () => {
    const { url } = await startInstance({ API_KEYS: `write:${SECRET}` });
    const browser = await chromium.launch({ executablePath: pathOf('chromium') });
    defer(() => browser.close());
    const page = await browser.newPage();
    const foreign = [];
    await page.route(
      ({ origin }) => origin !== url,
      (route) => (foreign.push(route.request().url()), route.abort()),
    );
    await page.goto(`${url}/docs`);

    await page.getByRole('button', { name: 'Authorize', exact: true }).click();
    await page.locator('.modal-ux input').fill(SECRET);
    await page.getByRole('button', { name: 'Apply credentials' }).click();
    await page.locator('.close-modal').click();

    async function execute(method: string, path: string) {
      const block = page.locator(`.opblock-${method}:has([data-path="/v1/num-infos${path}"])`);
      await block.locator('.opblock-summary-control').click();
      await block.getByRole('button', { name: 'Execute' }).click();
      const answer = block.locator('.live-responses-table .response');
      const status = await answer.locator('.response-col_status').innerText();
      return { status, ...JSON.parse(await answer.locator('.highlight-code code').innerText()) };
    }

    const created = await execute('post', '');
    expect(created.status).toBe('201');
    const raised = await execute('post', '/key/{key}/increment');
    expect(raised).toEqual({ ...created, status: '200', info_num: created.info_num + 1 });
    expect(await execute('get', '/key/{key}')).toEqual(raised);
    expect(foreign).toEqual([]);
  });
});
