// Reads how a test file ended from vitest's tasks.

function testsIn(task) {
  return task.tasks ? task.tasks.flatMap(testsIn) : [task];
}

/** Whether the file left an error behind, such as a rejected promise, that fails the run. */
function hasUnhandledError(file, vitest) {
  const errors = vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : vitest.state.getUnhandledErrors();
  return errors.some((error) => error?.VITEST_TEST_PATH === file.filepath);
}

/** Undefined if the file was cut short, as by `--bail` or the death of its worker. */
function outcomeOf(file, vitest) {
  const tests = testsIn(file);
  const hasFailed = [file, ...tests].some((task) => task.result?.state === "fail");
  if (hasFailed || hasUnhandledError(file, vitest)) {
    return "failed";
  }

  const hasEnded = ["pass", "skip", "todo"].includes(file.result?.state ?? file.mode);
  const isLeftOut = (test) => test.mode === "run" && test.result?.state !== "pass";
  if (!hasEnded || (vitest.isCancelling && (tests.length === 0 || tests.some(isLeftOut)))) {
    return undefined;
  }

  const passed = tests.filter((test) => test.result?.state === "pass");
  if (passed.length === 0) {
    return "skipped";
  }
  return passed.some((test) => test.result.retryCount > 0) ? "flaky" : "passed";
}

/** The preparing of the worker, the environment, the set-up files and the imports. */
export function loadingMillisecondsOf(file) {
  // vitest takes these with a clock that it keeps from before any timer is faked.
  const steps = [file.prepareDuration, file.environmentLoad, file.setupDuration, file.collectDuration];
  return steps.reduce((sum, step) => sum + (step ?? 0), 0);
}

export function resultOf(file, vitest, workerSeconds) {
  const outcome = outcomeOf(file, vitest);
  const milliseconds = loadingMillisecondsOf(file) + (file.result?.duration ?? 0);
  return outcome && { outcome, seconds: workerSeconds + milliseconds / 1000 };
}
