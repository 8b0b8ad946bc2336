import { In, IsNull, LessThan, MoreThan, type EntityManager } from 'typeorm';
import type { Random } from '../../robustness/random.js';
import { BIGS, UUIDS, type Engine } from './model.js';
import { only, type Action } from './pair.js';

const CODES = ['e', 'e', 'E', 'É', 'e ', 'o', 'Ó', 'u', 'u ', '7', '07'];

/** From so few that reads and writes often meet. */
export function drawValues(random: Random) {
  const small = () => 1 + random.below(5);
  const [id, uuid] = [small(), random.pick(UUIDS)];
  return {
    id,
    other: small(),
    n: small(),
    skip: random.below(3),
    key: random.pick([id, `${id}`, `0${id}`, `${id}.0`, ` ${id}`, `+${id}`]),
    sku: random.pick(['a', 'b', 'c', 'A', 'e', 'é']),
    aisle: 1 + random.below(2),
    code: random.pick(CODES),
    team: random.pick(CODES),
    big: random.pick(BIGS),
    ref: random.pick(BIGS),
    uuid: random.pick([uuid, uuid, uuid.toUpperCase(), uuid.replaceAll('-', '')]),
  };
}

export type Values = ReturnType<typeof drawValues>;
export type Topic = Record<'reads' | 'writes', Action<Values>[]>;

const id = 'ASC';
const order = { id } as const;
const products = (m: EntityManager) => m.createQueryBuilder('Product', 'p').orderBy('p.id');

/** TypeORM rolls back for any error. */
export class Undo extends Error {}

const shopReads = (engine: Engine): Topic['reads'] => [
  (m, v) => m.findOneBy('Product', { id: v.id }),
  (m, v) => m.findOneBy('Product', { id: v.key }),
  (m, v) => m.findOneBy('Product', { sku: v.sku }),
  (m, v) => m.findOne('Product', { where: { id: v.id }, withDeleted: true }),
  (m, v) => m.findOne('Product', { where: { id: v.id }, relations: { brand: true } }),
  (m, v) =>
    m.findOne('Product', {
      where: { id: v.id },
      relations: { brand: true, reviews: true, labels: true },
      order: { reviews: order, labels: order },
    }),
  (m, v) =>
    m.find('Brand', {
      where: { id: v.id },
      relations: { products: { reviews: true } },
      order: { products: { id, reviews: order } },
    }),
  (m, v) =>
    m.find('Label', {
      where: { id: v.id },
      relations: { products: true },
      order: { products: order },
    }),
  (m, v) =>
    m.find('Review', {
      where: { product_id: v.id },
      relations: { product: true },
      relationLoadStrategy: 'query',
      order,
    }),
  (m, v) => m.findOneBy('Offer', { id: v.id }),
  async (m, v) => (await m.findOneBy('Leaflet', { id: v.id }))?.product ?? null,
  async (m, v) => {
    const found = await m.findOne('Product', { where: { id: v.id }, relations: { leaflet: true } });
    return [found?.leaflet?.pages];
  },
  (m, v) => m.find('Product', { where: { id: In([v.id, v.other]) }, order }),
  (m, v) => m.find('Product', { where: [{ id: v.id }, { price: v.n }], order }),
  (m, v) => m.find('Product', { where: { aisle: v.aisle, stock: MoreThan(v.n) }, order }),
  (m, v) => m.find('Product', { where: { band: v.skip }, order }),
  (m, v) => m.find('Product', { where: { brand: { score: MoreThan(v.skip) } }, order }),
  (m) => m.find('Product', { where: { brand_id: IsNull() }, order }),
  (m, v) => m.find('Product', { order: { price: 'DESC', id }, skip: v.skip, take: 2 }),
  (m, v) =>
    m.find('Product', {
      where: { aisle: v.aisle },
      order: { stock: 'ASC', id },
      skip: v.skip,
      take: 1,
    }),
  (m) => m.find('Product', { order: { touched: 'DESC', id }, take: 1 }),
  (m, v) =>
    m.findAndCount('Product', {
      relations: { brand: true },
      order: { brand: { score: 'DESC' }, id },
      skip: v.skip,
      take: 2,
    }),
  (m, v) => m.findAndCount('Review', { where: { product_id: v.id }, order, take: 1 }),
  (m, v) => m.countBy('Product', { price: LessThan(v.n) }),
  (m, v) => m.existsBy('Review', { product_id: v.id }),
  (m) => m.query('SELECT * FROM supply ORDER BY brand_id'),
  (m, v) => products(m).innerJoinAndSelect('p.brand', 'b', 'b.score > :skip', v).getMany(),
  (m, v) =>
    products(m)
      .leftJoinAndSelect('p.reviews', 'r', 'r.stars > :skip', v)
      .where('p.id = :id', v)
      .addOrderBy('r.id')
      .getMany(),
  (m, v) => products(m).innerJoin('p.labels', 'l').where('l.weight >= :n', v).take(2).getMany(),
  (m) => products(m).addFrom('Brand', 'b').select('p.id').where('b.score = p.price').getRawMany(),
  (m, v) => m.transaction((inner) => inner.findOneBy('Brand', { id: v.id })),
  'SELECT * FROM product WHERE id = :key',
  'SELECT * FROM review WHERE product_id = :id ORDER BY id',
  'SELECT stars FROM review WHERE product_id = :id ORDER BY stars',
  'SELECT id, price FROM $db.product WHERE aisle = :aisle ORDER BY id',
  'SELECT id FROM product WHERE aisle = 1 ORDER BY price, id LIMIT :skip, 1',
  'SELECT p.id, b.score FROM product p, brand b WHERE b.id = p.brand_id ORDER BY p.id',
  'SELECT id FROM product WHERE id IN (SELECT product_id FROM review WHERE stars > :n) ORDER BY id',
  'WITH dear AS (SELECT * FROM product WHERE price > :n) SELECT id, stock FROM dear ORDER BY id',
  'SELECT brand_id, MAX(price) AS top FROM product GROUP BY brand_id ORDER BY brand_id',
  'SELECT price FROM product UNION SELECT price FROM offer ORDER BY 1',
  'SELECT DISTINCT aisle FROM product ORDER BY aisle',
  `SELECT DISTINCT p.id, r.stars FROM product p LEFT JOIN review r ON r.product_id = p.id
    WHERE p.aisle = :aisle ORDER BY p.id, r.stars`,
  'SELECT price FROM priced WHERE id = :id',
  'SELECT p.id, s.price FROM product p, sale s WHERE s.id = p.id ORDER BY p.id',
  ...only(engine !== 'sqlite', 'SELECT price_of(:id) AS price FROM mark'),
];

