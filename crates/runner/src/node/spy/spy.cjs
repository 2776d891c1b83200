// The spy notes what a thread of Node loads, reads and starts. It sleeps in a program such as `npm`, until a runner starts it.
const { syncBuiltinESMExports } = require("node:module");
const children = require("./children.cjs");
const files = require("./files.cjs");
const journal = require("./journal.cjs");
const modules = require("./modules.cjs");

let isStarted = false;

/** What the parent asks of this thread, if the parent has a spy. */
function inheritedWork() {
  return process.env.CTSEL_SPY_WORK && JSON.parse(process.env.CTSEL_SPY_WORK);
}

/** `isRunner` says that the thread is the runner's own, and outlives a test. */
function start(work, { isRunner }) {
  Object.assign(journal.work, work);
  if (isStarted) {
    return;
  }
  isStarted = true;
  try {
    journal.open();
  } catch {
    // The recording has ended, and this is a program that a test left behind.
    return;
  }
  journal.thread.isRunner = isRunner;
  modules.start();
  children.start();
  syncBuiltinESMExports();
}

// A package such as graceful-fs copies the functions as it loads, which may be before the spy starts.
files.start();

module.exports = { start, inheritedWork };
