import { channel } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { refuseUnreadable } from '../problems.js';
import { NodeExchange } from './exchange.js';
import { createHttpServer, drain } from './server.js';

const get = (path, headers = 'Host: a\r\n') => `GET ${path} HTTP/1.1\r\n${headers}\r\n`;
const post = (path, body) =>
  `POST ${path} HTTP/1.1\r\nHost: a\r\nContent-Length: ${body.length}\r\n\r\n${body}`;

let server, direct, started, held;

/** It echoes a URL and its body: after a timer under /slow, and when told to under /held. */
function echo(exchange) {
  const { url } = exchange.req;
  exchange.setHeader('X-Early', 1);
  exchange.readBody((bytes) => {
    const body = url.includes('304') ? undefined : `<é${url}${bytes}>`;
    const headers = body ? { 'content-length': String(Buffer.byteLength(body)) } : {};
    const answer = () => exchange.send({ status: body ? 200 : 304, headers, body });
    started.push(url);
    if (url.startsWith('/held')) held.push(answer);
    else if (url.startsWith('/slow')) setTimeout(answer, 2);
    else answer();
  });
}

beforeEach(async () => {
  [direct, started, held] = [[], [], []];
  const take = (exchange) => {
    if (exchange.req.url.includes('node')) return false;
    direct.push(exchange.req.url);
    echo(exchange);
    return true;
  };
  const serve = (_, response) => echo(new NodeExchange(response));
  server = createHttpServer(take, serve, serve).on('clientError', refuseUnreadable);
  await once(server.listen(0, '127.0.0.1'), 'listening');
});
afterEach(() => server.close().closeAllConnections());

async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    if (tries === 5000) throw new Error(`Never: ${condition}`);
    await sleep(1);
  }
}

/** A connection that has had its first answer, which is always Node's. */
async function open() {
  const socket = connect({
    host: '127.0.0.1',
    port: server.address().port,
    noDelay: true,
    allowHalfOpen: true,
  });
  const client = {
    socket,
    text: '',
    ended: once(socket, 'end'),
    bodies: () => client.text.match(/(?<=<é).*?(?=>)/g) ?? [],
    async ask(request) {
      client.text = '';
      socket.write(request);
      await until(() => /(>|^HTTP\/1.1 [34].*\r\n\r\n)$/s.test(client.text));
      return client.text.replace(/^Date: .*GMT/m, 'Date');
    },
  };
  socket.setEncoding('utf8').on('data', (text) => (client.text += text));
  await client.ask(get('/first'));
  client.text = '';
  return client;
}

it('writes the bytes that Node writes', async () => {
  const { ask } = await open();
  for (const request of [get('/x'), get('/x304'), post('/x', '{}'), post('/slow/x', '')]) {
    const byNode = await ask(request.replace('x', 'node'));
    expect((await ask(request.replace('x', 'ours'))).replace('ours', 'node')).toBe(byNode);
  }
  expect(direct).toHaveLength(4);
});

