import * as sql from './index.js';

const tokens = (text) => sql.tokenize({ text });

describe('the plain forms', () => {
  it.each([
    'SELECT id FROM t WHERE a = 1 AND offset = 2 OR b = 3',
    'SELECT id FROM t ORDER BY offset',
    'SELECT id FROM t WHERE a IN u',
    'SELECT id FROM t WHERE a IN (TABLE u)',
    'SELECT id FROM t ORDER BY a FETCH FIRST ROW ONLY',
    'SELECT a.id FROM t a JOIN t A ON a.id = A.b',
    'SELECT t.id FROM t RIGHT JOIN u ON u.id = t.id',
    'SELECT id, a AS b FROM t ORDER BY b + id',
  ])('do not include %s', (text) => {
    expect(sql.parseSelect(tokens(text))).toBeUndefined();
  });

  it.each([
    'UPDATE t SET a = returning, b = 2 WHERE id = 1',
    'UPDATE t, u SET u.a = 1 WHERE t.id = 1',
    'UPDATE u JOIN v ON v.where = u.set JOIN t SET t.a = 1',
    'UPDATE OR REPLACE t SET a = 1 WHERE id = 1',
    'UPDATE t SET (a, b) = (1, 2) WHERE id = 1',
    'DELETE t FROM u JOIN t WHERE u.id = 1',
    'INSERT INTO t VALUES (1)',
    'INSERT INTO t (a) VALUES (1) ON DUPLICATE KEY UPDATE b = 2',
    'INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 2',
    "WITH c AS (SELECT 1) DELETE FROM 't'",
  ])('do not include %s, whose target is still found', (text) => {
    expect(sql.parseWrite(tokens(text))).toBeUndefined();
    expect(sql.targetsOf(tokens(text))).toContain('t');
  });
});

describe('a huge statement', () => {
  const many = (text) => text.repeat(20_000);
  const nested = (depth) => `${'(a = 1 AND '.repeat(depth)}b = 2${' OR c = 3)'.repeat(depth)}`;

  it.each([
    ['conjuncts', `${many('a = 1 AND ')}b = 2`, true],
    ['alternatives', `${many('a = 1 OR ')}b = 2`, true],
    ['items', `a IN (${many('1,')}1)`, true],
    ['comments', `${many('/* * */ ')}a = 1`, true],
    ['quotes', `a = '${many("''; ")}'`, true],
    ['characters', `a = '${many('x'.repeat(1000))}'`, true],
    ['levels', nested(99), true],
    ['levels than any real one', nested(20_000), false],
    ['open comments', many('/* '), false],
    ['digits', `a = ${many('12345')}`, false],
  ])('is read or given up with very many %s', (_, condition, isRead) => {
    const [read, write] = ['SELECT a', 'DELETE'].map((it) => `${it} FROM t WHERE ${condition}`);
    expect([read, write].map((text) => sql.kindOf({ text }).kind)).toEqual(['read', 'write']);
    const [select, remove] = [tokens(read), tokens(write)];
    const found = select && [
      ...sql.sourcesOf(select, { tables: new Set(), functions: [] }),
      sql.parseSelect(select).sources[0].table,
      sql.parseWrite(remove).table,
    ];
    expect(found).toEqual(isRead ? ['t', 't', 't'] : undefined);
  });

  it.each(['a = 1 AND ', 'a = 1 OR ', '(a IN (1, 2) OR b = 3) AND ', 'a + '])(
    'costs work in proportion to the repeats of %s',
    (part) => {
      const workFor = (repeats) => {
        const select = tokens(`SELECT a FROM t WHERE ${part.repeat(repeats)}b = 2`);
        let looks = 0;
        for (const token of sql.flatten(select)) {
          const { type } = token;
          Object.defineProperty(token, 'type', { get: () => (looks++, type) });
        }
        sql.sourcesOf(select, { tables: new Set(), functions: [] });
        const matches = sql.matchesOf(sql.parseSelect(select).sources[0].condition);
        return { looks, longest: Math.max(...matches.map((match) => match.length)) };
      };
      const [small, large] = [workFor(1000), workFor(2000)];
      expect(large.looks).toBeLessThan(small.looks * 2.1);
      // Each part copies the matches so far.
      expect(large.longest).toBe(small.longest);
    },
  );
});
