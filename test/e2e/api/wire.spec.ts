import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { eventually, metricsOf, stacks } from '../../support/index.js';
import { api, COUNTERS, create, deploy, range, rows, site } from './site.js';

const LOCK = '/v1/locks/wire';
const CLOSE = 'Connection: close\r\n';

const request = (line: string, body = '', headers = '') =>
  `${line.replace(' ', ` ${COUNTERS}`)} HTTP/1.1\r\nHost: localhost\r\n${headers}` +
  `Content-Length: ${body.length}\r\n\r\n${body}`;

const increment = (headers = '') => request('POST /key/a/increment', '', headers);

/** Sends the bytes in one piece, and gives what came back by the time the service closed. */
async function exchange(bytes: string, how: 'write' | 'end' = 'write') {
  const { hostname, port } = new URL(site.open.url);
  const socket = connect(Number(port), hostname);
  socket[how](bytes);
  const answers = await text(socket);
  const all = (pattern: RegExp) => [...answers.matchAll(pattern)].map(([, n]) => Number(n));
  return { answers, statuses: all(/HTTP\/1\.1 (\d+)/g), values: all(/"info_num":(\d+)/g) };
}

describe.each(stacks)('raw HTTP on $name', (stack) => {
  deploy(stack, 'open');

  it('applies pipelined requests in their order', async () => {
    await create('a');
    const read = request('GET /key/a');
    const set = request('PUT /key/a', '{"info_num":100}');
    const { values } = await exchange(read + read + set + increment() + read + increment(CLOSE));
    expect(values).toEqual([0, 0, 100, 101, 101, 102]);
  });

  it('refuses pipelined requests past 1,000 that wait', async () => {
    await create('a');
    const reads = range(1000).map(() => request('GET /key/a'));
    const { http } = site.open;
    const shed = async () => (await metricsOf(site.open))['numinfo_shed_total{limit="cpu"}'];
    const before = await shed();
    // The first waits for a lock, which is released once the last has been refused.
    const { token } = (await http.post(LOCK, { ttl_ms: 60_000 })).body;
    const wait = request('POST ', '{"ttl_ms":1000,"wait_ms":30000}').replace(COUNTERS, LOCK);
    const answers = exchange(wait + reads.join('') + increment(CLOSE));
    await eventually(async () => (await shed()) > before);
    await http.post(`${LOCK}/release`, { token });

    const { statuses } = await answers;
    expect(statuses).toEqual([201, ...reads.map(() => 200), 503]);
    expect(await rows()).toMatchObject([{ info_num: '0' }]);
  });

  it('answers a client that has closed its sending side, and does not keep its stream', async () => {
    await create('a');
    expect(await exchange(increment(), 'end')).toMatchObject({ statuses: [200], values: [1] });
    expect(await exchange(request('GET /watch?key=a'), 'end')).toMatchObject({ values: [1] });
  });

  it('answers a whole request before it refuses the bytes that follow', async () => {
    await create('a');
    const answer = await exchange(`${increment()}${increment()}{"by":5}`);
    expect(answer).toMatchObject({ statuses: [200, 200, 400], values: [1, 2] });
  });

  it('says how to write a URL that is not ASCII', async () => {
    const { statuses, answers } = await exchange(request('GET /sum?prefix=é', '', CLOSE));
    expect(statuses).toEqual([400]);
    expect(answers).toContain('percent-encoded');
    expect(await api.get('/sum?prefix=100%')).toMatchObject({ status: 200 });
  });

  it('takes an Idempotency-Key in UTF-8', async () => {
    await create('a');
    const key = `Idempotency-Key: ${'я'.repeat(255)}\r\n`;
    expect(await exchange(increment(key) + increment(key + CLOSE))).toMatchObject({
      values: [1, 1],
    });
  });
});
