// Notes the modules that Node itself loads. No runner measures their lines.
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { intercept, packageOf } = require("./calls.cjs");
const { work, thread, note, noteFile } = require("./journal.cjs");

/** `importer` is unknown for an ES module. */
function noteLoaded(file, importer) {
  const test = thread.isRunner ? null : work.test;
  // What a tool loads, it uses by names that the project's code does not show.
  const isForTool = thread.isRunner && (!importer || packageOf(importer));
  if (file.endsWith(".json")) {
    noteFile(isForTool ? "settings" : "read", file, test);
  } else {
    noteFile(isForTool || work.phase === "settings" ? "settings" : "unmeasured", file, test);
  }
}

/** A request for a module, whether or not one is found. */
function noteRequest(importer, request, test = work.test) {
  if (request.startsWith(".") || path.isAbsolute(request)) {
    if (!packageOf(importer)) {
      note("module", path.resolve(path.dirname(importer), request), test);
    }
  } else if (!Module.isBuiltin?.(request)) {
    note("named", request, test);
  }
}

function spyOnRequire() {
  intercept(Module.prototype, "load", (call, [file], module) => {
    noteLoaded(file, module.parent?.filename);
    return call();
  });
  intercept(Module, "_resolveFilename", (call, [request, parent]) => {
    const test = thread.isRunner ? null : work.test;
    const isNoted = typeof request === "string" && parent?.filename;
    if (isNoted && !packageOf(parent.filename) && !parent.filename.startsWith(path.dirname(__dirname))) {
      noteRequest(parent.filename, request, test);
    }
    try {
      return call();
    } catch (error) {
      // An optional package acts by being there.
      if (isNoted && work.phase === "test") {
        noteRequest(parent.filename, request, test);
      }
      throw error;
    }
  });
}

/** The inspector is the one way to see ES modules that every version of Node has, and it changes no loading. */
function spyOnImport() {
  const session = new (require("node:inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => {
    const { isModule, url, executionContextAuxData } = params;
    // A runner's own loader puts modules in a context of their own.
    if (isModule && url.startsWith("file:") && executionContextAuxData?.isDefault !== false) {
      noteLoaded(fileURLToPath(url));
    }
  });
  session.post("Debugger.enable", { maxScriptsCacheSize: 0 });
  session.post("Debugger.setSkipAllPauses", { skip: true });
  return session;
}

/** In a runner, the inspector would slow every test down. ES modules stay loaded, so one look at the end shows them all. */
function noteImportsSoFar() {
  spyOnImport().disconnect();
}

function start() {
  Object.keys(require.cache).forEach((file) => noteLoaded(file));
  spyOnRequire();
  if (thread.isRunner) {
    process.on("exit", noteImportsSoFar);
    return;
  }
  spyOnImport();
  // An addon reads files without `fs`.
  intercept(process, "dlopen", (call) => {
    if (work.phase === "test") {
      note("unseenReads");
    }
    return call();
  });
}

module.exports = { start, noteRequest, noteImportsSoFar };
