// For a long run: DIFFERENTIAL_SEED=7 DIFFERENTIAL_STEPS=5000 npm run jest -- differential
import { Lease, MemberTable } from '#cache';
import { EntityCache, FreshCacheModule } from '../../../libs/cache/src/public.js';
import { stacks } from '../../support/index.js';
import { cornersFor, tryCorner } from './corners.js';
import { Pair, type Action } from './pair.js';
import { SEED, STEPS, walk } from './walk.js';

const set = (entity, id, values) => (m) => m.update(entity, id, values);
const reprice = (id) => set('Product', id, { price: 9 });
const insertProduct = (m) => m.insert('Product', { id: 9, aisle: 2, price: 0 });

/** A read, the writes that leave it cached, and those that do not. */
const PRECISION: Record<string, [Action, Action[], Action[]]> = {
  'a row by its key': [
    (m) => m.findOneBy('Product', { id: 1 }),
    [
      reprice(2),
      insertProduct,
      (m) => m.delete('Product', 4),
      (m) => m.save('Product', { id: 2, price: 7 }),
      'UPDATE product SET price = 8 WHERE id IN (2, 3)',
      'UPDATE product SET price = 8 WHERE stock = 99',
      'INSERT INTO memo (id, price, product) VALUES (1, 1, 1)',
      'INSERT INTO offer (id, price) VALUES (9, 1)',
    ],
    [reprice(1), 'UPDATE product SET price = 5 WHERE stock = 2'],
  ],
  'a row by a unique key': [
    (m) => m.findOneBy('Product', { sku: 'a' }),
    [reprice(2), insertProduct],
    [reprice(1)],
  ],
  'a row by a composite key': [
    (m) => m.findOneBy('Slot', { aisle: 1, code: 'e' }),
    [set('Slot', { aisle: 2, code: 'e' }, { amount: 9 })],
    [set('Slot', { aisle: 1, code: 'e' }, { amount: 9 })],
  ],
  'a row with its to-one relations': [
    (m) => m.findOne('Product', { where: { id: 1 }, relations: { brand: true } }),
    [reprice(2), insertProduct, set('Brand', 2, { score: 9 }), (m) => m.insert('Brand', { id: 9 })],
    [reprice(1), set('Brand', 1, { score: 9 })],
  ],
  'a row with its to-many relations': [
    (m) =>
      m.findOne('Product', {
        where: { id: 1 },
        relations: { reviews: true, labels: true },
        order: { reviews: { id: 'ASC' }, labels: { id: 'ASC' } },
      }),
    [reprice(2), set('Review', 3, { stars: 9 }), set('Label', 3, { weight: 9 })],
    [set('Review', 3, { product_id: 1 }), set('Label', 1, { weight: 9 })],
  ],
  "a row's children": [
    (m) => m.find('Review', { where: { product_id: 1 }, order: { id: 'ASC' } }),
    [
      set('Review', 3, { stars: 9 }),
      (m) => m.insert('Review', { product_id: 2 }),
      (m) => m.delete('Review', 4),
    ],
    [set('Review', 1, { stars: 9 }), (m) => m.insert('Review', { product_id: 1 })],
  ],
  "a row's links": [
    'SELECT * FROM product_label WHERE product_id = 1 ORDER BY label_id',
    ['INSERT INTO product_label (product_id, label_id) VALUES (2, 3)'],
    ['INSERT INTO product_label (product_id, label_id) VALUES (1, 3)'],
  ],
  'a page': [
    (m) =>
      m.find('Product', { relations: { brand: true }, order: { stock: 'ASC' }, skip: 1, take: 2 }),
    [reprice(1), reprice(4), set('Brand', 3, { score: 9 })],
    [reprice(2), set('Product', 4, { stock: 0 }), insertProduct],
  ],
  'an aggregate': [
    (m) => m.sum('Product', 'stock' as never),
    [reprice(1)],
    [set('Product', 4, { stock: 0 }), insertProduct],
  ],
  'a view': [
    'SELECT * FROM supply ORDER BY brand_id',
    [set('Brand', 1, { score: 9 })],
    [reprice(1)],
  ],
};

describe.each(stacks)('cached and uncached reads on $name', (stack) => {
  let pair: Pair;

  beforeAll(async () => {
    pair = await Pair.start({ FreshCacheModule, EntityCache, Lease, MemberTable }, stack);
  });

  it(
    `agree after each of ${STEPS} random writes of seed ${SEED}, mostly by hits`,
    async () => {
      const { writes, refused, rereads, hits } = await walk(pair);
      expect(refused / writes).toBeLessThan(0.3);
      expect(hits / rereads).toBeGreaterThan(0.6);
    },
    120_000 + STEPS * 500,
  );

  it('agree in the corners', async () => {
    const faults = [];
    for (const corner of cornersFor(stack.engine)) {
      await tryCorner(pair, corner).catch((error) => faults.push(error.message));
    }
    expect(faults).toEqual([]);
  });

  it.each(Object.entries(PRECISION))(
    'keep %s until a write may change it',
    async (_, [read, harmless, harmful]) => {
      await pair.reset();
      await pair.read(1, read);
      const hits = [];
      for (const write of [...harmless, ...harmful]) {
        await pair.write(0, write);
        hits.push((await pair.read(1, read)).isHit);
      }
      expect(hits).toEqual([...harmless.map(() => true), ...harmful.map(() => false)]);
    },
  );
});