/** Loads a row, and does nothing if there is none. */
const withRow =
  (entity: string, work: (m: EntityManager, row, v: Values) => unknown) =>
  async (m: EntityManager, v: Values) => {
    const row = await m.findOne(entity, { where: { id: v.id }, withDeleted: true });
    if (row) await work(m, row, v);
  };

const shopWrites = (engine: Engine): Topic['writes'] => [
  (m, v) => m.update('Product', v.id, { price: v.n }),
  (m, v) => m.update('Product', { id: v.key }, { stock: v.n }),
  (m, v) => m.update('Product', [v.id, v.other], { aisle: v.aisle }),
  (m, v) => m.update('Product', v.id, { brand_id: v.skip || null }),
  (m, v) => m.update('Product', v.id, { leaflet_id: v.skip || null }),
  (m, v) => m.update('Product', v.id, { sku: v.sku }),
  (m, v) => m.update('Product', { aisle: v.aisle }, { price: v.n }),
  (m, v) => m.update('Brand', v.id, { score: v.n }),
  (m, v) => m.update('Brand', v.id, { id: v.other }),
  (m, v) => m.update('Review', v.id, { stars: v.n }),
  (m, v) => m.update('Review', v.id, { product_id: v.other }),
  (m, v) => m.update('Label', v.id, { weight: v.n }),
  (m, v) => m.update('Leaflet', v.id, { pages: v.n }),
  (m, v) => m.increment('Product', { id: v.id }, 'stock', v.n),
  (m, v) => m.insert('Product', { price: v.n, stock: v.other, brand_id: v.aisle }),
  (m, v) => m.insert('Review', [{ product_id: v.id, stars: v.n }, { product_id: v.other }]),
  (m, v) => m.insert('Brand', { id: v.id, score: v.n }),
  (m, v) => m.upsert('Label', { id: v.id, weight: v.n }, ['id']),
  (m, v) => m.upsert('Offer', { id: v.id, sku: v.sku, price: v.n }, ['id']),
  (m, v) => m.save('Product', { id: v.id, price: v.n, labels: [{ id: v.aisle }, { id: 3 }] }),
  (m, v) => m.save('Product', { id: v.id, reviews: [{ id: v.other }, { stars: v.n }] }),
  (m, v) => m.save('Product', { sku: v.sku, price: v.n, leaflet: { pages: v.other } }),
  (m, v) => m.delete('Product', v.id),
  (m, v) => m.delete('Review', v.id),
  (m, v) => m.delete('Review', { stars: v.n }),
  (m, v) => m.delete('Brand', v.id),
  (m, v) => m.delete('Leaflet', { id: v.key }),
  (m, v) => m.softDelete('Product', v.id),
  (m, v) => m.softDelete('Brand', v.id),
  (m, v) => m.restore('Product', [v.id, v.other, v.n]),
  withRow('Brand', (m, row) => (row.deleted_at ? m.recover(row) : m.softRemove(row))),
  withRow('Label', (m, row) => m.remove(row)),
  withRow('Review', (m, row, v) => m.save(Object.assign(row, { stars: v.n }))),
  (m, v) => m.createQueryBuilder().relation('Product', 'labels').of(v.id).add(v.aisle),
  (m, v) => m.createQueryBuilder().relation('Product', 'labels').of(v.id).remove(v.aisle),
  (m, v) =>
    m
      .createQueryBuilder()
      .update('Product')
      .set({ price: v.n })
      .where('id = :id OR stock = :other', v)
      .execute(),
  (m, v) =>
    m.transaction(async (outer) => {
      await outer.update('Product', v.id, { price: v.n });
      const nested = outer.transaction(async (inner) => {
        await inner.update('Product', v.other, { stock: v.n });
        if (v.skip === 0) throw new Undo();
      });
      await nested.catch(() => undefined);
      await outer.update('Review', v.other, { stars: v.n });
      if (v.n === 1) throw new Undo();
    }),
  'UPDATE product SET price = :n, aisle = :aisle WHERE id = :key',
  'UPDATE product SET aisle = 3 - aisle WHERE id = :id',
  'UPDATE $db.product SET stock = :n WHERE id = :id',
  'UPDATE product SET price = (SELECT MAX(stars) FROM review) WHERE id = :id',
  'INSERT INTO product (id, price, stock) VALUES (:id, :n, :other)',
  'INSERT INTO review (product_id, stars) VALUES (:key, :n)',
  'INSERT INTO review (product_id, stars) SELECT id, price FROM product WHERE id = :id',
  'REPLACE INTO review (id, product_id, stars) VALUES (:id, :other, :n)',
  'INSERT INTO sale (id, price) VALUES (:id, :n)',
  'INSERT INTO memo (id, price, product) VALUES (:id, :n, :other)',
  'DELETE FROM region WHERE id = :id',
  ...only(
    engine !== 'sqlite',
    'UPDATE brand b JOIN product p ON p.brand_id = b.id SET p.price = :n WHERE b.id = :id',
    'UPDATE memo SET price = restock(:n)',
    'CALL refill()',
  ),
];

