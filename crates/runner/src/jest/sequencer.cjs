// ctsel's jest sequencer. It stands around the project's own, and keeps the chosen files.
const { pathToFileURL } = require("node:url");
const { state } = require("./hook.cjs");
const { task } = require("./log.cjs");

const fileOf = (test) => test.path;

async function loadOwn(options) {
  const { default: exported } = await import(pathToFileURL(state.ownSequencer));
  const Own = exported.default ?? exported;
  return new Own(options);
}

module.exports = class {
  constructor(options) {
    this.loading = loadOwn(options);
    this.onlyFailures = options?.globalConfig?.onlyFailures;
  }

  async shard(tests, options) {
    const own = await this.loading;
    return own.shard(tests, options);
  }

  async sort(tests) {
    if (task.coverage) {
      require("./preload.cjs").testsAreFound();
    }
    this.own = await this.loading;
    const plain = this.onlyFailures ? await this.own.allFailedTests(tests) : tests;
    const chosen = await state.log.choose(plain, fileOf);
    // Otherwise jest would complain that it found no tests.
    if (chosen.length === 0 && (plain.length > 0 || task.choice.only)) {
      process.exit(0);
    }

    // jest's own sequencer also notes the files' last times, from which jest decides whether to start workers.
    const sorted = await this.own.sort(state.log.inPlanOrder(chosen, fileOf));
    const isDefault = /@jest[\\/]test-sequencer[\\/]/.test(state.ownSequencer);
    const followsPlan = task.choice === "ask" && (isDefault || task.exactOrder);
    return followsPlan ? state.log.inPlanOrder(sorted, fileOf) : sorted;
  }

  allFailedTests(tests) {
    return this.onlyFailures ? tests : this.own.allFailedTests(tests);
  }

  cacheResults(tests, results) {
    return this.own.cacheResults(tests, results);
  }
};
