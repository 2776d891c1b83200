// Notes what is read, listed or looked for through `fs`.
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { LOADER, intercept, packageFolderOf, callingPackage } = require("./calls.cjs");
const { task, work, note, noteFile } = require("./journal.cjs");

/** The functions whose first argument is a path that they depend on. */
const FUNCTIONS = {
  read: ["readFile", "open", "openAsBlob", "createReadStream", "copyFile", "link", "rename"],
  listed: ["readdir", "opendir"],
  sought: ["access", "exists", "stat", "lstat", "readlink", "realpath"],
  copied: ["cp"],
};

/** The parts of the runners that find tests, load modules and report. What they load is noted by the runner's own hook. */
const RUNNERS = new RegExp(
  "^(jest-(cli|haste-map|message-util|resolve|runner|runtime|util)|@jest/(core|reporters|test-sequencer|transform)" +
    "|source-map-support|walker|vitest|@vitest/.*|vite|vite-node)$",
);

/** Each tells whether an access, given as its kind, its path and the calling package, is accounted for elsewhere. */
const exemptions = [];

/** Taken before the spy is in them. */
const { existsSync } = fs;
const realPathOf = fs.realpathSync.native;
const realFolders = new Map();

function pathOf(argument) {
  if (argument?.protocol === "file:") {
    return fileURLToPath(argument.href);
  }
  return typeof argument === "string" || Buffer.isBuffer(argument) ? path.resolve(String(argument)) : undefined;
}

function isOnlyWritten(flags) {
  if (typeof flags === "number") {
    return (flags & fs.constants.O_WRONLY) !== 0;
  }
  return typeof flags === "string" && (flags.includes("w") || (flags.includes("a") && !flags.includes("+")));
}

/** A package of a workspace is reached through a link in `node_modules`. */
function pastPackageLink(file) {
  const folder = packageFolderOf(file);
  if (!folder) {
    return file;
  }
  if (!realFolders.has(folder)) {
    realFolders.set(folder, existsSync(folder) ? realPathOf(folder) : folder);
  }
  return realFolders.get(folder) + file.slice(folder.length);
}

function noteAccess(kind, file) {
  if (packageFolderOf(file)) {
    if (kind === "read" || kind === "copied") {
      noteFile(kind, file);
    }
    return;
  }
  if (!task.roots.some((root) => file.startsWith(root))) {
    return;
  }

  const caller = callingPackage();
  if (exemptions.some((isExempt) => isExempt(kind, file, caller))) {
    return;
  }
  if (caller === LOADER) {
    // Only here does a JSON file show that an ES module imports.
    if (kind === "read" && file.endsWith(".json")) {
      note("read", file);
    }
  } else if (RUNNERS.test(caller)) {
    if (work.phase === "test") {
      note(kind === "read" ? "fetched" : kind, file);
    }
  } else {
    const isForTool = kind === "read" && caller !== undefined && work.phase !== "test";
    note(isForTool ? "settings" : kind, file);
  }
}

function noteCall(kind, name, [first, options]) {
  const file = pathOf(first);
  if (!file || (name === "open" && isOnlyWritten(options))) {
    return;
  }
  noteAccess(kind === "listed" && options?.recursive ? "walked" : kind, pastPackageLink(file));
}

function spyOn(owner, method, kind, name) {
  intercept(owner, method, (call, args) => {
    if (work.phase !== "off") {
      try {
        noteCall(kind, name, args);
      } catch {
        // The function itself tells the caller what is wrong with the arguments.
      }
    }
    return call();
  });
}

function start() {
  for (const [kind, names] of Object.entries(FUNCTIONS)) {
    for (const name of names) {
      spyOn(fs, name, kind, name);
      spyOn(fs, `${name}Sync`, kind, name);
      spyOn(fs.promises, name, kind, name);
    }
  }
  intercept(process, "loadEnvFile", (call, [file]) => {
    note("read", pathOf(file ?? ".env"));
    return call();
  });
}

module.exports = { start, exemptions };
