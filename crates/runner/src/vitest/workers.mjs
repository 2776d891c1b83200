// Times the start of a worker. vitest gives each file a new one, and counts that in no file's time.
import { loadingMillisecondsOf } from "./result.mjs";

/** Whether a project starts a worker for each file. Otherwise that is part of vitest's own start. */
function isolatesFiles({ pool, isolate, poolOptions, browser }) {
  const options = poolOptions?.[pool] ?? {};
  const isSingle = options.singleFork || options.singleThread;
  return ["forks", "threads"].includes(pool) && (options.isolate ?? isolate) && !isSingle && !browser?.enabled;
}

export class WorkerClock {
  /** vitest starts its first worker right after the global set-up. */
  constructor(vitest) {
    this.vitest = vitest;
    const setUp = vitest.initializeGlobalSetup?.bind(vitest);
    vitest.initializeGlobalSetup = async (specifications) => {
      await setUp?.(specifications);
      this.poolStart = Date.now();
    };
  }

  /** The seconds until the first file began to load. Later files also wait for each other, so this stands for all. */
  secondsToFirstFile(files) {
    let first = Infinity;
    for (const file of files.filter(({ result }) => result?.startTime)) {
      first = Math.min(first, file.result.startTime - loadingMillisecondsOf(file));
    }
    const seconds = (first - this.poolStart) / 1000;
    return Number.isFinite(seconds) ? Math.max(seconds, 0) : 0;
  }

  hasOwnWorker(file) {
    const project = this.vitest.projects.find(({ config }) => (config.name || "") === (file.projectName || ""));
    return Boolean(project && isolatesFiles(project.config));
  }
}
