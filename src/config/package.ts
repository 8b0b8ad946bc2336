import { createRequire } from 'node:module';
import { dirname } from 'node:path';

// A package can name itself, which finds its root from the source, the build and an install alike.
const require = createRequire(import.meta.url);

export const PACKAGE_ROOT = dirname(require.resolve('numinfo/package.json'));
export const VERSION = (require('numinfo/package.json') as { version: string }).version;
