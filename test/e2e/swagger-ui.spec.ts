import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { chromium } from 'playwright-core';
import { defer, describeWith, LOOPBACK, pathOf, startInstance } from '../support/index.js';

const SECRET = 'swagger-0123456789abcdef';

/** A proxy that serves the instance under /counters/, and nothing else. */
async function underPrefix(upstream: string): Promise<string> {
  const proxy = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    if (!url.startsWith('/counters/')) return void outgoing.writeHead(404).end('{}');
    const forwarded = request(upstream + url.replace('/counters', ''), { method, headers });
    incoming.pipe(forwarded).on('response', (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
  }).listen(0, LOOPBACK);
  defer(() => proxy.close());
  await once(proxy, 'listening');
  return `http://${LOOPBACK}:${(proxy.address() as AddressInfo).port}`;
}

describeWith('chromium')('Swagger UI', () => {
  it('creates, increments and reads a counter with nothing typed but the API key', async () => {
    const { url } = await startInstance({ API_KEYS: `write:${SECRET}` });
    const proxy = await underPrefix(url);
    const browser = await chromium.launch({ executablePath: pathOf('chromium') });
    defer(() => browser.close());
    const page = await browser.newPage();
    const foreign = [];
    await page.route(
      ({ origin }) => origin !== url && origin !== proxy,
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

    // The page has no key there, so the service's own refusal shows that it was reached.
    await page.goto(`${proxy}/counters/docs/`);
    expect(await execute('post', '')).toMatchObject({ code: 'unauthorized' });
    expect(foreign).toEqual([]);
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

  it('shows each error with its own status', () => {
    const { responses } = routes.find(({ path }) => path.endsWith('/increment'));
    for (const status of [400, 401, 404, 409, 503]) {
      expect(responses[status].content['application/problem+json'].example.status).toBe(status);
    }
  });
});
