const typescript = {
  jsc: {
    target: 'esnext',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields: false },
  },
};

const common = {
  testEnvironment: '<rootDir>/test/support/jest/environment.js',
  setupFiles: ['reflect-metadata'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    '^#cache$': '<rootDir>/libs/cache/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  modulePathIgnorePatterns: [
    '<rootDir>/(libs/[^/]+/)?dist/',
    '<rootDir>/examples/shop/',
    '<rootDir>/bench/peers/',
  ],
  transform: { '\\.ts$': ['@swc/jest', typescript] },
};

export default {
  testTimeout: 120_000,
  // Most suites wait on other processes, so three workers pay off even on two cores.
  maxWorkers: 3,
  testSequencer: './test/support/jest/sequencer.js',
  projects: [
    {
      ...common,
      displayName: 'unit',
      testMatch: ['<rootDir>/{src,libs,console,bench,test/support}/**/*.spec.ts'],
    },
    {
      ...common,
      displayName: 'e2e',
      testMatch: ['<rootDir>/{examples,test}/**/*.spec.ts'],
      testPathIgnorePatterns: ['/node_modules/', '<rootDir>/test/support/'],
      globalSetup: '<rootDir>/test/support/jest/global-setup.js',
      globalTeardown: '<rootDir>/test/support/jest/global-teardown.js',
    },
  ],
};
