import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { defer, describeWith, pathOf, startInstance } from '../support/index.js';
import { underPrefix } from '../support/path-prefix.js';

const SECRET = 'swagger-0123456789abcdef';

describeWith('chromium')('Swagger UI', () => {
  let url, proxy, browser, page;
  const foreign = [];

  const blockOf = (method: string, path: string) =>
    page.locator(`.opblock-${method}:has([data-path="/v1${path}"])`);

  async function execute(method: string, path: string, body?: string) {
    const block = blockOf(method, path);
    const toggle = block.locator('.opblock-summary-control');
    await toggle.dispatchEvent('click');
    if (body) await block.locator('textarea.body-param__text').fill(body);
    // Execute does nothing until the route's schemas have been resolved.
    await block.locator('.opblock-loading-animation').waitFor({ state: 'detached' });
    await block.locator('.responses-table .response').first().waitFor();
    await block.locator('.execute').click();
    const answer = block.locator('.live-responses-table .response');
    const status = await answer.locator('.response-col_status').innerText();
    const [text] = await answer.locator('.highlight-code').allInnerTexts();
    const pictures = await answer
      .locator('img')
      .evaluateAll((all) => Promise.all(all.map((each) => each.decode())));
    const width = await page.evaluate('document.documentElement.scrollWidth');
    await block.locator('.btn-clear').dispatchEvent('click');
    // Every open route slows each later step.
    await toggle.dispatchEvent('click');
    return { status, text, pictures: pictures.length, width };
  }

  async function json(...route: Parameters<typeof execute>) {
    const { status, text } = await execute(...route);
    return { ...JSON.parse(text), status };
  }

  beforeAll(async () => {
    ({ url } = await startInstance({ API_KEYS: `admin:${SECRET}` }));
    proxy = await underPrefix(url);
    browser = await chromium.launch({ executablePath: pathOf('chromium') });
    defer(() => browser.close());
    page = await browser.newPage({ reducedMotion: 'reduce' });
    page.on('request', (request) => {
      const isOurs = [url, proxy, 'data:'].some((start) => request.url().startsWith(start));
      if (!isOurs) foreign.push(request.url());
    });
    await page.goto(`${url}/docs`);
  });

  it('says which key to enter, and keeps it across a reload', async () => {
    await page.getByRole('button', { name: 'Authorize', exact: true }).click();
    expect(await page.locator('.modal-ux').innerText()).toContain('Enter the secret alone');
    await page.locator('.modal-ux input').fill(SECRET);
    await page.getByRole('button', { name: 'Apply credentials' }).click();
    await page.reload();
    expect(await json('put', '/prefixes/{prefix}')).toMatchObject({ history_days: 90 });
  });

  it('creates, increments and reads a counter with nothing typed', async () => {
    const created = await json('post', '/num-infos');
    expect(created.status).toBe('201');
    const raised = await json('post', '/num-infos/key/{key}/increment');
    expect(raised).toEqual({ ...created, status: '200', info_num: created.info_num + 1 });
    expect(await json('get', '/num-infos/key/{key}')).toEqual(raised);
  });

  it('shows every digit, a badge as a picture, and the start of a watch', async () => {
    const info_num = '9223372036854775807';
    await execute('put', '/num-infos/key/{key}', `{"info_num": ${info_num}}`);
    expect((await execute('get', '/num-infos/key/{key}')).text).toContain(`: ${info_num}\n`);
    expect((await execute('get', '/num-infos/key/{key}/badge.svg')).pictures).toBe(1);
    expect((await execute('get', '/num-infos/watch')).text).toMatch(
      new RegExp(`data: .*${info_num}`),
    );
  });

  it('extends and releases the lock that it acquired', async () => {
    const statuses = [];
    for (const step of ['', '/extend', '/release']) {
      statuses.push((await execute('post', `/locks/{name}${step}`)).status);
    }
    expect(statuses).toEqual(['201', '200', '200']);
  });

  it('reads history and series, runs a batch and makes a key', async () => {
    expect((await json('get', '/num-infos/history')).items).toHaveLength(3);
    expect((await json('get', '/num-infos/series')).status).toBe('200');
    expect((await json('post', '/num-infos/batch')).results).toHaveLength(2);
    expect((await json('post', '/keys')).secret).toMatch(/^numinfo_/);
  });

  it('offers an export for download', async () => {
    const block = blockOf('get', '/num-infos/export');
    await block.locator('.opblock-summary-control').click();
    await block.getByRole('button', { name: 'Execute' }).click();
    const saved = page.waitForEvent('download');
    await block.locator('.live-responses-table').getByText('Download').click();
    expect(readFileSync(await (await saved).path(), 'utf8')).toContain('9223372036854775807');
  });

  it("works under a proxy's prefix, and asks no other site for anything", async () => {
    // The page has no key there, so the service's own refusal shows that it was reached.
    await page.goto(`${proxy}/counters/docs/`);
    expect(await json('post', '/num-infos')).toMatchObject({ code: 'unauthorized' });
    expect(foreign).toEqual([]);
  });

  it('fits a phone', async () => {
    page = await browser.newPage({ viewport: { width: 390, height: 800 }, isMobile: true });
    await page.goto(`${url}/docs`);
    expect((await execute('post', '/num-infos/key/{key}/increment')).width).toBe(390);
  });
});

