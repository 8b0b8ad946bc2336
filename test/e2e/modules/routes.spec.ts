import { Readable } from 'node:stream';
import {
  ClassSerializerInterceptor,
  Controller,
  createParamDecorator,
  Get,
  Header,
  NotFoundException,
  Post,
  Req,
  Res,
  Sse,
  StreamableFile,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { Exclude } from 'class-transformer';
import { map } from 'rxjs';
import { DataSource } from 'typeorm';
import { Cached, NoApiKey } from '../../../src/index.js';
import { eventually, sqliteStack, stacks } from '../../support/index.js';
import { host, hostPair, type Host } from './host.js';
import { Book, library, restock, Shelf } from './library.js';

const BOOKS = { entities: [Book] };
const SHARED = { ...BOOKS, shared: true };
const KEY = 'a-long-enough-secret-for-tests';

let open = true;
let signedIn: unknown;
let runs = 0;

const door = { canActivate: () => open };
const session = {
  canActivate(context) {
    const [request, reply] = context.getArgs();
    request.user = signedIn;
    reply.header('set-cookie', `visit=${++runs}`);
    return true;
  },
};
const envelope = {
  intercept: (_, next) => next.handle().pipe(map((data) => ({ data, run: ++runs }))),
};
const HiddenReply = createParamDecorator((_, context) => context.getArgByIndex(1));

class Account {
  name = 'u1';
  @Exclude() password = 'hidden';
}

@Controller()
@NoApiKey()
@UseInterceptors(ClassSerializerInterceptor)
class Routes {
  constructor(private readonly source: DataSource) {}

  @Get('books')
  @Cached(SHARED)
  @UseGuards(door)
  books() {
    return this.source.manager.find(Book);
  }

  @Get('account')
  @Cached(SHARED)
  account() {
    return { account: new Account() };
  }

  @Get('me')
  @Cached({ ...BOOKS, per: (request) => request.user.id })
  @UseGuards(session)
  me(@Req() { user }) {
    return { who: user.id };
  }

  @Get('team')
  @Cached({ ...BOOKS, per: ({ headers }) => headers['x-team'] })
  team(@Req() { headers }) {
    return { team: headers['x-team'] };
  }

  @Get('wrapped')
  @UseInterceptors(envelope)
  @Cached(SHARED)
  wrapped() {
    return 2n ** 63n - 1n;
  }

  @Get('csv')
  @Cached(SHARED)
  @Header('content-type', 'text/csv')
  csv() {
    return 'a,b';
  }

  @Get('flaky')
  @Cached(SHARED)
  flaky() {
    if (!open) throw new NotFoundException();
    return [];
  }

  @Get('stream')
  @Cached(SHARED)
  stream() {
    return new StreamableFile(Readable.from(['a']));
  }

  @Get('cookie')
  @Cached(SHARED)
  cookie(@HiddenReply() reply) {
    reply.header('set-cookie', 'a=b');
    return {};
  }
}

@Controller()
class KeyedRoutes {
  @Get('keyed')
  @Cached(SHARED)
  keyed() {
    return {};
  }
}

describe.each(stacks)('@Cached on $name', (stack) => {
  let a: Host, b: Host;

  beforeAll(async () => {
    const env = { ...(await stack.create()), API_KEYS: `read:${KEY}` };
    [a, b] = await hostPair(env, { imports: library, controllers: [Routes, KeyedRoutes] });
  });
  beforeEach(() => {
    open = true;
    return restock(a);
  });

  it('answers from memory with an ETag, until another instance writes', async () => {
    const miss = await b.http.get('/books');
    const hit = await b.http.get('/books');
    const known = { 'if-none-match': miss.headers.etag };
    expect([miss.level, hit.level, hit.text]).toEqual(['database', 'memory', miss.text]);
    expect(hit.headers).toMatchObject({
      'cache-control': 'private, no-cache',
      'content-type': 'application/json; charset=utf-8',
      etag: miss.headers.etag,
    });
    expect(await b.http.get('/books', known)).toMatchObject({ status: 304, text: '' });
    expect(await b.http.request('HEAD', '/books')).toMatchObject({ status: 200, level: 'memory' });

    await a.source.manager.update(Book, 1, { copies: 2 });
    expect(await b.http.get('/books', known)).toMatchObject({ status: 200, body: [{ copies: 2 }] });
  });

  it('runs guards and the API key check before a hit', async () => {
    await a.http.get('/books');
    open = false;
    expect((await a.http.get('/books')).status).toBe(403);
    expect((await a.http.get('/keyed', { authorization: `Bearer ${KEY}` })).status).toBe(200);
    expect((await a.http.get('/keyed')).status).toBe(401);
  });

  it.each(['/books', '/account'])('hides excluded fields of %s at every level', async (path) => {
    const replies = [await a.http.get(path), await a.http.get(path), await b.http.get(path)];
    for (const { status, text } of replies) {
      expect([status, text]).toEqual([200, expect.not.stringContaining('hidden')]);
    }
    expect(replies[1].level).toBe('memory');
  });

  if (stack.engine !== 'sqlite') {
    it('hides them in an answer from Redis too', async () => {
      const { text } = await eventually(async () => {
        const path = `/books?${runs++}`;
        await a.http.get(path);
        const reply = await b.http.get(path);
        return reply.level === 'redis' && reply;
      });
      expect(JSON.parse(text)).toEqual([{ id: 1, copies: 1, shelf_id: 1, deleted_at: null }]);
    });
  }

  it("keeps callers apart by request.user, and never replays a guard's cookie", async () => {
    const ask = (id) => ((signedIn = { id, toJSON: () => 'user' }), a.http.get('/me'));
    const [u1, u2, again] = [await ask('u1'), await ask('u2'), await ask('u1')];
    expect([u1, u2, again].map(({ body }) => body.who)).toEqual(['u1', 'u2', 'u1']);
    expect(again).toMatchObject({ level: 'memory', headers: { 'set-cookie': [`visit=${runs}`] } });
  });

  it('shares as far as "per" says, and caches nothing where it says nothing', async () => {
    const ask = (team, cookie) => a.http.get('/team', { 'x-team': team, cookie });
    await ask('red', 'u1');
    expect(await ask('red', 'u2')).toMatchObject({ level: 'memory', body: { team: 'red' } });
    expect((await ask('blue', 'u1')).body).toEqual({ team: 'blue' });
    expect((await a.http.get('/team')).headers['cache-status']).toBe('numinfo; fwd=bypass');
  });

  it('runs other interceptors on a hit, and writes bigints exactly', async () => {
    await a.http.get('/wrapped');
    const hit = await a.http.get('/wrapped');
    expect([hit.level, hit.text]).toEqual(['memory', `{"data":9223372036854775807,"run":${runs}}`]);
    expect((await a.http.get('/wrapped?int64=string')).body.data).toBe('9223372036854775807');
  });

  it('keeps text as it is, with its type', async () => {
    await a.http.get('/csv');
    const { level, text, headers } = await a.http.get('/csv');
    expect([level, text, headers['content-type']]).toEqual(['memory', 'a,b', 'text/csv']);
  });

  it('caches no error', async () => {
    open = false;
    expect((await a.http.get('/flaky')).status).toBe(404);
    open = true;
    expect((await a.http.get('/flaky')).status).toBe(200);
  });

  it.each([
    ['/stream', { text: 'a' }],
    ['/cookie', { headers: { 'set-cookie': ['a=b'] } }],
  ])('runs the handler of %s each time, since a hit could not repeat it', async (path, answer) => {
    await a.http.get(path);
    expect(await a.http.get(path)).toMatchObject({ status: 200, ...answer });
  });
});

describe('a @Cached route that cannot work', () => {
  @Controller()
  class Unregistered {
    @Get() @Cached({ entities: [Shelf] }) route() {}
  }
  @Controller()
  class Vague {
    @Get() @Cached(BOOKS) route() {}
  }
  @Controller()
  class Posting {
    @Cached(BOOKS) @Post() route() {}
  }
  @Controller()
  class Replying {
    @Get() @Cached(BOOKS) route(@Res({ passthrough: true }) _reply) {}
  }
  @Controller()
  class Streaming {
    @Sse() @Cached(BOOKS) route() {}
  }

  it.each([
    ['Unregistered.route: Shelf is not registered', Unregistered],
    ['Vague.route: Say who may share an answer. Write { shared: true }', Vague],
    ['Posting.route: Only a GET', Posting],
    ['Replying.route: A hit skips the handler', Replying],
    ['Streaming.route: A hit skips the handler', Streaming],
  ])('stops the start with "%s"', async (message, controller) => {
    const start = host(await sqliteStack.create(), { imports: library, controllers: [controller] });
    await expect(start).rejects.toThrow(message);
  });
});
