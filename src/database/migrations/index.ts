import { CreateLocks } from './create-locks.js';
import { CreateTables } from './create-tables.js';
import { RecordServer } from './record-server.js';

export { EXACT_TEXT, OWN_TABLE } from './create-tables.js';

export const MIGRATIONS = [CreateTables, CreateLocks, RecordServer];
