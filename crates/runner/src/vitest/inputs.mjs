// Notes what only vitest knows of a test's inputs: its configuration, and the modules that Vite has transformed.
import { createRequire } from "node:module";
import path from "node:path";

const require = createRequire(import.meta.url);
const { intercept } = require("./spy/calls.cjs");
const { work, note, noteFile, forAllTests } = require("./spy/journal.cjs");

const CONFIGURATIONS = ["vitest.config", "vite.config", "vitest.workspace", "vitest.projects", "postcss.config", ".postcssrc"];

const serverOf = (project) => project.vite ?? project.server;

function noteSettings(project) {
  const { root, configFile, configFileDependencies, envDir, mode } = serverOf(project).config;
  for (const file of [configFile ?? [], configFileDependencies ?? []].flat().filter(Boolean)) {
    // An imported manifest is data, whatever it means to a package manager.
    noteFile(file.endsWith(".json") ? "read" : "settings", path.resolve(file));
  }
  for (const name of CONFIGURATIONS) {
    note("sought", path.join(root, name));
    note("settings", path.join(root, `${name}.json`));
  }
  for (const name of [".env", ".env.local", `.env.${mode}`, `.env.${mode}.local`]) {
    note("settings", path.join(envDir || root, name));
  }
}

/** The nodes of a project's module graphs that stand for files. */
function modulesOf(project) {
  const server = serverOf(project);
  const graphs = Object.values(server.environments ?? { server }).map(({ moduleGraph }) => moduleGraph);
  return graphs.flatMap((graph) => [...graph.idToModuleMap.values()]).filter(({ file }) => file && path.isAbsolute(file));
}

function noteModules(project) {
  for (const { id, file, transformResult, ssrTransformResult } of modulesOf(project)) {
    if (!transformResult && !ssrTransformResult) {
      note("module", file);
      continue;
    }
    noteFile("source", file);
    // With a query, as in `?raw`, a file is also data.
    if (id.includes("?")) {
      noteFile("read", file);
    }
  }
}

/** An environment of the project's own is loaded before the measuring starts. */
function noteEnvironment(project) {
  const file = path.resolve(project.config.root, project.config.environment);
  const modules = new Set(modulesOf(project).filter((module) => path.resolve(module.file) === file));
  modules.forEach((module) => noteFile("settings", module.file));
  for (const module of modules) {
    noteFile("unmeasured", module.file);
    module.importedModules.forEach((imported) => imported.file && modules.add(imported));
  }
}

/** What ran in vitest's own process: global set-ups, their teardowns and reporters. */
function noteRunInVitest({ runner, config }) {
  const files = runner?.evaluatedModules?.fileToModulesMap.keys() ?? runner?.moduleCache?.keys() ?? [];
  for (const file of [...files].filter((file) => path.isAbsolute(file))) {
    noteFile("unmeasured", file);
  }
  [config.globalSetup ?? []].flat().forEach((file) => noteFile("settings", file));
}

function sharesModules({ pool, isolate, poolOptions }) {
  return !pool.startsWith("vm") && (poolOptions?.[pool]?.isolate ?? isolate) === false;
}

export class Inputs {
  /** Made once vitest has its configuration. */
  constructor(vitest) {
    this.vitest = vitest;
    this.projects = [...new Set([vitest.getRootProject?.() ?? vitest.getCoreWorkspaceProject(), ...vitest.projects])];
    this.projects.forEach(noteSettings);
    if (work.phase === "off") {
      note("anything");
    }
    // Next, vitest looks for tests.
    work.phase = "off";

    // The reports also read and transform files that no test has loaded.
    intercept(vitest.coverageProvider, "generateCoverage", (call) => {
      this.projects.forEach(noteModules);
      this.projects.forEach(noteEnvironment);
      return forAllTests("off", call);
    });
    intercept(vitest.coverageProvider, "reportCoverage", (call) => forAllTests("off", call));
    for (const project of this.projects) {
      intercept(project, "close", (call) => {
        noteRunInVitest(project);
        return call();
      });
    }
  }

  /** These turns of the one test are about to run. */
  start(specifications) {
    work.phase = "test";
    for (const specification of specifications) {
      const { config } = specification.project.workspaceProject ?? specification.project;
      if (specification.pool === "typescript") {
        // It has no worker. The compiler is followed like any other program.
        note("started");
      } else if (sharesModules(config)) {
        note("sharesModules", config.name ?? "");
      }
    }
  }
}
