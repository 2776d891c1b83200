// ctsel's jest reporter: it logs each test file's outcome, and saves its coverage before jest merges it with the rest.
const fs = require("node:fs");
const path = require("node:path");

/** Loads a package that jest's reporters depend on. Each package on the way is looked up from the one before it. */
function fromJest(name) {
  let file = fs.realpathSync(process.argv[1]);
  for (const dependency of ["jest-cli", "@jest/core", "@jest/reporters", name]) {
    file = require.resolve(dependency, { paths: [path.dirname(file)] });
  }
  return require(file);
}

/** Coverage in the lines of the source, where a transformer such as ts-jest came before the instrumenter. */
async function inSourceLines(coverage) {
  const hasSourceMaps = Object.values(coverage).some((file) => file.inputSourceMap);
  if (!hasSourceMaps) {
    return coverage;
  }
  const map = fromJest("istanbul-lib-coverage").createCoverageMap(coverage);
  const sourceMaps = fromJest("istanbul-lib-source-maps").createSourceMapStore();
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

module.exports = class {
  count = 0;

  async onTestResult(_, result) {
    const coverageFile = path.join(process.env.CTSEL_COVERAGE, `${this.count}.json`);
    this.count += 1;

    // A copy, since jest goes on adding to these objects.
    const copy = JSON.parse(JSON.stringify(result.coverage ?? {}));
    const coverage = await inSourceLines(copy);
    fs.writeFileSync(coverageFile, JSON.stringify(coverage));

    const event = {
      test: result.testFilePath,
      outcome: outcomeOf(result),
      seconds: (result.perfStats.end - result.perfStats.start) / 1000,
      coverage: coverageFile,
    };
    fs.appendFileSync(path.join(process.env.CTSEL_EVENTS, "log"), `${JSON.stringify(event)}\n`);
  }
};
