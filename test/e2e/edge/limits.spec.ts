import { headOf, sendRaw, startSmallEdge } from '../../support/edge.js';
import {
  describeWith,
  eventually,
  increment,
  keyPath,
  setCounter,
  startInstance,
  warmEdge,
  type Edge,
  type Instance,
} from '../../support/index.js';

const FILES = 289;
/** Of the 256 connections that those files allow. */
const [STREAMS, READS, SLOW_BODIES, LARGE_BODIES] = [51, 8, 8, 4];
const WATCH = '/v1/num-infos/watch?key=a';
const RETRY = /^retry: \d+\n: unavailable\n\n$/;

describeWith('nginx')('an edge at its limits', () => {
  let service: Instance, edge: Edge;
  let open: ReturnType<typeof sendRaw>[] = [];

  const send = (count: number, bytes: string) =>
    (open = Array.from({ length: count }, () => sendRaw(edge, bytes)));
  const having = (part: string) => open.filter(({ text }) => text.includes(part));
  const closeAll = () => open.forEach(({ socket }) => socket.destroy());

  async function expectOthersServed() {
    const { status, body } = await increment(edge, 'other');
    expect(status).toBe(200);
    expect((await warmEdge(edge, keyPath('other'))).body).toEqual(body);
  }

  beforeAll(async () => {
    service = await startInstance();
    await Promise.all([setCounter(service, 'a', 1), setCounter(service, 'other', 0)]);
    edge = await startSmallEdge(service, FILES);
  });
  afterEach(closeAll);

  it('tells the watches past its bound to retry, and takes as many again later', async () => {
    for (let round = 0; round < 2; round++) {
      send(150, headOf(`GET ${WATCH}`));
      await eventually(() => having('data:').length + having(': unavailable').length === 150);
      expect(having('data:')).toHaveLength(STREAMS);
      const { status, text, headers } = await edge.http.get(WATCH);
      expect([status, text]).toEqual([200, expect.stringMatching(RETRY)]);
      expect(headers['content-type']).toBe('text/event-stream; charset=utf-8');
      await expectOthersServed();
      closeAll();
      await expectOthersServed();
    }
    await eventually(() => edge.output.includes(`streams: a worker takes ${STREAMS} at once`));
  });

  it.each([
    ['small', 100, SLOW_BODIES],
    ['large', 100_000, LARGE_BODIES],
  ])('waits for only so many unfinished %s bodies', async (_, length, bound) => {
    send(40, `${headOf(`POST ${keyPath('a')}/increment`, `content-length: ${length}`)}{`);
    await eventually(() => having('not_applied').length === 40 - bound);
    await expectOthersServed();
    for (const { socket, text } of open) if (!text) socket.write('}'.padStart(length - 1));
    await eventually(() => having('"info_num"').length === bound);
  });

  it('takes a body in chunks, or after 100 Continue, and refuses chunks over 1 MB', async () => {
    const put = (header: string) => headOf(`PUT ${keyPath('a')}`, header);
    const chunked = put('transfer-encoding: chunked');
    for (let sent = 0; sent <= LARGE_BODIES; sent++) {
      const huge = sendRaw(edge, `${chunked}200000\r\n${' '.repeat(1000)}`);
      await eventually(() => huge.text.includes('body_too_large'));
    }
    const small = sendRaw(edge, `${chunked}e\r\n{"info_num":7}\r\n0\r\n\r\n`);
    await eventually(() => small.text.includes('"info_num":7'));

    const polite = sendRaw(edge, put('content-length: 14\r\nexpect: 100-continue'));
    await eventually(() => polite.text.includes('100 Continue'));
    polite.socket.write(`{"info_num":8}${put('content-length: 14')}{"info_num":9}`);
    await eventually(() => /"info_num":8.*"info_num":9/s.test(polite.text));
  });

  it('refuses the reads past its bound while the service is stuck', async () => {
    service.freeze();
    open = Array.from({ length: 30 }, (_, n) => sendRaw(edge, headOf(`GET ${keyPath(`k${n}`)}`)));
    await eventually(() => having('unavailable').length >= 30 - READS);
    service.thaw();
    await eventually(() => having('not_found').length === READS);
  });

  it('caches again after it has run out of connections', async () => {
    open = [];
    await eventually(
      () => {
        if (open.length < 2000) for (let n = 0; n < 20; n++) open.push(sendRaw(edge, 'GET / HT'));
        expect(edge.output).toMatch(/failed to run timer[^]*failed to run timer/);
      },
      { timeoutMs: 5000 },
    );
    closeAll();
    await eventually(expectOthersServed);
  });

  it('lets any page read its own errors, and allows no more than that', async () => {
    await service.kill();
    const page = { origin: 'https://blog.example' };
    const watch = await edge.http.get(WATCH, page);
    expect([watch.status, watch.text]).toEqual([200, expect.stringMatching(RETRY)]);
    const errors = [
      await edge.http.get(keyPath('unread'), page),
      await edge.http.post(`${keyPath('a')}/increment`, undefined, page),
      await edge.http.request('OPTIONS', keyPath('a'), undefined, page),
      await edge.http.get('/../x', page),
    ];
    expect(errors.map(({ status }) => status)).toEqual([503, 503, 503, 400]);
    for (const { headers } of [watch, ...errors]) {
      expect(Object.entries(headers).filter(([name]) => name.startsWith('access-'))).toEqual([
        ['access-control-allow-origin', '*'],
        ['access-control-expose-headers', 'Retry-After'],
      ]);
    }
  });
});
