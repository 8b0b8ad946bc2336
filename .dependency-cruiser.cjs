/** From the top down. A folder may import from any lower layer. */
const service = [
  ['cli'],
  ['operations'],
  ['num-info', 'locks', 'tallies', 'api-keys'],
  ['grpc', 'edge', 'modules'],
  ['rate-limits'],
  ['http', 'idempotency', 'database'],
  ['access', 'telemetry'],
  ['config', 'common'],
];
const cache = [
  ['routes'],
  ['entities'],
  ['levels'],
  ['change-log'],
  ['database', 'redis'],
  ['common'],
];

function layered(root, layers) {
  const anyOf = (folders) => `^${root}/(${folders.join('|')})/`;
  const downward = layers.flatMap((layer, depth) =>
    layer.map((folder) => ({
      name: `${folder}-imports-downward`,
      from: { path: `^${root}/${folder}/` },
      to: {
        // `cli` starts the files at the root, which are above all other folders.
        path: folder === 'cli' ? `^${root}/.+/` : `^${root}/`,
        pathNot: anyOf([folder, ...layers.slice(depth + 1).flat()]),
      },
    })),
  );
  return [
    ...downward,
    {
      name: 'every-folder-has-a-layer',
      from: { path: `^${root}/.+/`, pathNot: anyOf(layers.flat()) },
      to: {},
    },
    {
      name: 'enter-folders-by-index',
      from: { path: `^(${root}/[^/]+/|${root}/[^/]+$|examples/)`, pathNot: '^src/main\\.ts$' },
      to: { path: `^${root}/[^/]+/`, pathNot: [`^${root}/[^/]+/index\\.ts$`, '^$1'] },
    },
  ];
}

const rules = [
  ...layered('src', service),
  ...layered('libs/cache/src', cache),
  { name: 'no-cycles', from: {}, to: { circular: true } },
  {
    name: 'the-cache-knows-nothing-of-its-host',
    from: { path: '^libs/' },
    to: { path: '^src/|fastify|grpc|swagger|class-validator|dotenv' },
  },
  {
    name: 'enter-the-cache-by-its-index',
    from: { path: '^src/', pathNot: 'sqlite-scan-process' },
    to: { path: '^libs/', pathNot: '^libs/cache/src/index\\.ts$' },
  },
  {
    name: 'the-console-uses-only-the-client',
    from: { path: '^console/' },
    to: { path: '^(src|libs)/', pathNot: '^libs/client/src/index\\.ts$' },
  },
  {
    name: 'private-parts-in-one-file',
    from: { path: '^(src|libs)/', pathNot: '-internals\\.ts$' },
    to: {
      path: 'node_modules/(@nestjs/(common|core|platform-fastify)|typeorm|ioredis|mysql2)/',
      pathNot: '/index\\.(m?js|d\\.ts)$',
    },
  },
  {
    name: 'no-dev-dependencies',
    from: { path: '^(src|libs)/' },
    to: { dependencyTypes: ['npm-dev'], dependencyTypesNot: ['type-only'], pathNot: '/@types/' },
  },
];

module.exports = {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    exclude: ['\\.spec\\.ts$', '^libs/[^/]+/dist/'],
    doNotFollow: 'node_modules',
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['source', 'import', 'node', 'default'],
    },
  },
};