it('answers each request once and in order, however the bytes arrive', async () => {
  const requests = fc.record({
    path: fc.constantFrom('/now', '/slow', '/node', '/slow/node'),
    body: fc.option(fc.stringMatching(/^[a-z]{0,9}$/)),
  });
  const property = fc.asyncProperty(
    fc.array(requests, { minLength: 1, maxLength: 6 }),
    fc.array(fc.integer({ min: 1, max: 150 }), { maxLength: 6 }),
    async (asked, pieces) => {
      const { socket, bodies } = await open();
      started.length = 0;
      const urls = asked.map(({ path }, n) => `${path}/${n}`);
      let bytes = asked
        .map(({ body }, n) => (body === null ? get(urls[n]) : post(urls[n], body)))
        .join('');
      for (const length of [...pieces, Infinity]) {
        socket.write(bytes.slice(0, length));
        bytes = bytes.slice(length);
        await sleep(1);
      }
      await until(() => bodies().length === asked.length);
      expect(bodies()).toEqual(asked.map(({ body }, n) => urls[n] + (body ?? '')));
      expect(started.toSorted()).toEqual(urls.toSorted());
      socket.destroy();
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
  expect(direct.length).toBeGreaterThan(50);
});

describe('with a write under way', () => {
  let client;

  beforeEach(async () => {
    client = await open();
    client.socket.write(post('/held', '1'));
    await until(() => held.length > 0);
    expect(direct).toEqual(['/held']);
  });

  it('holds a later request back', async () => {
    client.socket.write(get('/later'));
    await sleep(30);
    expect(started).not.toContain('/later');
    held[0]();
    await until(() => client.bodies().length === 2);
    expect(client.bodies()).toEqual(['/held1', '/later']);
  });

  it.each([
    ['the client stops sending', () => client.socket.end(), /1>$/],
    ['the next bytes are no request', () => client.socket.write('?\r\n'), /1>HTTP\/1.1 400/],
    ['the server closes', () => server.close(), /Connection: close.*1>$/s],
    ['the server drains', () => void drain(server), /Connection: close.*1>$/s],
  ])('answers it before the connection ends, when %s', async (_, disturb, expected) => {
    disturb();
    await sleep(30);
    held[0]();
    await client.ended;
    expect(client.text).toMatch(expected);
  });

  it('goes on serving after the client has gone', async () => {
    client.socket.resetAndDestroy();
    await sleep(30);
    held[0]();
    expect(await (await open()).ask(get('/next'))).toContain('/next');
  });
});

it('leaves a connection its timer for idling', async () => {
  const accepted = once(server, 'connection');
  await (await open()).ask(get('/x'));
  expect([direct, (await accepted)[0].timeout]).toEqual([['/x'], 73_000]);
});

it("answers a write that outlasts a host's short timer", async () => {
  Object.assign(server, { keepAliveTimeout: 200, keepAliveTimeoutBuffer: 0 });
  const asked = (await open()).ask(post('/held', '1'));
  await sleep(400);
  held[0]();
  expect(await asked).toContain('/held1');
});

it.each([
  ['HTTP/1.0', 'GET /x HTTP/1.0\r\nHost: a\r\nConnection: keep-alive\r\n\r\n', /^HTTP\/1.1 200/],
  ['a last request', get('/x', 'Host: a\r\nConnection: close\r\n'), /Connection: close/],
  ['a missing Host', get('/x', ''), /^HTTP\/1.1 400/],
  ['Expect', get('/x', 'Host: a\r\nExpect: 100-continue\r\n'), /^HTTP\/1.1 100/],
  ['Upgrade', get('/x', 'Host: a\r\nConnection: upgrade\r\nUpgrade: h2c\r\n'), /^HTTP\/1.1 200/],
])('leaves %s to Node', async (_, request, expected) => {
  expect(await (await open()).ask(request)).toMatch(expected);
  expect(direct).toEqual([]);
});

it('leaves a client that does not read to Node, which stops reading from it', async () => {
  const { socket } = await open();
  const count = 20_000;
  socket.pause().write(get(`/${'x'.repeat(2000)}`).repeat(count));
  for (let seen = -1; seen < started.length; await sleep(200)) seen = started.length;
  expect(started.length).toBeLessThan(count);
  socket
    .on('error', () => undefined)
    .removeAllListeners('end')
    .destroy();
});

it('shows every request to whatever watches them', async () => {
  const seen = [];
  const watch = (request) => seen.push((request.request ?? request).url);
  const start = channel('http.server.request.start');
  const ways = [
    [() => server.on('request', watch), () => server.off('request', watch)],
    [() => start.subscribe(watch), () => start.unsubscribe(watch)],
    [
      () => {
        const emit = server.emit.bind(server);
        server.emit = (name, ...args) => (
          name === 'request' && watch(args[0]),
          emit(name, ...args)
        );
      },
      () => delete server.emit,
    ],
  ];
  for (const [begin, end] of ways) {
    begin();
    await (await open()).ask(get('/x'));
    end();
  }
  expect(seen).toEqual(ways.flatMap(() => ['/first', '/x']));
});
