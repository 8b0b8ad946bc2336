import { once } from 'node:events';
import { createServer } from 'node:http';
import {
  Daemon,
  defer,
  eventually,
  freePort,
  HttpClient,
  isListening,
  LOOPBACK,
  startProxy,
} from './index.js';

describe('the proxy', () => {
  let seen, proxy, http;

  beforeEach(async () => {
    seen = [];
    const port = await freePort();
    const server = createServer((request, response) => {
      seen.push(request.url);
      response.end(request.url);
    });
    await once(server.listen(port, LOOPBACK), 'listening');
    defer(() => server.close());
    proxy = await startProxy(`http://${LOOPBACK}:${port}`);
    http = new HttpClient(proxy.url);
  });

  it.each([
    ['holdRequest', ['/other']],
    ['holdReply', ['/held', '/other']],
  ])('%s delays one exchange and no other', async (hold, seenMeanwhile) => {
    const gate = proxy[hold](/held/);
    const held = http.get('/held');
    await gate.reached;
    expect((await Promise.race([held, http.get('/other')])).text).toBe('/other');
    expect(seen).toEqual(seenMeanwhile);
    gate.release();
    expect((await held).text).toBe('/held');
  });

  it('drops a reply after the server has acted', async () => {
    proxy.dropReply(/lost/);
    await expect(http.get('/lost')).rejects.toThrow('socket hang up');
    expect(seen).toEqual(['/lost']);
  });

  it.each(['cut', 'blackHole'])('lets nothing through from %s until restore', async (fault) => {
    proxy[fault]();
    await expect(new HttpClient(proxy.url, { timeoutMs: 200 }).get('/lost')).rejects.toThrow();
    proxy.restore();
    await http.get('/later');
    expect(seen).toEqual(['/later']);
  });
});

describe('a daemon', () => {
  it('reports the output of a process that ends before it is ready', async () => {
    const daemon = new Daemon({
      file: 'sh',
      args: ['-c', 'echo no such setting'],
      isReady: async () => false,
    });
    await expect(daemon.start()).rejects.toThrow('no such setting');
  });

  it('ends when the process that started it is killed', async () => {
    const port = await freePort();
    const listen = `require('net').createServer().listen(${port}, '${LOOPBACK}')`;
    const script = `import { Daemon } from './test/support/daemon.ts';
      await new Daemon({ file: process.execPath, args: ['-e', ${JSON.stringify(listen)}] }).start();`;
    const parent = await new Daemon({
      file: process.execPath,
      args: ['--import=tsx', '--input-type=module', '-e', script],
      isReady: () => isListening(port),
    }).start();
    await parent.kill();
    await eventually(async () => expect(await isListening(port)).toBe(false));
  });
});
