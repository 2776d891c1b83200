// ctsel's jest reporter: it logs each test file's outcome, and saves its coverage before jest merges it with the rest.
const fs = require("node:fs");
const path = require("node:path");

/** Loads a package that jest itself depends on. */
function fromJest(name) {
  const resolve = (wanted, from) => require.resolve(wanted, { paths: [path.dirname(from)] });
  const start = fs.realpathSync(process.argv[1]);
  return require(["jest-cli", "@jest/core", "@jest/reporters", name].reduce((from, next) => resolve(next, from), start));
}

/** Coverage in the lines of the source, where a transformer such as ts-jest came before the instrumenter. */
async function inSourceLines(coverage) {
  if (!Object.values(coverage).some((file) => file.inputSourceMap)) return coverage;
  const map = fromJest("istanbul-lib-coverage").createCoverageMap(coverage);
  return fromJest("istanbul-lib-source-maps").createSourceMapStore().transformCoverage(map);
}

module.exports = class {
  count = 0;

  async onTestResult(_, result) {
    const coverage = path.join(process.env.CTSEL_COVERAGE, `${this.count++}.json`);
    // A copy, since jest goes on adding to these objects.
    fs.writeFileSync(coverage, JSON.stringify(await inSourceLines(JSON.parse(JSON.stringify(result.coverage ?? {})))));
    const failed = result.numFailingTests > 0 || result.testExecError;
    const retried = result.testResults.some((test) => test.invocations > 1);
    const event = {
      test: result.testFilePath,
      outcome: failed ? "failed" : result.skipped ? "skipped" : retried ? "flaky" : "passed",
      seconds: (result.perfStats.end - result.perfStats.start) / 1000,
      coverage,
    };
    fs.appendFileSync(path.join(process.env.CTSEL_EVENTS, "log"), `${JSON.stringify(event)}\n`);
  }
};
