import { globSync, readFileSync } from 'node:fs';
import { env } from 'node:process';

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

// `npm test` stays under ten minutes by leaving these to `test:mysql` and `test:packages`.
const isOfGroups = (file) => /\/(clusters|group)\.spec/.test(file);
const isOfPackages = (file) => file.endsWith('/package.spec.ts');
const dependsOnEngine = (file) =>
  !/\/(package|confinement)\.spec/.test(file) && /\bstacks\b/.test(readFileSync(file, 'utf8'));
const SUITES = {
  usual: (file) => !isOfGroups(file) && !isOfPackages(file),
  mysql: (file) => isOfGroups(file) || dependsOnEngine(file),
  packages: isOfPackages,
};
const suite = env.TEST_SUITE ?? 'usual';
const leftOut = globSync(
  `${import.meta.dirname}/{test/!(support),examples/products}/**/*.spec.ts`,
).filter((file) => !SUITES[suite](file));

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
      testPathIgnorePatterns: [
        '/node_modules/',
        '<rootDir>/test/support/',
        ...leftOut.map(RegExp.escape),
      ],
      globalSetup: '<rootDir>/test/support/jest/global-setup.js',
      globalTeardown: '<rootDir>/test/support/jest/global-teardown.js',
    },
  ],
};