describe('the OpenAPI document', () => {
  let http, routes;

  beforeAll(async () => {
    ({ http } = await startInstance());
    const { paths } = (await http.get('/docs-json')).body;
    routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
    );
  });

  it('has working examples for every counter route', async () => {
    const isDelete = ({ method }) => method === 'delete';
    const own = routes.filter(({ path }) => /^\/v1\/(num-infos|prefixes)/.test(path));
    // Deleting by id goes before the other deletes, while the first counter is still there.
    for (const route of [
      ...own.filter((one) => !isDelete(one)),
      ...own.filter(isDelete).reverse(),
    ]) {
      let url = `${route.path}?`;
      for (const { name, required, schema, example = schema.example } of route.parameters) {
        if (url.includes(`{${name}}`)) url = url.replace(`{${name}}`, example);
        else if (required || name === 'key') url += `${name}=${example}&`;
      }
      if (isDelete(route)) await http.put('/v1/num-infos/key/post:7:likes', { info_num: 1 });
      const { examples = { none: {} } } = route.requestBody?.content['application/json'] ?? {};
      for (const { value } of Object.values(examples)) {
        const response = (await http.open(route.method, url, value)).destroy();
        expect(`${route.method} ${url} ${response.statusCode}`).toMatch(/ 20\d$/);
      }
    }
  });

  it('has transfers that make no money and tallies that stay positive, run after run', async () => {
    const runAll = async (path: string) => {
      const { requestBody } = routes.find((route) => route.path === path);
      const { examples } = requestBody.content['application/json'];
      const replies = [];
      for (const { value } of Object.values(examples)) replies.push(await http.post(path, value));
      return replies.at(-1).body;
    };
    for (let run = 0; run < 3; run++) {
      await runAll('/v1/num-infos/transactions');
      expect((await http.get('/v1/num-infos/sum?prefix=wallet:')).body.sum).toBe(0);
      for (const { value } of (await runAll('/v1/tallies')).results) expect(value).toBe(run + 1);
    }
  });

  it("marks an increment's body as optional", () => {
    expect(routes.find(({ path }) => path.endsWith('/increment')).requestBody.required).toBe(false);
  });

  it('shows each error with its own status', () => {
    const { responses } = routes.find(({ path }) => path.endsWith('/increment'));
    for (const status of [400, 401, 404, 409, 503]) {
      expect(responses[status].content['application/problem+json'].example.status).toBe(status);
    }
  });
});
