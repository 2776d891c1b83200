// While ctsel records, Node loads this in vitest, in its workers, and in the programs that tests start.
const { existsSync, realpathSync } = require("node:fs");
const { packageOf } = require("./spy/calls.cjs");
const { note } = require("./spy/journal.cjs");
const spy = require("./spy/spy.cjs");

function isVitest(script) {
  return existsSync(script ?? "") && packageOf(realpathSync(script)) === "vitest";
}

const inherited = spy.inheritedWork();
if (inherited) {
  spy.start(inherited, { isRunner: false });
  if (inherited.phase === "test") {
    note("started");
  }
} else if (isVitest(process.argv[1])) {
  spy.start({ test: null, phase: "settings" }, { isRunner: true });
}
