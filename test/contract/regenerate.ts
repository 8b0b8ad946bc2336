// Writes docs/openapi.json from what the built service serves, and the client's types from that.
import { writeFileSync } from 'node:fs';
import { cleanUp, startInstance } from '../support/index.js';
import { CLIENT_TYPES, clientTypes } from './client-types.js';

const { http } = await startInstance();
const { body } = await http.get('/docs-json');
writeFileSync('docs/openapi.json', `${JSON.stringify(body, null, 2)}\n`);
await cleanUp();
writeFileSync(CLIENT_TYPES, await clientTypes());
