// Builds the package as ESM and as CommonJS. The root's build checks the types.
import { execSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { generateDtsBundle } from 'dts-bundle-generator';

const CONFIG = 'tsconfig.build.json';
const tsc = (flags) => execSync(`tsc -p ${CONFIG} ${flags}`, { stdio: 'inherit' });

rmSync('dist', { recursive: true, force: true });
tsc('--declaration false --outDir dist/esm');
tsc('--declaration false --outDir dist/cjs --module commonjs --moduleResolution bundler');
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');

// Only what the entry reaches: the inner types name drivers that an application may lack.
const entry = { filePath: 'src/public.ts', output: { exportReferencedTypes: false } };
const [types] = generateDtsBundle([entry], { preferredConfigPath: CONFIG, followSymlinks: false });
for (const format of ['esm', 'cjs']) writeFileSync(`dist/${format}/public.d.ts`, types);
