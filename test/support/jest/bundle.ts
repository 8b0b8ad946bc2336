import { copyFileSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { scratchDirectory } from '../cleanup.js';
import { runOrThrow } from '../daemon.js';

/** Native code, and what the service also reaches through `createRequire`, which must be one copy. */
const UNBUNDLED = ['better-sqlite3', '@grpc/proto-loader', 'protobufjs'];

/** What Nest imports only for features that the service does not use. */
const NOT_INSTALLED = [
  ...['@nestjs/websockets', '@nestjs/platform-express', '@fastify/multipart', '@fastify/view'],
  ...['kafkajs', 'mqtt', '@nats-io/transport-node', 'amqplib', 'amqp-connection-manager'],
];

/** Each file still finds assets and workers from where it really is. */
const inPlace = (entry: string): Plugin => ({
  name: 'in place',
  setup(bundler) {
    bundler.onLoad({ filter: /\.[cm]?js$/ }, ({ path }) => {
      const contents = readFileSync(path, 'utf8')
        // Or Nest would load a second TypeORM, from its files.
        .replace(/^const require = .*(?=[^]*require\('typeorm'\))/m, '')
        .replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path)))
        .replace(/import\.meta\.dirname|(?<!(const|let|var) )\b__dirname\b/g, () =>
          JSON.stringify(dirname(path)),
        );
      // Only a script can be compiled ahead, and a script has no top-level await.
      return { contents: path === entry ? contents.replace(/^#!.*|^await /gm, '') : contents };
    });
  },
});

/**
 * Joins a built program and its dependencies into one compiled script, and gives the file to run.
 * Finding and compiling some 2,000 modules is most of a start, and a run has hundreds of starts.
 */
export async function bundle(entry: string): Promise<string> {
  const directory = scratchDirectory();
  await build({
    entryPoints: [entry],
    outfile: join(directory, 'bundle.js'),
    bundle: true,
    platform: 'node',
    keepNames: true,
    ignoreAnnotations: true,
    supported: { 'dynamic-import': false },
    external: [...UNBUNDLED, ...NOT_INSTALLED],
    banner: { js: '(function (require) {' },
    footer: { js: '})' },
    plugins: [inPlace(entry)],
    logLevel: 'error',
  });
  const launcher = join(directory, 'main.cjs');
  copyFileSync('test/support/jest/launcher.cjs', launcher);
  symlinkSync(resolve('node_modules'), join(directory, 'node_modules'));
  await runOrThrow({ file: process.execPath, args: [launcher] });
  return launcher;
}
