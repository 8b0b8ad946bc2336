import { fileURLToPath } from 'node:url';
import { keyPath, stacks, startInstance, untilLeased } from '../../test/support/index.js';

const entry = fileURLToPath(new URL('../../dist/examples/products/main.js', import.meta.url));
const staff = { 'x-staff-token': 'the-staff-token' };
const teapot = { name: 'Teapot', price_cents: 1900 };

describe.each(stacks)('the products example on $name', (stack) => {
  let a, b;

  beforeAll(async () => {
    const env = { ...(await stack.create()), STAFF_TOKEN: staff['x-staff-token'] };
    const instances = await Promise.all([0, 1].map(() => startInstance(env, { entry })));
    if (env.REDIS_URL) await untilLeased(...instances);
    [a, b] = instances.map(({ http }) => http);
  });

  it('caches the list, and shows each write on another instance at once', async () => {
    const list = async () => {
      const { body } = await b.get('/products', staff);
      expect(await b.get('/products', staff)).toMatchObject({ level: 'memory', body });
      return body;
    };
    expect(await list()).toEqual([]);
    const { id } = (await a.post('/products', teapot, staff)).body;
    expect(await list()).toEqual([{ id, ...teapot }]);
    await a.put(`/products/${id}`, { ...teapot, price_cents: 1500 }, staff);
    expect(await list()).toEqual([{ id, ...teapot, price_cents: 1500 }]);
    await a.delete(`/products/${id}`, staff);
    expect(await list()).toEqual([]);
    expect((await b.get(`/products/${id}`, staff)).status).toBe(404);
  });

  it('follows a counter, whichever API changes it', async () => {
    const { id } = (await a.post('/products', teapot, staff)).body;
    const likes = async () => (await b.get(`/products/${id}`, staff)).body.likes;
    expect(await likes()).toBe(0);
    await a.post(`/products/${id}/likes`, {}, staff);
    expect(await likes()).toBe(1);
    await a.put(keyPath(`product:${id}:likes`), { info_num: 40 });
    expect(await likes()).toBe(40);
  });

  it('guards a cached answer', async () => {
    await b.get('/products', staff);
    expect((await b.get('/products')).status).toBe(401);
    expect((await b.get('/products', { 'x-staff-token': 'wrong' })).status).toBe(401);
  });

  it('names what is wrong with a product', async () => {
    const { status, body } = await a.post('/products', { ...teapot, price_cents: -1 }, staff);
    expect([status, body.detail]).toEqual([400, 'price_cents must not be less than 0']);
  });
});
