// Runs the bundle.js beside it. The first run only compiles all of it and keeps the bytecode.
/* global process, __dirname */
const { existsSync, readFileSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { setFlagsFromString } = process.getBuiltinModule('node:v8');
const { Script } = process.getBuiltinModule('node:vm');

const [filename, bytecode] = [`${__dirname}/bundle.js`, `${__dirname}/bytecode`];
const source = readFileSync(filename, 'utf8');

if (!existsSync(bytecode)) {
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  // V8 takes bytecode only under the flags that it was saved with.
  setFlagsFromString('--lazy');
  writeFileSync(bytecode, script.createCachedData());
} else {
  new Script(source, { filename, cachedData: readFileSync(bytecode) }).runInThisContext()(require);
}
