// Steps in between a function and its callers, and tells who they are.
const MOST_FRAMES = 12;
/** These only pass a call on. */
const GO_BETWEENS = /[\\/]node_modules[\\/](graceful-fs|gensync)[\\/]/;
const PACKAGE = /.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;

/** Stands for Node's own loaders of modules, in the place of a package's name. */
const LOADER = "node:module";

/** Replaces a method by `around(call, args, self)`. `call` calls the original, with `args` as they are by then. */
function intercept(owner, name, around) {
  if (typeof owner?.[name] !== "function") {
    return;
  }
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => around(() => Reflect.apply(original, self, args), args, self),
  });
}

/** The installed package that holds a file, if any does. */
function packageOf(file) {
  return PACKAGE.exec(file ?? "")?.[1].replace("\\", "/");
}

/** That package's folder. */
function packageFolderOf(file) {
  return PACKAGE.exec(file)?.[0];
}

function filesOnStack() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_, frames) => frames.map((frame) => frame.getFileName());
    Error.stackTraceLimit = MOST_FRAMES;
    const { stack } = new Error();
    return Array.isArray(stack) ? stack : [];
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** The package that made the intercepted call. Undefined for the project's own code, and if the stack does not tell. */
function callingPackage() {
  for (const file of filesOnStack()) {
    if (file?.startsWith("node:internal/modules/")) {
      return LOADER;
    }
    const isPassedThrough = !file || file.startsWith("node:") || file.startsWith(__dirname) || GO_BETWEENS.test(file);
    if (!isPassedThrough) {
      return packageOf(file);
    }
  }
  return undefined;
}

module.exports = { LOADER, intercept, packageOf, packageFolderOf, callingPackage };
