// While ctsel records, Node loads this in jest, in its workers, and in the programs that tests start.
const Module = require("node:module");
const path = require("node:path");
const { intercept, packageOf } = require("./spy/calls.cjs");
const { work, note, noteFile, forAllTests } = require("./spy/journal.cjs");
const { noteRequest, noteImportsSoFar } = require("./spy/modules.cjs");
const spy = require("./spy/spy.cjs");
const types = require("./types.cjs");

const RESOLVING = ["resolveModule", "resolveModuleAsync"];
const IDENTIFYING = ["getModuleID", "getModuleIDAsync"];

const spiedOn = new WeakSet();
/** The running test's file, and those that it has loaded. It goes on loading while a transformer works for all tests. */
let running = null;
let hasRunTest = false;

function isNew(object) {
  return !spiedOn.has(object) && Boolean(spiedOn.add(object));
}

/** jest asks its transformer for each module that a test loads, whether or not a cache has the answer. */
function spyOnTransformer(prototype) {
  for (const name of ["transform", "transformAsync", "transformJson"]) {
    intercept(prototype, name, (call, [file, options]) => {
      if (running && !options?.isInternalModule) {
        noteFile(name === "transformJson" ? "read" : "source", file, running.test);
        running.loaded.add(file);
      }
      return call();
    });
  }
  // A transformer keeps what it reads, so that counts for all tests.
  for (const name of ["transformSource", "transformSourceAsync"]) {
    intercept(prototype, name, (call) => forAllTests("settings", call));
  }
}

function ancestorsOf(file, top) {
  const folder = path.dirname(file);
  return folder.startsWith(top) && folder !== file ? [folder, ...ancestorsOf(folder, top)] : [];
}

/** Notes where a new file would be taken in the place of what a request finds now. */
function noteRivals(config, importer, request) {
  if (!running || !request) {
    return;
  }
  const isPath = request.startsWith(".") || path.isAbsolute(request);
  if (isPath) {
    noteRequest(importer, request);
    const platforms = config.haste?.defaultPlatform ? [config.haste.defaultPlatform, "native"] : [];
    platforms.forEach((platform) => noteRequest(importer, `${request}.${platform}`));
    return;
  }

  const isOwn = !packageOf(importer);
  const nearby = isOwn ? ancestorsOf(importer, config.rootDir) : [];
  // A mock of a package needs no `jest.mock`.
  const folders = [...config.roots, ...nearby].map((folder) => path.join(folder, "__mocks__"));
  for (const name of config.moduleDirectories.filter((name) => name !== "node_modules")) {
    folders.push(...[config.rootDir, ...nearby].map((folder) => path.resolve(folder, name)));
  }
  folders.push(...(config.modulePaths ?? []));
  folders.forEach((folder) => note("sought", path.join(folder, request.replace(/^node:/, ""))));
  if (isOwn) {
    noteRequest(importer, request);
  }
}

/** A module's id holds its path. It is all that is asked of a module that a factory replaces. */
function notePathsIn(id) {
  const files = id.split(path.delimiter).filter((part) => path.isAbsolute(part) && !packageOf(part));
  files.forEach((file) => note("module", file));
  return id;
}

function spyOnResolver(resolver, config) {
  for (const name of RESOLVING) {
    intercept(resolver, name, (call, [importer, request]) => {
      noteRivals(config, importer, request);
      try {
        return call();
      } catch (error) {
        noteRequest(importer, request);
        throw error;
      }
    });
  }
  for (const name of IDENTIFYING) {
    intercept(resolver, name, (call, [, importer, request]) => {
      noteRivals(config, importer, request);
      const id = call();
      return typeof id === "string" ? notePathsIn(id) : id.then(notePathsIn);
    });
  }
}

/** jest makes a runtime for each test file, and tears it down after the file's last hook. */
function recording(Runtime) {
  return class extends Runtime {
    constructor(config, environment, resolver, ...rest) {
      super(config, environment, resolver, ...rest);
      const transformer = [this._scriptTransformer, ...rest].find((part) => part?.transformJson);
      noticeTransformer(transformer);
      if (isNew(resolver)) {
        spyOnResolver(resolver, config);
      }
      // An environment's module outlives the test, and may keep what it reads.
      intercept(environment, "setup", (call) => forAllTests("runner", call));

      running = { test: this._testPath, loaded: new Set() };
      Object.assign(work, { test: this._testPath, phase: "test" });
      note(transformer ? "started" : "anything");
    }

    teardown() {
      types.noteChecked(running?.loaded ?? []);
      running = null;
      Object.assign(work, { test: null, phase: "runner" });
      // A worker may be killed in the end. By now it has its environment and its transformers.
      if (!hasRunTest) {
        hasRunTest = true;
        noteImportsSoFar();
      }
      return super.teardown();
    }
  };
}

function noticeTransformer(transformer) {
  const prototype = transformer && Object.getPrototypeOf(transformer);
  if (prototype && isNew(prototype)) {
    spyOnTransformer(prototype);
  }
}

function spyOnJest() {
  intercept(Module, "_load", (call, [request, parent]) => {
    const exported = call();
    const importer = packageOf(parent?.filename);
    if (request === "jest-runtime" && importer === "jest-runner") {
      return exported.default ? { ...exported, __esModule: true, default: recording(exported.default) } : recording(exported);
    }
    if (importer === "jest-runtime" && request.endsWith(".node")) {
      note("unseenReads");
    }
    return importer === "ts-jest" && exported?.createLanguageService ? types.spyingOn(exported) : exported;
  });
}

/** Starts the spy in jest's own process, or in a worker. */
function startInRunner(phase) {
  spy.start({ test: null, phase }, { isRunner: true });
  spyOnJest();
}

const inherited = spy.inheritedWork();
if (inherited?.phase === "runner") {
  startInRunner("runner");
} else if (inherited) {
  spy.start(inherited, { isRunner: false });
}

/** Calls `read`, which reads jest's configuration. */
async function readingSettings(read) {
  startInRunner("settings");
  const settings = await read();
  // Next, jest looks for tests and modules.
  work.phase = "off";
  return settings;
}

/** From here on, the global set-up may run. */
function testsAreFound() {
  work.phase = "runner";
}

module.exports = { readingSettings, testsAreFound };
