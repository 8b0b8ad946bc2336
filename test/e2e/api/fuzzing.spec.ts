import * as fc from 'fast-check';
import { stacks } from '../../support/index.js';
import { deploy, MAX, MIN, rows, seed, site } from './site.js';

const RUNS_PER_ROUTE = 100;

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string(),
  fc.constantFrom('', '..', '\0', '__proto__', 'constructor', 'null', '-0', 'x'.repeat(300)),
);
const integer = fc.oneof(fc.integer({ min: -2, max: 20 }), fc.constantFrom(`${MAX}`, `${MIN}`));
const junk = fc.oneof(
  text,
  integer,
  fc.double(),
  fc.jsonValue({ maxDepth: 2 }),
  fc.constant('\ud800'),
);
const mostly = (usual, odd) => fc.oneof({ weight: 9, arbitrary: usual }, odd);

/** Mostly what the schema asks for, so that requests get past validation, with junk anywhere. */
const valueOf = (schema, document) => mostly(fitting(schema, document), junk);

function fitting(schema, document) {
  const choices = schema.oneOf ?? schema.anyOf ?? schema.allOf;
  if (schema.$ref)
    return fitting(document.components.schemas[schema.$ref.split('/').pop()], document);
  if (choices) return fc.oneof(...choices.map((choice) => fitting(choice, document)));
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.items)
    return fc.array(valueOf(schema.items, document), { minLength: 1, maxLength: 3 });
  if (schema.type === 'boolean') return fc.boolean();
  if (schema.type === 'integer' || schema.type === 'number') return integer;
  if (!schema.properties) return fc.constantFrom('a', 'b', 'c', '1');
  const rarely = (value) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, value);
  const fields = Object.entries(schema.properties).map(([name, field]) => {
    const value = valueOf(field, document);
    return [name, schema.required?.includes(name) ? value : rarely(value)];
  });
  return fc.record(Object.fromEntries(fields));
}

const headers = fc.dictionary(
  fc.constantFrom(
    'if-match',
    'if-none-match',
    'idempotency-key',
    'content-type',
    'content-encoding',
    'accept',
    'authorization',
    'origin',
    'x-forwarded-for',
    'x-request-id',
    'last-event-id',
  ),
  fc.oneof(fc.string(), fc.constantFrom('*', 'W/', '"', 'gzip', 'a/b; charset=x', '\xff')),
  { maxKeys: 2 },
);

/** No counter may expire during the test, and no feed may wait long. */
function tamed(name: string, value: unknown) {
  const isSmall = typeof value !== 'object' && Number(value) > 0 && Number(value) < 3_600_000;
  if (!isSmall || !['ttl_ms', 'wait_ms'].includes(name)) return value;
  return name === 'ttl_ms' ? Number(value) + 3_600_000 : Number(value) % 20;
}

const encode = (value) =>
  encodeURIComponent((typeof value === 'string' ? value : JSON.stringify(value)).toWellFormed());

function requestsTo(template: string, { parameters = [], requestBody }, document, ids) {
  const fill = (place: string) => {
    const here = parameters.filter((parameter) => parameter.in === place);
    const properties = Object.fromEntries(
      here.map(({ name, schema }) => [name, name === 'id' ? { enum: ids } : schema]),
    );
    const required = here.filter((parameter) => parameter.required).map(({ name }) => name);
    return fitting({ properties, required }, document);
  };
  const litter = mostly(
    fc.constant(''),
    fc.constantFrom('%', '%ff', '/', '//', '&', '=', '&x[]=1', ';a', '%00'),
  );
  const path = fc
    .tuple(fill('path'), litter, fill('query'), litter)
    .map(([values, afterPath, query, end]) => {
      const pairs = Object.entries(query).flatMap(([name, value]) =>
        [value ?? []].flat().map((one) => `${name}=${encode(tamed(name, one))}`),
      );
      return `${template.replace(/{(\w+)}/g, (_, name) => encode(values[name]))}${afterPath}?${pairs.join('&')}${end}`;
    });
  const schema = requestBody?.content['application/json'].schema;
  const json = schema
    ? valueOf(schema, document).map((value) => JSON.stringify(value, tamed))
    : fc.constant(undefined);
  const body = mostly(
    json,
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  );
  return fc.record({ path, body, headers: mostly(fc.constant({}), headers) });
}

describe.each(stacks)('fuzzing on $name', (stack) => {
  deploy(stack, 'open');

  it('gives no 5xx on any route, and changes nothing when it refuses', async () => {
    const { http } = site.open;
    const document = (await http.get('/docs-json')).body;
    const routes = Object.entries(document.paths).flatMap(([template, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ template, method, operation })),
    );
    expect(routes.length).toBeGreaterThan(15);

    for (const { template, method, operation } of routes) {
      await seed({ a: 1, b: String(MAX) });
      let before = await rows();
      const property = fc.asyncProperty(
        requestsTo(
          template,
          operation,
          document,
          before.map(({ id }) => id),
        ),
        async (request) => {
          const response = await http.open(method, request.path, request.body, request.headers);
          if (response.headers['content-type']?.includes('event-stream')) response.destroy();
          else response.resume();
          const [earlier, now] = [before, (before = await rows())];
          expect(`${method} ${response.statusCode}`).toMatch(/ [234]/);
          if (response.statusCode >= 400 || method === 'get') expect(now).toEqual(earlier);
        },
      );
      await fc.assert(property, { seed: 1, numRuns: RUNS_PER_ROUTE });
    }
  });
});
