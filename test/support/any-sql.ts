import Database from 'better-sqlite3';
import { defer } from './cleanup.js';
import { connectSql } from './mysql.js';

/** Gives the rows, which are none for a write. */
type Query = (statement: string) => Promise<unknown[]>;

const rowsOf = (result: unknown): unknown[] => (Array.isArray(result) ? result : []);

/** Runs plain SQL on the database at a mysql:// or sqlite: URL, over one connection. */
export async function connectAny(url: string): Promise<Query> {
  if (url.startsWith('mysql:')) {
    const connection = await connectSql(url);
    return async (statement) => rowsOf((await connection.query(statement))[0]);
  }
  const database = new Database(url.replace('sqlite:', ''));
  defer(() => database.close());
  return (text) => {
    const statement = database.prepare(text);
    return Promise.resolve(rowsOf(statement.reader ? statement.all() : statement.run()));
  };
}
