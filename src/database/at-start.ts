import { handleType, retry } from 'cockatiel';
import { messageOf } from '../common/index.js';
import { StartError } from '../config/index.js';
import { DatabaseFault } from './connections.js';

const policy = retry(handleType(DatabaseFault), { maxAttempts: 3 });

/** On a busy machine a start blocks the event loop past a read's deadline, so it tries again. */
export function atStart<T>(read: () => Promise<T>): Promise<T> {
  return policy.execute(read).catch((error: unknown) => {
    throw new StartError(`Cannot read the database (DATABASE_URL): ${messageOf(error)}`);
  });
}
