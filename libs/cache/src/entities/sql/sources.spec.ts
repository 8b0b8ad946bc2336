import * as fc from 'fast-check';
import { sourcesOf, Untracked } from './sources.js';
import { tokenize } from './tokens.js';

const known = { tables: new Set(['t', 'u']), functions: ['total'] };
const sources = (text) => sourcesOf(tokenize({ text }), known);

/** In a shape, Q stands for a query, S for a source, E for an expression and T for a table. */
const SHAPES = {
  Q: [
    'SELECT 1 FROM T',
    'SELECT E, E FROM S WHERE E',
    'SELECT E FROM S GROUP BY a, E ORDER BY a, E',
    'Q UNION ALL SELECT E FROM S',
    'SELECT 1 FROM (WITH c (n) AS (Q), d AS (Q) SELECT E FROM c, d, S) x',
  ],
  S: [
    'T',
    'T AS x',
    'T window',
    'S, S',
    'S LEFT JOIN S ON E',
    'S JOIN S USING (a, b)',
    'S STRAIGHT_JOIN S',
    '(S)',
    '(Q) x',
    'LATERAL (Q) x',
    'T USE INDEX (i, j)',
  ],
  E: [
    'x.order',
    'x.where = x.select',
    '(Q)',
    'EXISTS (Q)',
    'a IN (Q)',
    'a IN T',
    'a IN (TABLE T)',
    'COALESCE(E, E)',
    'EXTRACT(YEAR FROM E)',
    "'FROM z'",
  ],
  T: ['@', '`@`', '"@"', '/* , z */ @'],
};

const grammar = fc.letrec<Record<string, string>>((tie) =>
  Object.fromEntries(
    Object.entries(SHAPES).map(([symbol, shapes]) => {
      const options = shapes.map((shape) => {
        const parts = shape
          .split(/\b([QSET])\b/)
          .map((it) => (it in SHAPES ? tie(it) : fc.constant(it)));
        return fc.tuple(...parts).map((texts) => texts.join(''));
      });
      return [
        symbol,
        fc.oneof({ maxDepth: 4, depthIdentifier: symbol === 'T' ? 'T' : 'sql' }, ...options),
      ];
    }),
  ),
);

describe('sourcesOf', () => {
  it('finds each table, wherever it stands, and nothing else', () => {
    const property = fc.property(grammar.Q, (shape) => {
      const tables = [];
      const text = shape.replaceAll('@', () => tables[tables.push(`t${tables.length}`) - 1]);
      expect(sources(text)).toEqual(tables);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it.each([
    ['SELECT 1 FROM shop.t, other.u', ['shop.t', 'other.u']],
    ['WITH t AS (SELECT 1 FROM t) SELECT 1 FROM u', ['t', 'u']],
    ['WITH RECURSIVE c AS (SELECT 1 FROM dual UNION SELECT 1 FROM c) SELECT 1 FROM c', []],
    ['SELECT 1 FROM lateral', ['lateral']],
  ])('takes %s to read %j', (text, expected) => {
    expect(sources(text)).toEqual(expected);
  });

  it.each([
    'SELECT NOW() FROM t',
    'SELECT CURRENT_DATE FROM t',
    "SELECT date('NOW') FROM t",
    'SELECT @a FROM t',
    'SELECT 1 FROM t FOR UPDATE',
    'SELECT shop.sum(a) FROM t',
    'SELECT `sum`(a) FROM t',
    'SELECT total(a) FROM t',
    'SELECT a FROM t GROUP BY a WITH ROLLUP ORDER BY a, RAND()',
    'SELECT 1 FROM json_each(a)',
  ])('does not track %s', (text) => {
    expect(() => sources(text)).toThrow(Untracked);
  });
});
