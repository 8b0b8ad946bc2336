import { AsyncLocalStorage } from 'node:async_hooks';
import { BIGS, Supply, UUIDS, type Engine } from './model.js';
import { nameOf, only, type Action, type Pair } from './pair.js';

/** A read, a write that changes its answer, and any writes that come before both. */
export type Corner = [read: Action, write: Action, ...before: Action[]];

const ONE = 'SELECT * FROM product WHERE id = 1';
const AISLE = 'SELECT * FROM product WHERE aisle = 1';
const OFFER = 'SELECT * FROM offer WHERE id = 1';
const COUNT = 'SELECT COUNT(*) AS n FROM product';
const REPRICE = 'UPDATE product SET price = 9 WHERE id = 1';
const BRANDED = 'SELECT p.id, p.brand_id, b.id AS b FROM product p';
const REVIEWED = 'SELECT p.id, r.id AS r FROM product p LEFT JOIN review r ON r.product_id = p.id';
const paged = (joined: string, outer = 'DISTINCT') =>
  `SELECT ${outer} d.id FROM (${joined}) d ORDER BY d.id LIMIT 3`;

/** What a random walk seldom meets. Most are here since one rule alone keeps them fresh. */
export const cornersFor = (engine: Engine): Corner[] => [
  // Rows, members, columns and values.
  [ONE, REPRICE],
  [ONE, 'DELETE FROM product WHERE id = 1'],
  [COUNT, 'INSERT INTO product (id) VALUES (9)'],
  [COUNT, 'DELETE FROM product WHERE id = 4'],
  ['SELECT MAX(price) AS top FROM product', REPRICE],
  ['SELECT id FROM product ORDER BY id', 'INSERT INTO product (id) VALUES (9)'],
  ['SELECT * FROM product WHERE price > 3 AND id < 3', REPRICE],
  [
    'SELECT * FROM product WHERE price > 3 ORDER BY id',
    'UPDATE product SET stock = 9 WHERE id = 4',
  ],
  ['SELECT id FROM product ORDER BY price DESC LIMIT 1', REPRICE],
  ['SELECT price FROM product WHERE id = 1', REPRICE],
  ['SELECT price FROM product WHERE id = 9', 'INSERT INTO product (id) VALUES (9)'],
  ['SELECT * FROM visit', 'INSERT INTO visit (id) VALUES (2)'],
  [AISLE, REPRICE],
  [AISLE, 'INSERT INTO product (id, aisle) VALUES (9, 1)'],
  [AISLE, 'UPDATE product SET aisle = 1 WHERE id = 4'],
  [AISLE, 'UPDATE product SET aisle = aisle - 1 WHERE id = 4'],
  [`${AISLE} AND price > 5`, REPRICE],
  [`${AISLE} ORDER BY price DESC LIMIT 1`, REPRICE],
  [`${AISLE} ORDER BY id LIMIT 1 OFFSET 1`, 'DELETE FROM product WHERE id = 1'],
  [`${AISLE} ORDER BY id LIMIT 1, 1`, 'DELETE FROM product WHERE id = 1'],
  ['SELECT * FROM product WHERE aisle = 2', 'UPDATE product SET aisle = 2 WHERE id = 1'],
  ['SELECT * FROM product WHERE price = 9', REPRICE],
  ["SELECT * FROM product WHERE aisle = '03'", 'UPDATE product SET aisle = 3 WHERE id = 1'],
  ['SELECT * FROM product WHERE id IN (1, 9)', 'INSERT INTO product (id) VALUES (9)'],
  ['SELECT * FROM product WHERE id = 2 AND stock = 2 OR price = 9', REPRICE],
  [ONE, 'UPDATE product SET price = 9 WHERE id = 2 AND stock = 2 OR stock = 1'],
  [
    'SELECT DISTINCT aisle FROM product LIMIT 1 OFFSET 2',
    'UPDATE product SET aisle = 3 WHERE id = 1',
  ],

  // Joins.
  [`${REVIEWED} WHERE p.id = 1`, 'INSERT INTO review (id, product_id) VALUES (9, 1)'],
  [`${REVIEWED} AND r.stars > 5 WHERE p.id = 1`, 'UPDATE review SET stars = 9 WHERE id = 1'],
  [`${REVIEWED} WHERE p.aisle = 1 AND r.stars > 5`, 'UPDATE review SET stars = 9 WHERE id = 1'],
  [
    `${REVIEWED} WHERE p.id = 1 ORDER BY r.stars LIMIT 1`,
    'UPDATE review SET stars = 0 WHERE id = 2',
  ],
  [`${REVIEWED} WHERE p.id = 1 LIMIT 1 OFFSET 1`, 'DELETE FROM review WHERE id = 1'],
  [
    `${BRANDED} JOIN brand b ON b.id = p.brand_id AND b.score > 5 WHERE p.id = 1`,
    'UPDATE brand SET score = 9 WHERE id = 1',
  ],
  [
    `${BRANDED} LEFT JOIN brand b ON b.id = p.brand_id AND b.score > 5 WHERE p.id = 1`,
    'UPDATE brand SET score = 9 WHERE id = 1',
  ],
  [
    `${BRANDED} LEFT JOIN brand b ON b.id = p.brand_id WHERE p.aisle = 1 ORDER BY b.score, p.id LIMIT 1`,
    'UPDATE brand SET score = 0 WHERE id = 2',
  ],
  [
    'SELECT p.id, b.id AS b FROM product p LEFT JOIN brand b ON b.id = p.price WHERE p.id = 4',
    'INSERT INTO brand (id) VALUES (4)',
  ],
  [
    `SELECT DISTINCT b.id FROM product p LEFT JOIN brand b ON b.id = p.brand_id AND b.score > 0
    LIMIT 1 OFFSET 2`,
    'UPDATE brand SET score = 0 WHERE id IN (1, 2)',
    'UPDATE product SET brand_id = 3 WHERE id = 4',
  ],
  [paged(REVIEWED, ''), 'DELETE FROM review WHERE id = 1'],
  [paged(`${REVIEWED} ORDER BY p.id LIMIT 2`), 'DELETE FROM review WHERE id = 1'],
  [paged(`${REVIEWED} WHERE r.stars > 5`), 'UPDATE review SET stars = 9 WHERE id = 1'],
  [paged(REVIEWED.replace('LEFT', 'INNER')), 'DELETE FROM review WHERE id = 3'],

  // Statements that only look plain.
  ['SELECT * FROM product WHERE id = 1 UNION SELECT * FROM product WHERE id = 9', REPRICE],
  [
    'SELECT id FROM product WHERE id = 1 AND id IN (SELECT id FROM mark)',
    'DELETE FROM mark WHERE id = 1',
  ],
  ['SELECT b.id FROM brand b NATURAL JOIN mark', 'DELETE FROM mark WHERE id = 1'],
  ['SELECT COUNT(*) AS n FROM offer NATURAL JOIN product', REPRICE],
  ['SELECT 1 AS count, p.* FROM product p WHERE id = 1', REPRICE],
  ['SELECT price, id FROM product ORDER BY 1 DESC LIMIT 1', REPRICE],
  ['SELECT id, price AS cost FROM product ORDER BY cost DESC LIMIT 1', REPRICE],
  ['SELECT id, price AS cost FROM product ORDER BY -cost LIMIT 1', REPRICE],
  ['SELECT id, stock AS price FROM product ORDER BY -(price + id) LIMIT 1', REPRICE],

  // What the database does by itself.
  [AISLE, 'INSERT INTO product (id) VALUES (9)'],
  ['SELECT * FROM product WHERE band = 0 ORDER BY id', REPRICE],
  [
    'SELECT * FROM product WHERE band = 0 ORDER BY id',
    'INSERT INTO product (id, price) VALUES (9, 9)',
  ],
  ['SELECT SUM(band) AS n FROM product', REPRICE],
  [
    "SELECT * FROM account WHERE team = 'null' OR team = 'NULL'",
    "INSERT INTO account (code) VALUES ('x')",
  ],
  [OFFER, 'DELETE FROM product WHERE id = 1'],
  [OFFER, "UPDATE product SET sku = 'x' WHERE id = 1"],
  ['SELECT * FROM review WHERE id = 1', 'UPDATE product SET id = 9 WHERE id = 1'],
  ['SELECT MAX(id) AS top FROM label', 'UPDATE label SET id = 9 WHERE id = 3'],
  [ONE, 'UPDATE brand SET id = 9 WHERE id = 1'],
  [ONE, 'DELETE FROM region WHERE id = 1'],
  [ONE, 'INSERT INTO sale (id) VALUES (1)'],
  [ONE, 'INSERT INTO bid (id) VALUES (1)'],

  // Views, and tables that are not tracked.
  ['SELECT price FROM priced WHERE id = 1', REPRICE],
  ['SELECT price FROM priced WHERE id = 1', 'UPDATE product SET price = 9'],
  [unseenSupply, 'UPDATE product SET stock = 9 WHERE id = 1'],
  ['SELECT m.id FROM mark, memo m', 'INSERT INTO memo (id) VALUES (1)'],
  ['SELECT n.id FROM mark, noted n', 'INSERT INTO memo (id) VALUES (1)'],

  // Writes whose rows are not known.
  [ONE, 'UPDATE product SET price = 9 WHERE stock = 1'],
  [ONE, 'UPDATE product SET price = 9 WHERE id = 2 OR stock = 1'],
  [ONE, 'UPDATE $db.product SET price = 9 WHERE id = 1'],
  [ONE, 'UPDATE product SET price = 9 WHERE id = 1 --\n'],
  [OFFER, 'REPLACE INTO offer (id) VALUES (1)'],
  [OFFER, (m) => m.upsert('Offer', { id: 1, price: 9 }, ['id'])],
  [
    ONE,
    (m) => m.query(`UPDATE product SET price = 9 WHERE id IN (${[...Array(600).keys()].join()})`),
  ],
  [
    ONE,
    (m) =>
      m.transaction(async (inner) => {
        await inner.query(REPRICE);
        await inner.transaction(() => Promise.reject(new Error('undone'))).catch(() => undefined);
      }),
  ],

  // Spellings.
  [ONE, "UPDATE product SET price = 9 WHERE id = '01'"],
  [
    "SELECT * FROM slot WHERE aisle = 1 AND code = 'e'",
    'UPDATE slot SET amount = 9 WHERE aisle = 1',
  ],
  [
    `SELECT * FROM ledger WHERE id = ${BIGS[1]}`,
    `UPDATE ledger SET amount = 9 WHERE id = ${BIGS[1]}`,
  ],
  ['SELECT * FROM town WHERE size = 1', 'INSERT INTO town (id, size) VALUES (2, 1)'],
  ["SELECT * FROM town WHERE name = 'julia'", "INSERT INTO town (id, name) VALUES (2, 'JULIA')"],

  ...only<Corner>(
    engine === 'sqlite',
    [ONE, 'UPDATE product SET price = 9 WHERE stock BETWEEN 5 AND id = 0'],
    ['SELECT id FROM product WHERE id = 1 AND id IN mark', 'DELETE FROM mark WHERE id = 1'],
    [
      'SELECT COUNT(*) AS n FROM product WHERE (id, stock) IN label',
      'UPDATE label SET weight = 9 WHERE id = 1',
    ],
    [
      'SELECT count, * FROM label, visit GROUP BY label.id',
      'UPDATE label SET weight = 9 WHERE id = 1',
    ],
    ['SELECT id, price AS cost FROM product WHERE cost = 9', REPRICE],
    ['SELECT window.id FROM label window, memo', 'INSERT INTO memo (id) VALUES (1)'],
    ['SELECT * FROM leaflet WHERE id = 9', 'INSERT INTO leaflet (rowid) VALUES (9)'],
    ['SELECT * FROM leaflet WHERE id = 9', 'UPDATE leaflet SET rowid = 9 WHERE id = 3'],
    ['SELECT * FROM setting WHERE id = 1', "INSERT INTO setting (id, name) VALUES (2, 'a')"],
    [
      'SELECT * FROM account WHERE code IS NULL',
      'UPDATE account SET credit = 9',
      'INSERT INTO account (credit) VALUES (5)',
    ],
  ),
  ...only<Corner>(
    engine !== 'sqlite',
    [
      'SELECT r.id, a.code FROM review r LEFT JOIN account a ON a.code = r.stars WHERE r.id = 1',
      "INSERT INTO account (code) VALUES ('07')",
      'UPDATE review SET stars = 7',
    ],
    ["SELECT * FROM account WHERE code = 'e'", "UPDATE account SET credit = 9 WHERE code = 'E'"],
    ["SELECT * FROM account WHERE code = 'e'", "UPDATE account SET credit = 9 WHERE code = 'É'"],
    ["SELECT * FROM account WHERE code = 'o'", "UPDATE account SET credit = 9 WHERE code = 'o'"],
    ['SELECT * FROM account WHERE code = 7', "INSERT INTO account (code) VALUES ('07')"],
    ["SELECT * FROM town WHERE name = 'iulia'", "INSERT INTO town (id, name) VALUES (2, 'julia')"],
    [
      'SELECT * FROM leaflet WHERE id = 5000',
      'INSERT INTO leaflet (id) VALUES (0)',
      'INSERT INTO leaflet (id) VALUES (4999)',
    ],
    ['SELECT id FROM product ORDER BY touched DESC, id DESC LIMIT 1', REPRICE],
    ['SELECT price_of(1) AS price FROM mark', REPRICE],
    ['SELECT total(1) AS price FROM mark', REPRICE],
    ['SELECT id FROM mark GROUP BY id WITH ROLLUP HAVING price_of(1) = 1', REPRICE],
    [ONE, 'INSERT INTO memo (id) VALUES (restock(1))'],
    [ONE, 'UPDATE priced SET price = 9 WHERE id = 1'],
    [ONE, (m) => m.query('UPDATE ?? SET price = 9 WHERE id = 1', ['product'])],
    [
      'SELECT * FROM scrap',
      (m) =>
        m
          .transaction(async (inner) => {
            await inner.query('INSERT INTO scrap (id) VALUES (1)');
            throw new Error('undone');
          })
          .catch(() => undefined),
      'DELETE FROM scrap',
    ],
  ),
  ...only<Corner>(engine === 'mysql', [
    'SELECT * FROM pin WHERE id = 2',
    'UPDATE pin SET n = 2 WHERE id = 1',
    'INSERT INTO pin (n) VALUES (1)',
  ]),
  ...only<Corner>(
    engine === 'mariadb',
    [
      `SELECT * FROM token WHERE id = '${UUIDS[0]}'`,
      `UPDATE token SET uses = 9 WHERE id = '${UUIDS[0].replaceAll('-', '')}'`,
    ],
    [`${AISLE} ORDER BY price DESC FETCH FIRST ROW ONLY`, REPRICE],
  ),
];

/** A view that is read where the cache does not see it. */
const unseenSupply: Action = Object.assign(
  (m) => new Promise((resolve) => outside(() => resolve(m.query('SELECT * FROM supply')))),
  { options: { entities: [Supply] } },
);
const outside = AsyncLocalStorage.snapshot();

/** Throws `Stale`, or an error if the write changed nothing and so proved nothing. */
export async function tryCorner(pair: Pair, [read, write, ...before]: Corner): Promise<void> {
  await pair.reset();
  for (const action of before) await pair.write(0, action);
  const old = await pair.read(1, read);
  await pair.write(0, write);
  const { answer } = await pair.read(1, read);
  if (answer === old.answer) throw new Error(`${nameOf(write)} did not change ${nameOf(read)}`);
}
