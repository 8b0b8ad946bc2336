import { setImmediate as endOfTurn } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { AdmissionQueue, AdmissionQueues } from './admission.js';

let clock, served, refused, admission, enter;

function spend(ms) {
  clock.wallMs += ms;
  clock.cpuMs += ms;
}

/** Each request costs `costMs`, in a promise, as it does in Nest. */
function arrive(count, { costMs = 5, url = '/v1/num-infos', destroyed = false } = {}) {
  return Array.from({ length: count }, () => {
    const req = { url, headers: {}, costMs, socket: { destroyed } };
    enter(req, { req });
    return req;
  });
}

async function until(condition) {
  for (let turns = 0; !condition(); turns++) {
    if (turns === 10_000) throw new Error(`Never: ${condition}`);
    await endOfTurn();
  }
}

/** Uses up the present slice, so that what arrives next has to wait. */
function beBusy() {
  arrive(1, { costMs: 0 });
  served.length = 0;
  spend(10);
}

beforeEach(() => {
  [clock, served, refused] = [{ wallMs: 1, cpuMs: 0 }, [], []];
  jest.spyOn(performance, 'now').mockImplementation(() => clock.wallMs);
  jest
    .spyOn(process, 'cpuUsage')
    .mockImplementation(() => ({ user: clock.cpuMs * 1000, system: 0 }));
  const serve = (request) => {
    served.push(request);
    void Promise.resolve().then(() => spend(request.costMs));
  };
  admission = new AdmissionQueues();
  enter = admission.admitting(serve, (request) => refused.push(request));
});
afterEach(() => jest.restoreAllMocks());

it('serves at once while there is time', () => {
  const requests = arrive(3);
  expect(served).toEqual(requests);
});

it('serves in order, a slice at a time', async () => {
  beBusy();
  const requests = arrive(6);
  await endOfTurn();
  expect(served).toHaveLength(2);
  await until(() => served.length === 6);
  expect(served.map((request) => requests.indexOf(request))).toEqual([0, 1, 2, 3, 4, 5]);
});

it('never refuses 256 clients, however dear their requests', async () => {
  beBusy();
  arrive(256, { costMs: 100 });
  for (let sent = 0; sent < 1000; sent++) {
    await until(() => served.length > sent);
    arrive(1, { costMs: 100 });
  }
  await until(() => served.length === 1256);
  expect(refused).toEqual([]);
});

it('serves a burst, even across a freeze', async () => {
  beBusy();
  arrive(1000, { costMs: 1 });
  await endOfTurn();
  clock.wallMs += 60_000;
  await until(() => served.length + refused.length === 1000);
  expect(refused).toEqual([]);
});

it('refuses the excess of a lasting overload at once, lets probes by, and recovers', async () => {
  beBusy();
  let sent = 0;
  while (refused.length === 0) {
    sent += arrive(4).length;
    await endOfTurn();
  }
  const last = arrive(10).at(-1);
  expect(refused.at(-1)).toBe(last);
  expect(sent + 10 - served.length - refused.length).toBe(256);
  const [probe] = arrive(1, { url: '/health/ready' });
  expect(served.at(-1)).toBe(probe);

  await until(() => served.length + refused.length === sent + 11);
  await endOfTurn();
  refused.length = 0;
  beBusy();
  arrive(1000, { costMs: 1 });
  await until(() => served.length + refused.length === 1000);
  expect(refused).toEqual([]);
});

it('does no work for a client that left while it waited', async () => {
  beBusy();
  arrive(5, { destroyed: true });
  const stayed = arrive(1);
  await until(() => served.length > 0);
  expect(served).toEqual(stayed);
});

it('takes in waiting connections before it serves', async () => {
  beBusy();
  arrive(1);
  admission.noteConnection();
  await endOfTurn();
  expect(served).toEqual([]);
  await until(() => served.length === 1);
});

it('sheds each queue by itself, and gives the queues slices in turn', async () => {
  const [flood, calls] = [new AdmissionQueue(), { started: 0, refused: 0 }];
  const start = () => (calls.started++, spend(5));
  for (let sent = 0; sent < 20_000; sent++) {
    admission.enqueue(flood, { start, refuse: () => calls.refused++ });
  }
  await endOfTurn();
  expect(calls).toEqual({ started: 2, refused: 20_000 - 256 });

  const requests = arrive(300, { costMs: 0 });
  await endOfTurn();
  expect(served).toEqual(requests);
  expect(calls.started).toBe(4);
  await until(() => calls.started === 256);
});

it('serves a small request ahead of large ones that wait', async () => {
  arrive(50, { url: `/v1/num-infos/lookup?${'key=a&'.repeat(900)}` });
  const [small] = arrive(1);
  await until(() => served.length === 51);
  expect(served.indexOf(small)).toBeLessThan(5);
});
