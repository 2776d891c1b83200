// Writes down what this thread depends on, for `journal.rs`. Each note is written at once, so a killed process loses none.
const { openSync, writeSync } = require("node:fs");
const path = require("node:path");
const { packageFolderOf } = require("./calls.cjs");

const task = JSON.parse(process.env.CTSEL_SPY_TASK);

/**
 * On whose behalf the thread works now.
 *
 * `test` is a test's file, or null for all tests of this start. `phase` is one of:
 * - "settings": the runner reads its configuration, or a transformer reads its own.
 * - "runner": the runner does anything else, such as a global set-up.
 * - "test": a test runs, or a program that one has started.
 * - "off": the runner looks for tests or writes reports, and only the modules that it loads count.
 */
const work = { test: null, phase: "off" };

/** A runner's own thread keeps its modules from one test to the next. */
const thread = { isRunner: false };

/** The calls of `forAllTests` that have not ended, and the work that they broke into. */
const pending = { count: 0, before: null };

const known = new Set();
let descriptor;
let unwritten = "";

/** Called before a test can replace the file system. */
function open() {
  const { threadId } = require("node:worker_threads");
  descriptor = openSync(path.join(task.journals, `${process.pid}-${threadId}`), "a");
}

/** `kind` is a `Kind` of `journal.rs`, and `what` is mostly an absolute path. */
function note(kind, what = "", test = work.test) {
  const line = `${JSON.stringify({ test, kind, what })}\n`;
  if (descriptor === undefined || known.has(line)) {
    return;
  }
  known.add(line);
  unwritten += line;
  try {
    writeSync(descriptor, unwritten);
    unwritten = "";
  } catch {
    // A mock of the file system is in the way, so the line goes with the next one.
  }
}

/** Notes a file of the project as `kind`, and any other by its package. */
function noteFile(kind, file, test = work.test) {
  const folder = packageFolderOf(file);
  const kindOfPackage = thread.isRunner && kind !== "source" ? "tool" : "installed";
  note(folder ? kindOfPackage : kind, folder ?? file, test);
}

/** Calls `action` in another phase, on behalf of all tests. A promise that it returns prolongs that. */
function forAllTests(phase, action) {
  // Actions may overlap, so the last one to end gives the thread back.
  if (pending.count === 0) {
    pending.before = { ...work };
  }
  pending.count += 1;
  Object.assign(work, { test: null, phase });
  const end = () => {
    pending.count -= 1;
    if (pending.count === 0) {
      Object.assign(work, pending.before);
    }
  };

  let result;
  try {
    result = action();
  } finally {
    if (typeof result?.then === "function") {
      result.then(end, end);
    } else {
      end();
    }
  }
  return result;
}

module.exports = { task, work, thread, open, note, noteFile, forAllTests };
