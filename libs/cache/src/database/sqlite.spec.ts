import { Mutex } from 'async-mutex';
import { sql } from './sql.js';
import { SqliteTransaction } from './sqlite.js';

describe('SqliteTransaction', () => {
  it('stays committed when the read that follows its COMMIT finds the database busy', async () => {
    const sent = [];
    const send = ({ text }) => {
      sent.push(text);
      if (text === 'SELECT 1') throw Object.assign(new Error(), { code: 'SQLITE_BUSY_RECOVERY' });
    };
    const transaction = new SqliteTransaction(send, {} as never, new Mutex());
    const results = await transaction.commit([], sql`SELECT 1`);
    expect([sent, results.at(-1)]).toEqual([['COMMIT', 'SELECT 1'], []]);
  });
});
