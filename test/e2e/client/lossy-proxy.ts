import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { defer, freePort, LOOPBACK } from '../../support/index.js';

export type Fate = 'pass' | 'reset' | 'silence' | 'half' | 'gateway';

/** Serves the target under `/counters`. Every request gets through, and `fate` decides its answer. */
export async function startLossyProxy(target: string, page = '') {
  const port = await freePort();
  const proxy = {
    origin: `http://${LOOPBACK}:${port}`,
    url: `http://${LOOPBACK}:${port}/counters`,
    fate: (): Fate => 'pass',
    answers: 0,
    lost: 0,
  };
  const server = createServer((request, response) => {
    const { method, headers, url = '' } = request;
    if (!url.startsWith('/counters/')) {
      return void response.setHeader('content-type', 'text/html').end(page);
    }
    const upstream = forward(target + url.slice('/counters'.length), { method, headers });
    upstream.on('error', () => response.destroy());
    response.on('close', () => upstream.destroy());
    upstream.on('response', (answer) => {
      const fate = proxy.fate();
      proxy.answers++;
      proxy.lost += Number(fate !== 'pass');
      answer.on('error', () => response.destroy());
      if (fate === 'pass' || fate === 'half') response.writeHead(answer.statusCode, answer.headers);
      if (fate === 'pass') return void answer.pipe(response);
      if (fate === 'half') {
        answer.once('data', (data) =>
          response.write(data.subarray(0, -2), () => response.destroy()),
        );
      }
      if (fate === 'reset') response.destroy();
      if (fate === 'gateway') response.writeHead(502).end('Bad Gateway');
      answer.resume();
    });
    request.pipe(upstream);
  });
  await once(server.listen(port, LOOPBACK), 'listening');
  defer(() => void server.close().closeAllConnections());
  return proxy;
}

/** Three answers in every ten are lost, in each of these ways in turn. */
export function losing30Percent(ways: Fate[] = ['reset', 'half', 'gateway', 'silence']) {
  let [answers, lost] = [0, 0];
  return (): Fate => ([1, 4, 5].includes(answers++ % 10) ? ways[lost++ % ways.length] : 'pass');
}
