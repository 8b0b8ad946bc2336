/** From the top down. A folder may import from any lower layer. */
const layers = [
  ['cli'],
  ['num-info', 'locks', 'limits', 'tallies', 'edge', 'health', 'grpc'],
  ['entities'],
  ['cache'],
  ['http', 'changes', 'idempotency'],
  ['database', 'redis'],
  ['access', 'metrics', 'logging'],
  ['config', 'common'],
];

/** The only imports within a layer. */
const sideways = {
  'num-info': ['grpc', 'limits'],
  grpc: ['limits'],
  health: ['num-info', 'grpc'],
  config: ['common'],
};

const anyOf = (folders) => `^src/(${folders.join('|')})/`;

const oneWay = layers.flatMap((layer, depth) =>
  layer.map((folder) => ({
    name: `${folder}-imports-downward`,
    from: { path: `^src/${folder}/` },
    to: {
      // The files at the root of src are in the top layer, with cli.
      path: depth === 0 ? '^src/.+/' : '^src/',
      pathNot: anyOf([folder, ...(sideways[folder] ?? []), ...layers.slice(depth + 1).flat()]),
    },
  })),
);

const rules = [
  ...oneWay,
  { name: 'no-cycles', from: {}, to: { circular: true } },
  {
    name: 'every-folder-has-a-layer',
    from: { path: '^src/.+/', pathNot: anyOf(layers.flat()) },
    to: {},
  },
  {
    name: 'enter-folders-by-index',
    from: { path: '^(src/[^/]+/|src/[^/]+$|examples/)' },
    to: { path: '^src/[^/]+/', pathNot: ['^src/[^/]+/index\\.ts$', '^$1'] },
  },
  {
    name: 'no-dev-dependencies',
    from: { path: '^src/' },
    to: { dependencyTypes: ['npm-dev'], dependencyTypesNot: ['type-only'], pathNot: '/@types/' },
  },
];

module.exports = {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    exclude: '\\.spec\\.ts$',
    doNotFollow: 'node_modules',
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'node', 'default'],
    },
  },
};
