// Writes docs/openapi.json from what the built service serves.
import { writeFileSync } from 'node:fs';
import { cleanUp, startInstance } from '../support/index.js';

const { http } = await startInstance();
const { body } = await http.get('/docs-json');
writeFileSync('docs/openapi.json', `${JSON.stringify(body, null, 2)}\n`);
await cleanUp();
