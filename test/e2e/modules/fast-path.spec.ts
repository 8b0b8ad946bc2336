import { ForbiddenException, Module, Scope } from '@nestjs/common';
import { GUARDS_METADATA } from '@nestjs/common/constants.js';
import { APP_GUARD, APP_INTERCEPTOR } from '@nestjs/core';
import { NumInfoAdapter } from '../../../src/index.js';
import { NumInfoController } from '../../../src/num-info/num-info.controller.js';
import { keyPath, sqliteStack, stacks, type Reply } from '../../support/index.js';
import { host, type Host } from './host.js';

const PATH = keyPath('a');

let open = true;

function pass() {
  if (!open) throw new ForbiddenException();
  return true;
}
class Guard {
  canActivate = pass;
}
class Interceptor {
  intercept = (_, next) => pass() && next.handle();
}
function middleware(_request, response, next) {
  if (open) next();
  else response.writeHead(403).end();
}
@Module({})
class WithMiddleware {
  configure = (consumer) => consumer.apply(middleware).forRoutes('{*path}');
}

/** Counts the requests that were answered ahead of Fastify. */
function watchFastPath({ app }: Host) {
  const { stages } = app.getHttpAdapter() as NumInfoAdapter;
  const { fastPath } = stages;
  const watch = { taken: 0 };
  stages.fastPath = (exchange) => fastPath?.(exchange) && ++watch.taken > 0;
  return watch;
}

beforeEach(() => void (open = true));

describe('the fast path', () => {
  const requestScoped = { provide: APP_GUARD, useClass: Guard, scope: Scope.REQUEST };

  it.each<[string, object, ((app) => unknown)?]>([
    ['a global guard', { providers: [{ provide: APP_GUARD, useClass: Guard }] }],
    ['a request-scoped guard', { providers: [requestScoped] }],
    ['a global interceptor', { providers: [{ provide: APP_INTERCEPTOR, useClass: Interceptor }] }],
    ["a module's middleware", { imports: [WithMiddleware] }],
    ['useGlobalGuards', {}, (app) => app.useGlobalGuards(new Guard())],
    [
      'setOnRequestHook',
      {},
      (app) => app.getHttpAdapter().setOnRequestHook(async () => void pass()),
    ],
    ['app.use', {}, (app) => app.use(middleware)],
    [
      'a Fastify hook',
      {},
      (app) =>
        app
          .getHttpAdapter()
          .getInstance()
          .addHook('onRequest', async () => void pass()),
    ],
    [
      "a hook on one route's options",
      {},
      (app) =>
        app
          .getHttpAdapter()
          .getInstance()
          .addHook('onRoute', (route) => {
            if (route.url.includes('/key/')) route.preHandler = async () => void pass();
          }),
    ],
    [
      'a Fastify plugin',
      {},
      (app) =>
        app.register(
          Object.assign(
            async (fastify) => void fastify.addHook('preHandler', async () => void pass()),
            { [Symbol.for('skip-override')]: true },
          ),
        ),
    ],
  ])('is never taken past %s', async (_, metadata, prepare = undefined) => {
    const a = await host(await sqliteStack.create(), metadata, prepare);
    const fast = watchFastPath(a);
    const statuses = async () => [
      (await a.http.post(`${PATH}/increment`, { create: true })).status,
      (await a.http.get(PATH)).status,
      (await a.http.get(PATH)).status,
    ];
    expect(await statuses()).toEqual([200, 200, 200]);
    open = false;
    expect([await statuses(), fast.taken]).toEqual([[403, 403, 403], 0]);
    await a.close();
  });

  it.each([
    ['route', Reflect.get(NumInfoController.prototype, 'increment')],
    ['controller', NumInfoController],
  ])("is not taken past one guard on the increment's %s", async (_, target) => {
    Reflect.defineMetadata(GUARDS_METADATA, [new Guard()], target);
    const a = await host(await sqliteStack.create());
    open = false;
    const { status } = await a.http.post(`${PATH}/increment`, { create: true });
    Reflect.deleteMetadata(GUARDS_METADATA, target);
    expect(status).toBe(403);
    await a.close();
  });

  it('is not taken past security headers', async () => {
    const { http } = await host(await sqliteStack.create(), {}, (app) => app.useSecurityHeaders());
    await http.get('/v1/num-infos');
    const hit = await http.get('/v1/num-infos');
    expect([hit.level, hit.headers['x-content-type-options']]).toEqual(['memory', 'nosniff']);
  });

  it("is not taken past a Fastify hook that stands beside RATE_LIMIT's", async () => {
    const env = { ...(await sqliteStack.create()), RATE_LIMIT: '9/60s' };
    const a = await host(env, {}, (app) =>
      app
        .getHttpAdapter()
        .getInstance()
        .addHook('onRequest', async () => void pass()),
    );
    open = false;
    expect((await a.http.post(`${PATH}/increment`, { create: true })).status).toBe(403);
  });

  it('is taken in a host only if it asks', async () => {
    const a = await host(await sqliteStack.create(), {}, undefined, { fastPath: false });
    const fast = watchFastPath(a);
    for (let n = 0; n < 2; n++) {
      expect((await a.http.post(`${PATH}/increment`, { create: true })).status).toBe(200);
      expect((await a.http.get(PATH)).status).toBe(200);
    }
    expect(fast.taken).toBe(0);
  });
});

