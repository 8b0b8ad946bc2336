// Builds the package as ESM and as CommonJS. The root's build checks the types.
import { execSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';

const tsc = (flags) => execSync(`tsc -p tsconfig.build.json ${flags}`, { stdio: 'inherit' });

rmSync('dist', { recursive: true, force: true });
tsc('--outDir dist/esm');
tsc('--outDir dist/cjs --module commonjs --moduleResolution bundler');
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
