import { EntitySchema, type EntityManager, type EntitySchemaOptions } from 'typeorm';
import type { Stack } from '../../support/index.js';

export type Engine = Stack['engine'];

/** Neighbours past 2^53, where a double cannot tell them apart. */
export const BIGS = ['9007199254740992', '9007199254740993', '9007199254740994'];
export const UUIDS = ['a', 'b', 'c'].map((it) => `${it.repeat(8)}-0000-4000-8000-00000000000${it}`);

const cascade = 'ON DELETE CASCADE ON UPDATE CASCADE';

/** By hand, since the cache must go by what the database has and no entity declares. */
export function tablesFor(engine: Engine): string[] {
  const by = (sqlite: string, others: string) => (engine === 'sqlite' ? sqlite : others);
  const counter = `id INTEGER PRIMARY KEY ${by('', 'AUTO_INCREMENT')}`;
  const tables = {
    region: 'id INTEGER PRIMARY KEY',
    brand: `id INT PRIMARY KEY, score INT, region_id INT, deleted_at DATETIME(6),
      FOREIGN KEY (region_id) REFERENCES region (id) ${cascade}`,
    leaflet: `${counter}, pages INT`,
    product: `${counter}, sku VARCHAR(20) UNIQUE, price INT, stock INT, aisle INT DEFAULT 1,
      brand_id INT, leaflet_id INT UNIQUE, deleted_at DATETIME(6),
      band INT AS (price % 3) STORED,
      touched DATETIME(6) ${by('', 'ON UPDATE CURRENT_TIMESTAMP(6)')},
      FOREIGN KEY (brand_id) REFERENCES brand ${by('', '(id)')} ON DELETE SET NULL ON UPDATE CASCADE,
      FOREIGN KEY (leaflet_id) REFERENCES leaflet (id) ON DELETE SET NULL`,
    review: `${counter}, product_id INT, stars INT,
      FOREIGN KEY (product_id) REFERENCES product (id) ${cascade}`,
    offer: `id INT PRIMARY KEY, sku VARCHAR(20), price INT,
      FOREIGN KEY (sku) REFERENCES product (sku) ${cascade}`,
    label: 'id INT PRIMARY KEY, weight INT',
    product_label: `product_id INTEGER, label_id INTEGER, PRIMARY KEY (product_id, label_id),
      FOREIGN KEY (product_id) REFERENCES product (id) ${cascade},
      FOREIGN KEY (label_id) REFERENCES label (id) ${cascade}`,
    account: "code VARCHAR(20) PRIMARY KEY, credit INT, team VARCHAR(20) DEFAULT 'NULL'",
    slot: 'aisle INT, code VARCHAR(20), amount INT, PRIMARY KEY (aisle, code)',
    ledger: 'id BIGINT PRIMARY KEY, amount INT, ref BIGINT',
    token: `id ${engine === 'mariadb' ? 'UUID' : 'CHAR(36)'} PRIMARY KEY, uses INT`,
    // In Latin, I is J.
    town: `id INT PRIMARY KEY, size INT,
      name VARCHAR(20) ${by('COLLATE NOCASE', 'CHARACTER SET utf8mb4 COLLATE utf8mb4_roman_ci')}`,
    setting: `id INT PRIMARY KEY, name VARCHAR(20) UNIQUE ${by('ON CONFLICT REPLACE', '')}`,
    visit: 'id INT, count INT',
    mark: 'id INT PRIMARY KEY',
    pin: `n INT, id INT ${engine === 'mysql' ? 'AS (n) STORED' : ''} PRIMARY KEY`,
    scrap: 'id INT PRIMARY KEY',
    bid: 'id INT PRIMARY KEY',
    sale: 'id INT PRIMARY KEY, price INT',
    memo: 'id INT PRIMARY KEY, price INT, product INT',
  };
  const trigger = (table: string, body: string) =>
    `CREATE TRIGGER on_${table} AFTER INSERT ON ${table} FOR EACH ROW BEGIN ${body}; END`;
  const stored = (name: string, body: string) =>
    `CREATE FUNCTION ${name}(n INT) RETURNS INT DETERMINISTIC BEGIN ${body}; END`;
  const restock = 'UPDATE product SET stock = stock + 7';
  return [
    ...Object.entries(tables).map(([name, columns]) => `CREATE TABLE ${name} (${columns})`),
    ...['product (aisle)', 'product (band)', 'account (team)', 'ledger (ref)'].map(
      (columns, at) => `CREATE INDEX by_${at} ON ${columns}`,
    ),
    trigger('sale', 'UPDATE product SET stock = stock - 1 WHERE id = NEW.id'),
    'CREATE VIEW supply AS SELECT brand_id, SUM(stock) AS units FROM product GROUP BY brand_id',
    'CREATE VIEW priced AS SELECT id, price FROM product',
    'CREATE VIEW noted AS SELECT id FROM memo',
    ...(engine === 'sqlite'
      ? [
          'CREATE UNIQUE INDEX exact ON town (name COLLATE BINARY)',
          'CREATE UNIQUE INDEX large ON town (size) WHERE size > 100',
          trigger('bid', restock),
        ]
      : [
          'CREATE INDEX by_name ON town (name)',
          'ALTER TABLE scrap ENGINE = MyISAM',
          stored('price_of', 'RETURN (SELECT price FROM product WHERE id = n)'),
          stored('total', 'RETURN (SELECT SUM(price) FROM product)'),
          stored('restock', `${restock}; RETURN n`),
          `CREATE PROCEDURE refill() ${restock}`,
          trigger('bid', 'CALL refill()'),
        ]),
  ];
}