describe.each(stacks)('the fast path on $name', (stack) => {
  it.each([undefined, '13/1d'])(
    'answers as the full path does, with RATE_LIMIT %s',
    async (RATE_LIMIT) => {
      const [reader, writer] = ['a-long-secret-for-reading', 'a-long-secret-for-writing'];
      const bearer = (secret) => ({ authorization: `Bearer ${secret}` });
      const plain = ({ status, text, headers }: Reply) => {
        // Fastify alone closes the connection after a body that does not parse.
        const { date, connection, 'keep-alive': idle, ...rest } = headers;
        // These count down.
        for (const name of ['ratelimit-reset', 'retry-after']) rest[name] &&= 'some';
        const fixed = text.replace(/\d{8}(?= ms|}$)/g, '');
        return {
          status,
          text: fixed,
          headers: { ...rest, 'x-request-id': 'x-request-id' in rest },
        };
      };

      const transcript = async (prepare?) => {
        const env = { ...(await stack.create()), API_KEYS: `read:${reader},write:${writer}` };
        const a = await host({ ...env, RATE_LIMIT }, {}, prepare);
        const fast = watchFastPath(a);
        await a.counters.create({ info_key: 'a', info_num: 2n ** 62n });
        const replies = [];
        for (const path of [
          PATH,
          `${PATH}?int64=string`,
          keyPath('none'),
          '/v1/num-infos?limit=1',
        ]) {
          const { headers } = await a.http.get(path, bearer(reader));
          const known = { ...bearer(reader), 'if-none-match': headers.etag ?? '*' };
          for (const each of [bearer(reader), known, {}, bearer('wrong')]) {
            replies.push(await a.http.get(path, each));
          }
        }
        for (const path of [
          `${PATH}/increment`,
          `${PATH}/increment?int64=string`,
          `${keyPath('none')}/increment`,
        ]) {
          for (const secret of [writer, reader, 'wrong'])
            replies.push(await a.http.post(path, {}, bearer(secret)));
        }
        for (const body of ['{', { max: 0 }, { by: 'x' }]) {
          replies.push(await a.http.post(`${PATH}/increment`, body, bearer(writer)));
        }
        replies.push(await a.http.get(PATH, bearer(reader)));
        await a.close();
        return { taken: fast.taken, replies: replies.map(plain) };
      };

      const short = await transcript();
      const full = await transcript((app) => app.useGlobalGuards(new Guard()));
      expect(new Set(full.replies.map(({ status }) => status))).toEqual(
        new Set([200, 304, 400, 401, 403, 404, 409, ...(RATE_LIMIT ? [429] : [])]),
      );
      expect(short.replies).toEqual(full.replies);
      expect([short.taken >= 12, full.taken]).toEqual([true, 0]);
    },
  );
});
