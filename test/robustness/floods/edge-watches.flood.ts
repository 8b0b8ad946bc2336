import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { headOf, sendRaw, startSmallEdge } from '../../support/edge.js';
import {
  eventually,
  increment,
  keyPath,
  mariadbStack,
  readCounter,
  setCounter,
  startInstance,
  warmEdge,
} from '../../support/index.js';
import { bystanders, noneFailed, residentMb, SMALL_HEAP, type Flood } from './flood.js';

/** Too few for two connections for each of these watches. */
const [FILES, WATCHES] = [8192, 6000];
const BODIES = 500;

const childOf = (pid: unknown) =>
  parseInt(readFileSync(`/proc/${String(pid)}/task/${String(pid)}/children`, 'utf8'));

export const flood: Flood = async () => {
  const service = await startInstance({ ...(await mariadbStack.create()), ...SMALL_HEAP });
  const edge = await startSmallEdge(service, FILES);
  await setCounter(service, 'watched', 0);
  await warmEdge(edge, keyPath('watched'));
  const worker = { pid: childOf(childOf(edge.pid)) };
  console.log('quiet', await bystanders(edge.url, 2), residentMb(worker), 'MB');

  /** In steps, so that this process stays free to time the bystanders. */
  async function send(count: number, bytes: string, pauseMs = 20) {
    const exchanges: ReturnType<typeof sendRaw>[] = [];
    for (; exchanges.length < count; await sleep(pauseMs)) {
      for (let n = 0; n < 50; n++) exchanges.push(sendRaw(edge, bytes));
    }
    await sleep(1000);
    const having = (part: string) => exchanges.filter(({ text }) => text.includes(part)).length;
    return { having, close: () => exchanges.forEach(({ socket }) => socket.destroy()) };
  }

  const watch = headOf('GET /v1/num-infos/watch?key=watched', 'accept: text/event-stream');
  const [first, during] = await Promise.all([send(WATCHES, watch), bystanders(edge.url, 6)]);
  const [served, refused] = [first.having('data:'), first.having(': unavailable')];
  const fullMb = residentMb(worker);
  console.log(`${served} watches served, ${refused} told to retry`, during, fullMb, 'MB');

  const post = headOf(`POST ${keyPath('watched')}/increment`, 'content-length: 1000000');
  const [bodies, beside] = await Promise.all([
    send(BODIES, post + ' '.repeat(200_000)),
    bystanders(edge.url, 3),
  ]);
  const bodiesMb = residentMb(worker);
  console.log(`${bodies.having('not_applied')} unfinished bodies refused`, beside, bodiesMb, 'MB');
  const isHit = (await readCounter(edge, 'watched')).level === 'dict';

  await increment(edge, 'watched');
  const isLive = await eventually(() => first.having('"info_num":1}') === served);
  first.close();
  bodies.close();
  await sleep(1000);
  // Slowly enough that the service accepts each connection in time.
  const second = await send(served, watch, 200);
  const lastMb = residentMb(worker);
  console.log(`${second.having('data:')} watches served again`, lastMb, 'MB');

  return {
    'each watch is served, or told to retry at once': refused > 0 && served + refused === WATCHES,
    'the excess of unfinished bodies is refused': bodies.having('not_applied') > BODIES / 2,
    'no bystander fails': noneFailed(during) && noneFailed(beside),
    'the edge keeps its lease': isHit && !edge.output.includes('no lease'),
    'open watches stay live': isLive,
    'memory is flat': Math.max(bodiesMb, lastMb) < fullMb + 30,
    'it takes as many watches again': second.having('data:') >= served,
  };
};
