// ctsel's jest reporter: it logs each test file's outcome, and saves its coverage before jest merges it with the rest.
const fs = require("node:fs");
const path = require("node:path");
const { state, fromJest } = require("./hook.cjs");
const { task } = require("./log.cjs");

/** Coverage in the lines of the source, where a transformer such as ts-jest came before the instrumenter. */
async function inSourceLines(coverage) {
  const hasSourceMaps = Object.values(coverage).some((file) => file.inputSourceMap);
  if (!hasSourceMaps) {
    return coverage;
  }
  const map = fromJest("@jest/reporters", "istanbul-lib-coverage").createCoverageMap(coverage);
  const sourceMaps = fromJest("@jest/reporters", "istanbul-lib-source-maps").createSourceMapStore();
  return sourceMaps.transformCoverage(map);
}

function outcomeOf(result) {
  if (result.numFailingTests > 0 || result.testExecError) {
    return "failed";
  }
  if (result.skipped) {
    return "skipped";
  }
  const wasRetried = result.testResults.some((test) => test.invocations > 1);
  return wasRetried ? "flaky" : "passed";
}

/** From before the file's environment is set up until after its last hook. jest's clock is outside the tests' reach. */
function secondsOf({ perfStats }) {
  const start = perfStats.loadTestEnvironmentStart || perfStats.start;
  // A file that fails to load has no times.
  return start ? (perfStats.end - start) / 1000 : undefined;
}

module.exports = class {
  count = 0;

  async onTestResult(test, result) {
    const coverage = task.coverage ? await this.saveCoverage(result) : undefined;
    state.log.ended(test.path, { outcome: outcomeOf(result), seconds: secondsOf(result), coverage });
  }

  async saveCoverage(result) {
    const file = path.join(task.coverage, `${this.count}.json`);
    this.count += 1;

    // A copy, since jest goes on adding to these objects.
    const copy = JSON.parse(JSON.stringify(result.coverage ?? {}));
    fs.writeFileSync(file, JSON.stringify(await inSourceLines(copy)));
    return file;
  }
};
