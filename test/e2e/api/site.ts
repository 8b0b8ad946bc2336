import {
  connectAny,
  HttpClient,
  startInstance,
  type Instance,
  type Stack,
} from '../../support/index.js';

export const MAX = 2n ** 63n - 1n;
export const MIN = -(2n ** 63n);
export const COUNTERS = '/v1/num-infos';

const secret = (scope: string) => `${scope}-0123456789abcdef`;
export const bearer = (scope: string) => ({ authorization: `Bearer ${secret(scope)}` });

/** The deployment under test: instances on one database, without API keys and with them. */
export const site = { asReader: bearer('read'), asWriter: bearer('write') } as {
  asReader: Record<string, string>;
  asWriter: Record<string, string>;
  open: Instance;
  keyed: Instance;
  hasRedis: boolean;
  sql: (statement: string) => Promise<unknown[]>;
};

class CounterClient extends HttpClient {
  override open(method: string, path: string, body?: unknown, headers?: Record<string, string>) {
    return super.open(method, COUNTERS + path, body, headers);
  }
}

/** Clients of the first and second instance deployed, whose paths start after /v1/num-infos. */
export let api: HttpClient, other: HttpClient;

const ofRules = (path: string) => `/v1/prefixes${path}`;
export const rules = {
  put: (path: string, body: object) => site.open.http.put(ofRules(path), body),
  delete: (path: string) => site.open.http.delete(ofRules(path)),
};

export async function rule(prefix: string, fields: object) {
  expect(await rules.put(`/${encodeURIComponent(prefix)}`, fields)).toMatchObject({ status: 200 });
}

const API_KEYS = ['read', 'write', 'admin'].map((scope) => `${scope}:${secret(scope)}`).join();
const kinds = {
  open: { env: {}, headers: {} },
  keyed: { env: { API_KEYS }, headers: bearer('admin') },
};

/** Runs these instances for the enclosing `describe`, and deletes all counters after each case. */
export function deploy(stack: Stack, ...names: (keyof typeof kinds)[]) {
  beforeAll(async () => {
    const env = await stack.create();
    [api, other] = await Promise.all(
      names.map(async (name) => {
        site[name] = await startInstance({ ...env, ...kinds[name].env });
        return new CounterClient(site[name].url, { headers: kinds[name].headers });
      }),
    );
    site.hasRedis = 'REDIS_URL' in env;
    site.sql = await connectAny(env.DATABASE_URL);
  });
  afterEach(clear);
  afterAll(() => Promise.all(names.map((name) => site[name]?.kill())));
}

/** The table as the database has it, whatever the caches say. */
export const rows = () =>
  site.sql(
    'SELECT id, name, info_key, CAST(info_num AS CHAR) AS info_num FROM num_info ORDER BY id',
  );

export const at = (key: string) => `/key/${encodeURIComponent(key)}`;
export const range = (length: number) => Array.from({ length }, (_, n) => n);
export const keysOf = (answer) => answer.body.items.map(({ info_key }) => info_key);

export const problem = (status: number, code: string, details = {}) => ({
  status,
  headers: { 'content-type': expect.stringContaining('application/problem+json') },
  body: { status, code, title: expect.any(String), detail: expect.any(String), ...details },
});

export async function create(info_key: string, info_num: number | string = 0) {
  const answer = await api.post('', { info_key, info_num });
  expect(answer).toMatchObject({ status: 201 });
  return answer.body;
}

async function transact(operations: object[]) {
  expect(await api.post('/transactions', { operations })).toMatchObject({ status: 200 });
}

/** Creates these counters, with ids in their order. */
export const seed = (values: Record<string, number | string>) =>
  transact(
    Object.entries(values).map(([info_key, info_num]) => ({ op: 'set', info_key, info_num })),
  );

export async function clear() {
  const keys = keysOf(await api.get('?limit=1000'));
  if (keys.length > 0) await transact(keys.map((info_key) => ({ op: 'delete', info_key })));
}
