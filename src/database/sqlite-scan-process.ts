import Sqlite from 'better-sqlite3';
import type { Sql } from '#cache';
// Past the index, which would load Nest and TypeORM.
import { prepareHandle } from '../../libs/cache/src/database/sqlite-handle.js';

// The entry of the process that `SqliteScans` starts. It ends with its parent's channel.
const handle = new Sqlite(process.argv[2], { readonly: true });
prepareHandle(handle);
process.on('message', ({ text, values }: Sql) => {
  try {
    process.send?.(handle.prepare(text).all(values));
  } catch (error) {
    process.send?.(error);
  }
});
