// Follows the threads and programs that are started. Node gets the spy too, and any other program ctsel's watcher.
const { ChildProcess } = require("node:child_process");
const { accessSync, constants, statSync } = require("node:fs");
const path = require("node:path");
const threads = require("node:worker_threads");
const { intercept, callingPackage } = require("./calls.cjs");
const { task, work, thread, note } = require("./journal.cjs");

/** The programs that these start for a runner work on modules that its hook notes, and would list every folder above those. */
const BUNDLERS = /^(esbuild|vite|rollup|rolldown|detect-libc)$/;

const inherited = { NODE_OPTIONS: task.preload, CTSEL_SPY_TASK: process.env.CTSEL_SPY_TASK };

/** The variables of a child, with those that start the spy in it. */
function withSpy(variables) {
  const isWorker = work.phase !== "test" && callingPackage() === "jest-worker";
  // A global set-up's programs are like a test's, but count for all.
  const ownPhase = work.phase === "settings" ? "settings" : "test";
  const phase = isWorker ? "runner" : ownPhase;
  const ownOptions = variables.NODE_OPTIONS ?? "";
  return {
    ...variables,
    ...inherited,
    NODE_OPTIONS: ownOptions.includes(inherited.NODE_OPTIONS) ? ownOptions : `${inherited.NODE_OPTIONS} ${ownOptions}`,
    CTSEL_SPY_WORK: JSON.stringify({ test: work.test, phase }),
  };
}

function variablesOf(pairs) {
  const entries = pairs.map((pair) => [pair.slice(0, pair.indexOf("=", 1)), pair.slice(pair.indexOf("=", 1) + 1)]);
  return Object.fromEntries(entries);
}

function isProgram(file) {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The file that a start would run, if there is one. */
function programOf({ file, cwd }, variables) {
  const folders = file.includes("/") ? [""] : (variables.PATH ?? "/usr/bin:/bin").split(path.delimiter);
  return folders.map((folder) => path.resolve(cwd ?? "", folder, file)).find(isProgram);
}

/** Changes the options with which Node starts a process. */
function follow(options) {
  const variables = variablesOf(options.envPairs ?? []);
  const isNode = options.file === process.execPath || /^node(\.exe)?$/.test(path.basename(options.file));
  if (isNode) {
    options.envPairs = Object.entries(withSpy(variables)).map(([name, value]) => `${name}=${value}`);
    const envFiles = options.args.flatMap((word) => /^--env-file[\w-]*=(.+)/.exec(word)?.[1] ?? []);
    envFiles.forEach((file) => note("read", path.resolve(options.cwd ?? "", file)));
    return;
  }
  const mayTransform = thread.isRunner && work.test === null && work.phase !== "runner";
  if (work.phase === "off" || (mayTransform && BUNDLERS.test(callingPackage()))) {
    return;
  }

  // The watcher cannot give a program another name than its own.
  if (task.watcher.length === 0 || options.args[0] !== options.file) {
    note("anything");
  } else if (programOf(options, variables)) {
    note("watched", options.args.join("\0"));
    options.args = [...task.watcher, ...options.args];
    options.file = task.watcher[0];
    options.envPairs = options.envPairs?.filter((pair) => !pair.startsWith("CTSEL_SPY_WORK="));
  } else {
    // It must fail to start as it would without ctsel.
    note("sought", path.resolve(options.cwd ?? "", options.file));
  }
}

function spyOnProcesses() {
  intercept(ChildProcess.prototype, "spawn", (call, args, child) => {
    const [asked] = args;
    args[0] = { ...asked };
    follow(args[0]);
    const result = call();
    Object.assign(child, { spawnfile: asked.file, spawnargs: asked.args });
    return result;
  });

  // All three synchronous functions end here, and nowhere else can they be met with their options in one form.
  intercept(process.binding("spawn_sync"), "spawn", (call, args) => {
    args[0] = { ...args[0] };
    follow(args[0]);
    return call();
  });
}

function spyOnThreads() {
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, [script, options], target) {
      // Node is stricter with the options in variables that are given, so none are given that were not.
      if (!options?.env || options.env === threads.SHARE_ENV) {
        Object.assign(process.env, withSpy({ NODE_OPTIONS: process.env.NODE_OPTIONS }));
        return Reflect.construct(Worker, [script, options], target);
      }
      return Reflect.construct(Worker, [script, { ...options, env: withSpy(options.env) }], target);
    },
  });
}

function start() {
  spyOnProcesses();
  spyOnThreads();
}

module.exports = { start };