const keyReads: Topic['reads'] = [
  (m, v) => m.findOneBy('Account', { code: v.code }),
  (m, v) => m.find('Account', { where: { code: In([v.code, v.team]) }, order: { code: 'ASC' } }),
  (m, v) => m.find('Account', { where: { team: v.team }, order: { code: 'ASC' } }),
  (m, v) => m.findOneBy('Slot', { aisle: v.aisle, code: v.code }),
  (m, v) =>
    m.find('Slot', {
      where: { aisle: v.aisle },
      relations: { account: true },
      order: { code: 'ASC' },
    }),
  (m, v) => m.findOneBy('Ledger', { id: v.big }),
  (m, v) => m.find('Ledger', { where: { id: In([v.big, v.n]) }, order }),
  (m, v) => m.find('Ledger', { where: { ref: v.ref }, order }),
  (m, v) => m.findOneBy('Token', { id: v.uuid }),
  'SELECT * FROM account WHERE code = 7 ORDER BY code',
  'SELECT l.id, r.id AS other, r.amount FROM ledger l LEFT JOIN ledger r ON r.id = l.ref ORDER BY l.id',
];

const keyWrites: Topic['writes'] = [
  (m, v) => m.update('Account', { code: v.code }, { credit: v.n }),
  (m, v) => m.update('Account', { code: v.code }, { team: v.team }),
  (m, v) => m.update('Account', { code: v.code }, { code: v.team }),
  (m, v) => m.insert('Account', { code: v.code, team: v.team }),
  (m, v) => m.delete('Account', { code: v.code }),
  (m, v) => m.save('Slot', { aisle: v.aisle, code: v.code, amount: v.n }),
  (m, v) => m.update('Slot', { aisle: v.key, code: v.code }, { amount: v.other }),
  (m, v) => m.update('Slot', { aisle: v.aisle }, { amount: v.n }),
  (m, v) => m.delete('Slot', { aisle: v.aisle, code: v.code }),
  (m, v) => m.insert('Ledger', { id: v.big, ref: v.ref }),
  (m, v) => m.update('Ledger', v.big, { amount: v.n, ref: v.ref }),
  (m, v) => m.update('Ledger', { id: In([v.big, v.n]) }, { amount: v.other }),
  (m, v) => m.update('Ledger', [v.big, '1'], { amount: v.other }),
  (m, v) => m.delete('Ledger', v.big),
  (m, v) => m.insert('Token', { id: v.uuid }),
  (m, v) => m.update('Token', v.uuid, { uses: v.n }),
  (m, v) => m.delete('Token', v.uuid),
];

/** The shop has most of the actions, so it comes up most. */
export function topicsFor(engine: Engine): Topic[] {
  const shop = { reads: shopReads(engine), writes: shopWrites(engine) };
  return [shop, shop, { reads: keyReads, writes: keyWrites }];
}
