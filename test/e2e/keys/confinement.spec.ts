import { text } from 'node:stream/consumers';
import { Controller, Get, Param, Res } from '@nestjs/common';
import { Reach } from '../../../src/access/index.js';
import { serveSwagger } from '../../../src/http/index.js';
import { ConfinedBy } from '../../../src/index.js';
import { startGrpcInstance } from '../../support/grpc.js';
import { has, keyPath, sqliteStack, stacks, startEdge, warmEdge } from '../../support/index.js';
import { host } from '../modules/host.js';
import { Audit } from './audit.js';
import { routesOf, rpcsOf } from './operations.js';
import { COVERS } from './routes.js';
import { ADMIN, ADMIN_SECRET, API_KEYS, makeKey, revoke } from './support.js';

describe.each(stacks)('on $name, a key that is limited to a prefix', (stack) => {
  let instance, audit: Audit;

  beforeAll(async () => {
    // A public prefix must not widen it either.
    const open = { PUBLIC_READ_PREFIXES: 'a:', PUBLIC_INCREMENT_PREFIXES: 'a:' };
    instance = await startGrpcInstance({ ...(await stack.create()), API_KEYS, ...open });
    audit = await new Audit(instance.http).prepare();
  });
  afterAll(() => instance.kill());

  it('reads and changes nothing outside it by any route or RPC', async () => {
    const operations = [...(await routesOf(instance.http)), ...rpcsOf(instance.grpc)];
    expect(await audit.faultsOf(operations)).toEqual([]);
    expect(audit.sent).toBeGreaterThan(1000);
  });

  (has('nginx') ? it : it.skip)('nor through the edge', async () => {
    const edge = await startEdge([instance], { EDGE_API_KEY: ADMIN_SECRET });
    await warmEdge(edge, keyPath('z:x'), ADMIN);
    expect(await audit.faultsOf(await routesOf(edge.http))).toEqual([]);
    await edge.stop();
  });
});

@Controller('reports')
class ReportsController {
  @Get()
  all() {
    return [];
  }

  @Get('endless')
  endless(@Res() reply) {
    reply.hijack().raw.write('so far');
  }

  @Get(':team')
  @ConfinedBy('team')
  one(@Param('team') team: string) {
    return { team };
  }
}

describe('in an application with routes of its own, a stored key', () => {
  const routed = new Set<string>();
  let http, audit: Audit, routes;
  const only = (name: string) => routes.filter((route) => route.name === name);

  beforeAll(async () => {
    const env = { ...(await sqliteStack.create()), API_KEYS };
    ({ http } = await host(env, { controllers: [ReportsController] }, (app) => {
      serveSwagger(app);
      app
        .getHttpAdapter()
        .getInstance()
        .addHook('onRoute', ({ method, url }) => {
          const name = `${String(method)} ${url.replace(/:(\w+)/g, '{$1}')}`;
          if (!/^HEAD | \/docs/.test(name)) routed.add(name);
        });
    }));
    audit = await new Audit(http).prepare();
    routes = await routesOf(http, [...routed]);
  });
  afterEach(() => (Reach.prototype.covers = covers));
  const { covers } = Reach.prototype;

  it("is refused by a module's route, unless that names the parameter to judge", async () => {
    const { as } = await makeKey({ http }, { prefixes: ['m:'] });
    const paths = ['/reports', '/reports/z:1', '/reports/m:1'];
    const replies = await Promise.all(paths.map((path) => http.get(path, as)));
    expect(replies.map(({ status }) => status)).toEqual([403, 403, 200]);
    expect((await http.get('/reports', (await makeKey({ http })).as)).status).toBe(200);
  });

  it("has a module's stream cut off once it is revoked", async () => {
    const key = await makeKey({ http });
    const stream = await http.open('GET', '/reports/endless', undefined, key.as);
    await revoke({ http }, key);
    await expect(text(stream)).rejects.toThrow('aborted');
  });

  it("the audit finds each of the router's routes that it does not cover", async () => {
    const hidden = routes.filter(({ name, fields }) => fields.length === 0 || !COVERS[name]);
    expect(hidden.map(({ name }) => name)).toContain('POST /v1/edge/poll');
    expect(await audit.faultsOf(hidden)).toEqual([
      expect.stringContaining('GET /reports is not covered'),
      expect.stringContaining('GET /reports/endless is not covered'),
      expect.stringContaining('GET /reports/{team} is not covered'),
    ]);
  });

  it('the audit finds a new parameter', async () => {
    const [sum] = only('GET /v1/num-infos/sum');
    expect(await audit.faultsOf([{ ...sum, fields: [...sum.fields, 'except'] }])).toEqual([
      'GET /v1/num-infos/sum has the field except, which is not covered',
    ]);
  });

  it('the audit finds every check that is missing', async () => {
    Reach.prototype.covers = () => true;
    const open = routes.filter(({ name }) => Array.isArray(COVERS[name]));
    const faults = await audit.faultsOf(open.toSorted((a, b) => b.isRead - a.isRead));
    const escapes = (name: string) =>
      faults.some((fault) => fault.startsWith(`${name} goes outside`));
    expect(open.map(({ name }) => name).filter((name) => !escapes(name))).toEqual([]);
    expect(faults).toEqual(
      expect.arrayContaining([
        'GET /v1/num-infos/{id} leaks by id',
        'GET /v1/num-infos/{id} tells by id what exists',
        'POST /v1/num-infos/batch goes outside by operations.returns_to',
        'PUT /v1/num-infos/key/{key} changed something outside',
        'PUT /v1/tallies/{name} changed something outside',
        'POST /v1/limits/{name}/consume changed something outside',
        'POST /v1/locks/{name}/release changed something outside',
      ]),
    );
  });
});
