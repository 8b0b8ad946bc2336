import { fileURLToPath } from 'node:url';
import { Settings } from './src/config/index.js';
import { migrationSource } from './src/database/index.js';
import { NumInfo } from './src/num-info/index.js';

const ofModules = fileURLToPath(new URL('src/**/*.entity.js', import.meta.url));

/** For the TypeORM CLI, after a build: `npx typeorm -d dist/ormconfig.js migration:show`. */
export default migrationSource(new Settings().database).setOptions({
  entities: [NumInfo, ofModules],
});