/** Parents first. */
const ROWS = {
  region: '(id) VALUES (1), (2)',
  brand: '(id, score, region_id) VALUES (1, 1, 1), (2, 2, 1), (3, 3, 2)',
  leaflet: '(id, pages) VALUES (1, 1), (2, 2), (3, 3)',
  product: `(id, sku, price, stock, aisle, brand_id, leaflet_id) VALUES (1, 'a', 1, 1, 1, 1, 1),
    (2, 'b', 2, 2, 1, 1, 2), (3, 'c', 3, 3, 1, 2, NULL), (4, 'd', 4, 4, 2, NULL, NULL)`,
  review: '(id, product_id, stars) VALUES (1, 1, 1), (2, 1, 2), (3, 2, 3), (4, 3, 4)',
  offer: "(id, sku, price) VALUES (1, 'a', 1), (2, 'b', 2)",
  label: '(id, weight) VALUES (1, 1), (2, 2), (3, 3)',
  product_label: '(product_id, label_id) VALUES (1, 1), (1, 2), (2, 1)',
  account:
    "(code, credit, team) VALUES ('e', 1, 'e'), ('Ó', 2, 'o'), ('7', 3, '7'), ('u ', 4, 'u')",
  slot: "(aisle, code, amount) VALUES (1, 'e', 1), (1, 'o', 2), (2, 'e', 3)",
  ledger: `(id, amount, ref) VALUES (${BIGS[0]}, 1, ${BIGS[1]}), (${BIGS[1]}, 2, ${BIGS[0]})`,
  token: `(id, uses) VALUES ('${UUIDS[0]}', 1), ('${UUIDS[1]}', 2)`,
  town: "(id, name, size) VALUES (1, 'julia', 1)",
  setting: "(id, name) VALUES (1, 'a')",
  visit: '(id, count) VALUES (1, 1)',
  mark: '(id) VALUES (1)',
};

export function restock(manager: EntityManager): Promise<void> {
  return manager.transaction(async (inner) => {
    for (const table of ['pin', 'bid', 'sale', 'memo', ...Object.keys(ROWS).reverse()]) {
      await inner.query(`DELETE FROM ${table}`);
    }
    for (const [table, rows] of Object.entries(ROWS)) {
      await inner.query(`INSERT INTO ${table} ${rows}`);
    }
  });
}

type Options = EntitySchemaOptions<Record<string, unknown>>;

const int = { type: 'int', nullable: true } as const;
const text = { type: 'varchar', nullable: true } as const;
const id = { type: 'int', primary: true } as const;
const counter = { type: 'integer', primary: true, generated: true } as const;
const code = { type: 'varchar', primary: true } as const;
const deleted_at = { type: 'datetime', deleteDate: true, nullable: true } as const;
const readOnly = { insert: false, update: false };

function entity(name: string, columns: Options['columns'], relations: Options['relations'] = {}) {
  const { [name]: target } = { [name]: class {} };
  return new EntitySchema({ name, target, tableName: name.toLowerCase(), columns, relations });
}

const toOne = (target: string, name: string, inverseSide?: string) =>
  ({ type: 'many-to-one', target, joinColumn: { name }, inverseSide }) as const;

export class Supply {
  units: number;
}

/** The tables region, sale and memo have none, and so are not tracked. */
export const ENTITIES = [
  entity(
    'Product',
    {
      id: counter,
      sku: text,
      price: int,
      stock: int,
      aisle: { ...int, default: 1 },
      band: { ...int, ...readOnly },
      touched: { type: 'datetime', nullable: true, ...readOnly },
      brand_id: int,
      leaflet_id: int,
      deleted_at,
    },
    {
      brand: toOne('Brand', 'brand_id', 'products'),
      leaflet: { ...toOne('Leaflet', 'leaflet_id', 'product'), type: 'one-to-one', cascade: true },
      reviews: { type: 'one-to-many', target: 'Review', inverseSide: 'product', cascade: true },
      labels: {
        type: 'many-to-many',
        target: 'Label',
        inverseSide: 'products',
        joinTable: {
          name: 'product_label',
          joinColumn: { name: 'product_id' },
          inverseJoinColumn: { name: 'label_id' },
        },
      },
    },
  ),
  entity(
    'Brand',
    { id, score: int, deleted_at },
    { products: { type: 'one-to-many', target: 'Product', inverseSide: 'brand' } },
  ),
  entity(
    'Leaflet',
    { id: counter, pages: int },
    { product: { type: 'one-to-one', target: 'Product', inverseSide: 'leaflet', lazy: true } },
  ),
  entity(
    'Review',
    { id: counter, product_id: int, stars: int },
    { product: toOne('Product', 'product_id', 'reviews') },
  ),
  entity(
    'Offer',
    { id, sku: text, price: int },
    {
      product: {
        ...toOne('Product', 'sku'),
        joinColumn: { name: 'sku', referencedColumnName: 'sku' },
        eager: true,
      },
    },
  ),
  entity(
    'Label',
    { id, weight: int },
    { products: { type: 'many-to-many', target: 'Product', inverseSide: 'labels' } },
  ),
  entity('Account', { code, credit: int, team: text }),
  entity('Slot', { aisle: id, code, amount: int }, { account: toOne('Account', 'code') }),
  entity('Ledger', {
    id: { type: 'bigint', primary: true },
    amount: int,
    ref: { type: 'bigint', nullable: true },
  }),
  entity('Token', { id: code, uses: int }),
  ...['Town', 'Setting', 'Visit', 'Mark', 'Pin', 'Scrap', 'Bid'].map((name) =>
    entity(name, { id }),
  ),
  new EntitySchema({
    name: 'Supply',
    target: Supply,
    tableName: 'supply',
    type: 'view',
    columns: { units: int },
  }),
];
