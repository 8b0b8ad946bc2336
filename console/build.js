// Bundles the console into dist/console, which the service serves.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const licenceOf = (name) =>
  `/*! ${name}\n${readFileSync(`${import.meta.dirname}/../node_modules/${name}/LICENSE`, 'utf8')}*/`;

await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: ['src/main.tsx', 'src/style.css', 'src/index.html', 'src/icon.svg'],
  outdir: '../dist/console',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2024',
  footer: { js: ['preact', 'uplot'].map(licenceOf).join('\n') },
  logLevel: 'warning',
});
