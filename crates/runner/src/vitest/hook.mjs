// ctsel inside vitest. It comes in as a reporter, keeps the chosen files, and logs how each ends.
import { createRequire } from "node:module";
import { configuredReporters } from "./reporters.mjs";
import { resultOf } from "./result.mjs";
import { WorkerClock } from "./workers.mjs";

const { Log, task } = createRequire(import.meta.url)("./log.cjs");

const fileOf = (specification) => specification.moduleId;

export default class Hook {
  log = new Log();
  wasSharded = false;

  async onInit(vitest) {
    this.vitest = vitest;
    this.shard = vitest.config.shard;
    this.workers = new WorkerClock(vitest);
    this.noticeSharding();
    if (task.coverage) {
      vitest.projects.forEach((project) => (project.config.bail = 0));
      const { Inputs } = await import("./inputs.mjs");
      this.inputs = new Inputs(vitest);
    }
    const runFiles = vitest.runFiles.bind(vitest);
    vitest.runFiles = (found, isWhole) => this.runChosen(found, (chosen) => runFiles(chosen, isWhole));

    // A threshold is meant for the whole suite.
    if (vitest.coverageProvider?.options) {
      vitest.coverageProvider.options.thresholds = undefined;
    }

    // Reporters that the user names on the command line take the place of the configured ones.
    const others = vitest.reporters.filter((reporter) => reporter !== this);
    const restored = others.length === 0 && task.choice === "ask" ? await configuredReporters(vitest) : [];
    vitest.reporters = [this, ...others, ...restored];
    await Promise.all(restored.map((reporter) => reporter.onInit?.(vitest)));
  }

  /** vitest 5 applies `--shard` before it runs the files, and earlier versions while they do. */
  noticeSharding() {
    const hook = this;
    const { prototype } = this.vitest.config.sequence.sequencer;
    const { shard } = prototype;
    prototype.shard = function (specifications) {
      hook.wasSharded = true;
      return shard.call(this, specifications);
    };
  }

  async runChosen(found, run) {
    const { config } = this.vitest;
    const Sequencer = config.sequence.sequencer;
    const plain = this.shard && !this.wasSharded ? await new Sequencer(this.vitest).shard(found) : found;
    const chosen = await this.log.choose(plain, fileOf);
    if (chosen.length === 0) {
      return { testModules: [], unhandledErrors: [] };
    }

    // A sequencer of the project's own, or one that shuffles, has the last word.
    if (task.exactOrder || Sequencer.name === "BaseSequencer") {
      Sequencer.prototype.sort = async (specifications) => this.log.inPlanOrder(specifications, fileOf);
    }
    config.shard = undefined;
    this.inputs?.start(chosen);
    try {
      return await run(this.log.inPlanOrder(chosen, fileOf));
    } finally {
      this.logResults();
    }
  }

  logResults() {
    const files = this.vitest.state.getFiles();
    const workerSeconds = this.workers.secondsToFirstFile(files);
    for (const file of files) {
      const result = resultOf(file, this.vitest, this.workers.hasOwnWorker(file) ? workerSeconds : 0);
      if (result) {
        this.log.ended(file.filepath, result);
      }
    }
  }

  /** The blob reporter, which comes after this one, names its file for the shard. */
  onTestRunEnd() {
    this.vitest.config.shard = this.shard;
  }
}
