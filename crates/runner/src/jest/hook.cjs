// ctsel inside jest. Node loads it first, and it adds a sequencer and a reporter to the configuration that jest reads.
// On the command line, they would take the place of the project's own.
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { Log, task } = require("./log.cjs");

/** What is known once jest has read its configuration. */
const state = { log: null, ownSequencer: null, core: null };

/** Changes what `jest-config` gives to `@jest/core`. In other programs, such as `npm`, it changes nothing. */
function install() {
  const load = Module._load;
  Module._load = function (request, parent, ...rest) {
    const loaded = load.call(this, request, parent, ...rest);
    if (request !== "jest-config" || !/@jest[\\/]core[\\/]/.test(parent?.filename)) {
      return loaded;
    }
    state.core = parent.filename;
    return { ...loaded, readConfigs: (argv, projects) => readConfigs(loaded, argv, projects) };
  };
}

async function readConfigs(jestConfig, argv, projects) {
  state.log = new Log();
  // Workers, and programs that tests start, go without the hook.
  process.env.NODE_OPTIONS = process.env.CTSEL_NODE_OPTIONS;

  const readAll = () => jestConfig.readConfigs({ ...argv, ...forcedOptions(argv) }, projects);
  const read = await (task.coverage ? require("./preload.cjs").readingSettings(readAll) : readAll());
  const own = read.globalConfig;
  state.ownSequencer = own.testSequencer;
  const globalConfig = Object.freeze({
    ...own,
    // A threshold is meant for the whole suite.
    coverageThreshold: undefined,
    reporters: [...(own.reporters ?? [["default", {}]]), [path.join(__dirname, "reporter.cjs"), {}]],
    testSequencer: path.join(__dirname, "sequencer.cjs"),
  });
  return { ...read, globalConfig };
}

/** The options that win over the user's. */
function forcedOptions(argv) {
  const options = {};
  if (task.jobs && argv.maxWorkers === undefined) {
    options.maxWorkers = task.jobs;
  }
  if (task.coverage) {
    Object.assign(options, {
      bail: 0,
      // A cached transform would hide what the transformer reads.
      cache: false,
      // With this, jest writes no snapshots.
      ci: true,
      collectCoverage: true,
      coverage: true,
      coverageDirectory: path.join(task.coverage, "merged"),
      // V8's coverage reaches no reporter by file.
      coverageProvider: "babel",
      coverageReporters: ["none"],
      reporters: argv.reporters ?? ["default"],
    });
  }
  return options;
}

/** Loads a package that `@jest/core` depends on. Each package on the way is looked up from the one before it. */
function fromJest(...packages) {
  let file = fs.realpathSync(state.core);
  for (const name of packages) {
    file = require.resolve(name, { paths: [path.dirname(file)] });
  }
  return require(file);
}

install();
module.exports = { state, fromJest };
