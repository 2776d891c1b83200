// ts-jest checks the types of each file that a test loads. The test then depends on code that it neither runs nor loads.
const path = require("node:path");
const { exemptions } = require("./spy/files.cjs");
const { note, noteFile } = require("./spy/journal.cjs");

/** The checkers that ts-jest has made, each with its copy of TypeScript. */
const checkers = [];

/** ts-jest reads the whole project, for whichever test comes first. `noteChecked` gives each test its share. */
function isReadForChecking(kind, file, caller) {
  return (caller === "typescript" || caller === "ts-jest") && !file.endsWith(".json");
}

/** TypeScript as ts-jest gets it. */
function spyingOn(typescript) {
  if (!exemptions.includes(isReadForChecking)) {
    exemptions.push(isReadForChecking);
  }
  function createLanguageService(host, ...rest) {
    const service = typescript.createLanguageService(host, ...rest);
    checkers.push({ typescript, service });
    // A new file among these may declare something for all.
    host.getScriptFileNames().forEach((file) => note("listed", path.dirname(path.resolve(file)), null));
    return service;
  }
  // The original cannot be changed.
  const properties = Object.getOwnPropertyDescriptors(typescript);
  properties.createLanguageService = { value: createLanguageService, enumerable: true };
  return Object.defineProperties({}, properties);
}

/** The files that the types of these depend on, with themselves. */
function withImports(files, program) {
  const checker = program.getTypeChecker();
  const found = new Set(files);
  for (const file of found) {
    for (const request of file.imports ?? []) {
      const declarations = checker.getSymbolAtLocation(request)?.declarations ?? [];
      declarations.forEach((declaration) => found.add(declaration.getSourceFile()));
    }
  }
  return found;
}

/** Notes what was checked for the running test, which has loaded these files. */
function noteChecked(loaded) {
  for (const { typescript, service } of checkers) {
    const program = service.getProgram();
    const checked = [...loaded].flatMap((file) => program.getSourceFile(file) ?? []);
    if (checked.length === 0) {
      continue;
    }
    const isGlobal = (file) => !typescript.isExternalModule(file) || file.moduleAugmentations?.length > 0;
    for (const { fileName } of withImports([...checked, ...program.getSourceFiles().filter(isGlobal)], program)) {
      noteFile("source", path.resolve(fileName));
    }
    note("unseenLines");
  }
}

module.exports = { spyingOn, noteChecked };
