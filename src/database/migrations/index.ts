import { CreateLocks } from './create-locks.js';
import { CreateTables } from './create-tables.js';

export { EXACT_TEXT, OWN_TABLE } from './create-tables.js';

export const MIGRATIONS = [CreateTables, CreateLocks];
