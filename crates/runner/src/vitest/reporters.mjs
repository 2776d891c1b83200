// Makes the reporters of the project's configuration, which vitest drops when the command line names one.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** Imports a module as the running copy of vitest would. */
function load(name) {
  const { resolve } = createRequire(realpathSync(process.argv[1]));
  return import(/* @vite-ignore */ pathToFileURL(resolve(name)).href);
}

/** The options as the project wrote them. vitest 5 does not keep them, so its file is read again. */
async function writtenOptions(vitest) {
  const { test, configFile, mode, root, inlineConfig } = (vitest.vite ?? vitest.server).config;
  if (test !== vitest.config) {
    return test;
  }
  if (!configFile) {
    return undefined;
  }
  const { loadConfigFromFile } = await load("vite");
  const environment = { command: "serve", mode };
  const loaded = await loadConfigFromFile(environment, configFile, root, "silent", undefined, inlineConfig.configLoader);
  return loaded.config.test;
}

/** The classes of vitest's own reporters, by name. */
async function builtInReporters() {
  return (await load("vitest/node")).ReportersMap ?? (await load("vitest/reporters")).ReportersMap;
}

/** `reference` is a reporter, a name or a path, or one of the last two with options. */
async function make(reference, builtIn, vitest) {
  const [name, options = {}] = Array.isArray(reference) ? reference : [reference];
  if (typeof name !== "string") {
    return name;
  }
  if (name in builtIn) {
    return new builtIn[name](options);
  }
  const id = name === "html" ? "@vitest/ui/reporter" : name;
  const loaded = await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id));
  return new loaded.default(options);
}

export async function configuredReporters(vitest) {
  const options = await writtenOptions(vitest);
  const references = [options?.reporters ?? []].flat();
  if (references.length === 0) {
    references.push("default");
    if (process.env.GITHUB_ACTIONS === "true") {
      references.push("github-actions");
    }
  }
  const builtIn = await builtInReporters();
  return Promise.all(references.map((reference) => make(reference, builtIn, vitest)));
}
