import * as fc from 'fast-check';
import { kindOf, mentioned } from './statements.js';

const KINDS = {
  'SELECT * FROM t FOR UPDATE': 'read',
  "WITH c AS (SELECT REPLACE(a, 'b', 'c') FROM t) SELECT * FROM c FOR UPDATE": 'read',
  'SET @a = 1': 'read',
  'update t set a = 1': 'write',
  'WITH c AS (SELECT 1) DELETE FROM t': 'write',
  'EXPLAIN ANALYZE UPDATE t SET a = 1': 'write',
  'TRUNCATE t': 'schema',
  'SET @@AUTOCOMMIT=0': 'control',
  "SET tx_isolation = 'READ-UNCOMMITTED'": 'control',
  'SET STATEMENT max_statement_time = 1 FOR DELETE FROM t': 'unknown',
  'ANALYZE DELETE FROM t': 'write',
  '/*!50000 DELETE FROM t WHERE a IN */ (SELECT 1)': 'unknown',
  'LOCK TABLES t WRITE': 'control',
};

describe('statements', () => {
  it.each(Object.entries(KINDS))('takes %s for %s, after any comments', (statement, kind) => {
    const noise = fc.constantFrom(' ', '\n', '/* select */', '/**/', '-- select\n', '# select\r\n');
    const property = fc.property(
      fc.array(noise),
      (before) => kindOf({ text: before.join('') + statement }).kind === kind,
    );
    fc.assert(property, { seed: 3, numRuns: 30 });
  });

  it.each([
    ['DROP TEMPORARY TABLE t', 'control'],
    ['TRUNCATE templates', 'schema'],
    ['CREATE TEMP TABLE t (a INT); DELETE FROM u', 'unknown'],
  ])('takes %s for %s', (text, kind) => {
    expect(kindOf({ text }).kind).toBe(kind);
  });

  it('finds a table however it is quoted, and not inside a longer name', () => {
    const tables = ['book', 'order-item', 'bücher', 'shelf'];
    const statement = 'UPDATE shop.`Book`,"order-item",[BÜCHER] SET shelf_id = 1';
    expect(mentioned(statement, tables)).toEqual(['book', 'order-item', 'bücher']);
  });
});
