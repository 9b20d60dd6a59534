// Ships in dist/bundles, and loads the bundles beside it with the bytecode that the build saved.
// Compiling is most of the start-up, and Node 20 has no cache of its own for it.
const { existsSync, readFileSync } = require('node:fs');
const { isBuiltin } = require('node:module');
const { join } = require('node:path');
const { Script } = require('node:vm');

const modules = new Map();

const fileOf = (name) => join(__dirname, `${name.replaceAll('/', '+')}.cjs`);

/** Bytecode is for one build of Node. Any other finds none, and compiles as usual. */
const bytecodeOf = (name) => `${fileOf(name)}.${process.version}-${process.arch}.bytecode`;

function compile(name) {
  const filename = fileOf(name);
  const cachedData = existsSync(bytecodeOf(name)) ? readFileSync(bytecodeOf(name)) : undefined;
  const code = `(function (module, exports, require, __dirname) {${readFileSync(filename, 'utf8')}\n})`;
  return new Script(code, { filename, cachedData });
}

function load(name) {
  if (isBuiltin(name)) return require(name);
  if (!modules.has(name)) {
    const run = compile(name).runInThisContext();
    const module = { exports: {} };
    modules.set(name, module);
    run(module, module.exports, load, __dirname);
  }
  return modules.get(name).exports;
}

module.exports = { load, compile, bytecodeOf };
