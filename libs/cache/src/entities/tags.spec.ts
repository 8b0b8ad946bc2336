import Sqlite from 'better-sqlite3';
import { Random } from '../../../../test/robustness/random.js';
import { CATALOGUES, type Catalogue } from '../database/index.js';
import { dependenciesOf } from './read-tags.js';
import { Schema } from './schema.js';
import { effectOfWrite } from './write-tags.js';

const TABLES = ['t', 'u'];
const database = new Sqlite(':memory:');
for (const name of TABLES) {
  database.exec(`CREATE TABLE ${name} (id INT PRIMARY KEY, link INT, x INT) WITHOUT ROWID;
    CREATE INDEX by_${name} ON ${name} (link)`);
}
const parts = Object.entries(CATALOGUES.sqlite).map(([part, { text }]) => [part, rowsOf(text)]);
const catalogue = Object.fromEntries(parts) as Catalogue;
const schema = new Schema(catalogue, 'main');
schema.track(new Map(TABLES.map((name) => [name, []])));

function rowsOf(text: string) {
  return database.prepare<[], Record<string, unknown>>(text).all();
}

const { DIFFERENTIAL_SEED: seed = '1', DIFFERENTIAL_STEPS: steps = 300 } = process.env;
const random = new Random(seed);

/** Gives one of the texts, with each capital in braces filled in. */
const oneOf =
  (...texts: string[]) =>
  (): string =>
    random.pick(texts).replace(/\{(\w)\}/g, (_, name) => oneOf(...FILLS[name])());

const FILLS = {
  N: ['1', '2', '3', '4'],
  V: ['{N}', '{N}', '{N}', 'NULL'],
  T: TABLES,
  C: ['id', 'link', 'x'],
  A: ['a', 'a', 'b', 'c'],
  J: ['LEFT JOIN', 'LEFT JOIN', 'LEFT JOIN', 'JOIN'],
  F: ['', '', ' AND b.x > {N}', ' AND b.x <> a.x'],
  W: [
    'a.{C} = {N}',
    'a.{C} IN ({N}, {N})',
    '{A}.{C} > {N}',
    'a.link = {N} AND {A}.x < {N}',
    'a.id = {N} OR a.{C} = {N}',
    '1 = 1',
    '1 = 1',
  ],
  S: [
    'a.id AS a, b.id AS b, c.id AS c',
    'a.id AS a, a.link AS l, a.x AS x, b.id AS b, b.link AS m, c.id AS c',
    '{A}.{C} AS p',
    'b.id AS b, c.id AS c',
    '{A}.id AS p, {A}.{C} AS q',
  ],
  O: ['', '', '{A}.{C},'],
  L: ['', '', 'LIMIT 1', 'LIMIT 2', 'LIMIT 1 OFFSET 1', 'LIMIT 1 OFFSET 2'],
  K: ['b.id = a.link', 'b.id = a.link', 'b.link = a.id', 'b.x = a.x'],
  M: ['c.id = b.link', 'c.id = b.id', 'c.id = a.x', 'c.link = b.id'],
  R: ['{T} a {J} {T} b ON {K}{F} {J} {T} c ON {M} WHERE {W}'],
};

const read = oneOf(
  'SELECT {S} FROM {R} ORDER BY {O} a.id /*, b.id, c.id*/ {L}',
  'SELECT {S} FROM {R} ORDER BY {O} a.id /*, b.id, c.id*/ {L}',
  'SELECT DISTINCT {A}.id AS p, {A}.id AS q FROM {R} /*ORDER BY p, q*/ {L}',
  'SELECT DISTINCT {A}.{C} AS p, {A}.{C} AS q FROM {R} ORDER BY p, q {L}',
  'SELECT DISTINCT d.p FROM (SELECT {A}.id AS p, {A}.x AS q FROM {R}) d ORDER BY d.p {L}',
  'SELECT {C} AS p, {C} AS q FROM t WHERE {C} IN ({N}, {N}) ORDER BY {C}, id {L}',
);
const write = oneOf(
  'UPDATE {T} SET link = {V} WHERE id = {N}',
  'UPDATE {T} SET x = {V} WHERE id IN ({N}, {N})',
  'UPDATE {T} SET link = x WHERE id = {N}',
  'DELETE FROM {T} WHERE id = {N}',
  'INSERT INTO {T} (id, link, x) VALUES (4, {V}, {V})',
);
const rows = oneOf('(1, {V}, {V}), (2, {V}, {V}), (3, {V}, {V})');

describe('the tags of a read', () => {
  afterAll(() => database.close());

  it('cannot be had of tables whose names differ only in case', () => {
    const tables = [...catalogue.tables, { owner: 'T', isSound: 1 }];
    const twins = new Schema({ ...catalogue, tables }, 'main').track(new Map([['t', []]]));
    expect(() => dependenciesOf(twins, { text: 'SELECT * FROM t' }, [])).toThrow('it read t,');
  });

  it('include one of each write that changes its rows', () => {
    const writes = [...new Set(Array.from({ length: 1000 }, write))].map((text) => ({
      statement: database.prepare(text),
      tags: effectOfWrite(schema, { text }).tags,
    }));
    const [begin, rollBack] = ['BEGIN', 'ROLLBACK'].map((text) => database.prepare(text));
    const faults = [];
    let harmless = 0;
    for (let run = 0; run < Number(steps) * 5 && faults.length === 0; run++) {
      const filling = TABLES.map((it) => `DELETE FROM ${it}; INSERT INTO ${it} VALUES ${rows()}`);
      database.exec(filling.join(';'));
      const text = read();
      // Only the database sees what breaks ties, since an order by a join makes the tags coarse.
      const select = database.prepare<[], Record<string, unknown>>(text.replace(/\/\*|\*\//g, ''));
      const before = select.all();
      const depended = new Set(dependenciesOf(schema, { text }, before).tags);
      for (const { statement, tags } of writes) {
        if (!random.chance(0.2) || tags.some((tag) => depended.has(tag))) continue;
        harmless++;
        begin.run();
        statement.run();
        if (JSON.stringify(select.all()) !== JSON.stringify(before)) {
          faults.push([...filling, text, statement.source]);
        }
        rollBack.run();
      }
    }
    expect(faults).toEqual([]);
    expect(harmless).toBeGreaterThan(Number(steps) * 50);
  });
});
