import Sqlite from 'better-sqlite3';
import * as fc from 'fast-check';
import { matchesOf, MAX_ROWS } from './conditions.js';
import { tokenize } from './tokens.js';

const matches = (text) =>
  matchesOf(tokenize({ text })).map((match) =>
    match.map(({ column, value }) => [column.name, Number(value)] as const),
  );

const [column, value] = [fc.constantFrom('a', 'b', 't.a'), fc.constantFrom(0, 1, 2)];
const shaped = (shapes: string[], parts: fc.Arbitrary<unknown>[]) =>
  fc
    .tuple(fc.constantFrom(...shapes), ...parts)
    .map(([shape, ...given]) => shape.replace(/\$(\d)/g, (_, at) => String(given[at])));

const { condition } = fc.letrec((tie) => ({
  condition: fc.oneof(
    { maxDepth: 4 },
    shaped(
      [
        '$0 = $1',
        '$0 = $1',
        '$0 IN ($1, $2)',
        '$0 NOT IN ($1)',
        '$0 >= $1',
        '$0 != $1',
        '$0 = $1 + $2',
        '$0 = -$1',
        '$0 IN ($1, b)',
        '1 - $0 = $1',
      ],
      [column, value, value],
    ),
    shaped(
      [
        '$0 AND $1',
        '$0 AND $1',
        '$0 OR $1',
        '($0)',
        'NOT $0',
        '$0 IS NULL',
        '$0 = 0',
        '$0 || $1',
        'a BETWEEN 1 AND $0',
        'CASE WHEN $0 THEN $1 ELSE 1 END',
      ],
      [tie('condition'), tie('condition')],
    ),
  ),
}));

describe('matchesOf', () => {
  it('multiplies out lists and alternatives', () => {
    expect(matches('(a IN (1, 2) AND b = 3 AND c > 4) OR (a = 5)').map(String)).toEqual([
      'a,1,b,3',
      'a,2,b,3',
      'a,5',
    ]);
  });

  it('says nothing of too many rows', () => {
    expect(matches(`a IN (${[...Array(MAX_ROWS + 1).keys()].join()})`)).toEqual([[]]);
  });

  it('covers every row that SQLite finds', () => {
    const database = new Sqlite(':memory:');
    database.exec(`CREATE TABLE t AS WITH n (n) AS (VALUES (NULL), (0), (1), (2))
      SELECT x.n AS a, y.n AS b FROM n x, n y`);
    const property = fc.property(condition, (text) => {
      const found = matches(text);
      const isCovered = (row) =>
        found.some((match) => match.every(([name, it]) => row[name] === it));
      return database.prepare(`SELECT * FROM t WHERE ${text}`).all().every(isCovered);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
    database.close();
  });
});
