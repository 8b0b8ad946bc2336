import { api, create, MAX, MIN, other, problem, range, rows } from './site.js';

const increment = (body?: object, client = api) => client.post('/key/a/increment', body);

export function increments() {
  it('adds 1 by default, or any amount', async () => {
    const counter = await create('a', 10);
    expect(await increment()).toMatchObject({ status: 200, body: { ...counter, info_num: 11 } });
    expect((await increment({ by: -20 })).body.info_num).toBe(-9);
    expect((await increment({ by: '4' })).body.info_num).toBe(-5);
    expect((await increment({ by: 0 })).body.info_num).toBe(-5);
  });

  it('creates an absent counter only when asked, and only within bounds', async () => {
    expect(await increment()).toMatchObject(problem(404, 'not_found'));
    expect((await increment({ create: true, by: 2, max: 1 })).status).toBe(409);
    expect(await rows()).toEqual([]);
    const answer = await increment({ create: true, by: 2 });
    expect(answer).toMatchObject({ status: 200, body: { info_key: 'a', info_num: 2 } });
  });

  it.each([
    [{ by: -5, min: 0 }, 0],
    [{ by: 5, max: 10 }, 10],
    [{ by: 1, min: 100 }, 6],
    [{ by: -1, max: 0 }, 4],
  ])('lets %j take 5 to %i', async (body, info_num) => {
    await create('a', 5);
    expect(await increment(body)).toMatchObject({ status: 200, body: { info_num } });
  });

  it.each([
    { by: -6, min: 0 },
    { by: 6, max: 10 },
  ])('refuses %j at 5', async (body) => {
    await create('a', 5);
    const refusal = problem(409, 'out_of_bounds', { info_key: 'a', current: 5 });
    expect(await increment(body)).toMatchObject(refusal);
    expect(await rows()).toMatchObject([{ info_num: '5' }]);
  });

  it.each([
    [MAX, 1n],
    [MIN, -1n],
  ])('reaches %d and goes no further', async (end, step) => {
    await create('a', String(end - step));
    expect((await increment({ by: String(step) })).text).toContain(`"info_num":${end}`);
    const refusal = await increment({ by: String(step) });
    expect(refusal).toMatchObject(problem(409, 'overflow', { info_key: 'a' }));
    expect(refusal.text).toContain(`"current":${end}`);
    expect(await rows()).toMatchObject([{ info_num: String(end) }]);
  });

  it('sells exactly the stock, showing each buyer a different remainder', async () => {
    await create('a', 50);
    const answers = await Promise.all(
      range(80).map((n) => increment({ by: -1, min: 0 }, n % 2 ? api : other)),
    );
    const left = answers.filter(({ status }) => status === 200).map(({ body }) => body.info_num);
    expect(left.sort((a, b) => a - b)).toEqual(range(50));
    expect(answers.filter(({ status }) => status === 409)).toHaveLength(30);
  });

  it('counts every racing increment of a counter that does not exist yet', async () => {
    await Promise.all(range(40).map((n) => increment({ create: true }, n % 2 ? api : other)));
    expect(await rows()).toMatchObject([{ info_num: '40' }]);
  });
}
