"""Runs a whole suite with its own runner, and names the tests as ctsel does."""

import json
import math
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from breaking import processes


@dataclass
class Outcome:
    passed: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    builds: bool = True
    log: str = ""

    def note(self, test: str, failed: bool) -> None:
        (self.failed if failed else self.passed).add(test)


@dataclass
class Trial:
    """One run of the suite."""

    root: Path
    arguments: list[str]
    scratch: Path
    cpu_seconds: float

    @property
    def report(self) -> Path:
        return self.scratch / "report"

    @property
    def log(self) -> Path:
        return self.scratch / "log"

    def start(self, *command: str, **variables: str) -> int:
        return processes.run([*command, *self.arguments], self.root, self.log, self.cpu_seconds, variables)


@dataclass
class Case:
    group: str
    name: str
    failed: bool


def junit_cases(report: Path) -> Iterator[Case]:
    """The cases that ran."""
    text = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#\w+;", "", report.read_text(errors="replace"))
    for case in ElementTree.fromstring(text).iter("testcase"):
        tags = {child.tag for child in case}
        if "skipped" not in tags:
            yield Case(case.get("classname", ""), case.get("name", ""), bool(tags & {"failure", "error"}))


def pytest(trial: Trial) -> Outcome:
    shutil.copy(Path(__file__).with_name("pytest_outcomes.py"), trial.scratch)
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(trial.scratch)]))
    command = ["python", "-m", "pytest", "-q", "--tb=no", "-p", "pytest_outcomes", "-p", "no:cacheprovider"]
    status = trial.start(*command, PYTHONPATH=path, PYTHONHASHSEED="0", BREAKS_REPORT=str(trial.report))
    outcome = Outcome(builds=status in (0, 1) and trial.report.exists())
    if outcome.builds:
        for line in trial.report.read_text().splitlines():
            outcome.note(*json.loads(line))
    return outcome


def nextest(trial: Trial) -> Outcome:
    settings = trial.scratch / "nextest.toml"
    settings.write_text(f"[profile.default.junit]\npath = {json.dumps(str(trial.report))}\n")
    trial.start("cargo", "nextest", "run", "--no-fail-fast", "--tool-config-file", f"breaks:{settings}")
    outcome = Outcome(builds=trial.report.exists())
    if outcome.builds:
        for case in junit_cases(trial.report):
            outcome.note(f"{case.group}::{case.name}", case.failed)
    return outcome


def go(trial: Trial) -> Outcome:
    status = trial.start("go", "test", "-count=1", "-json")
    log = trial.log.read_text(errors="replace")
    outcome, running = Outcome(), set()
    for event in (json.loads(line) for line in log.split("\n") if line.startswith('{"Time"')):
        if "Test" not in event or "/" in event["Test"]:
            continue
        test = f"{event['Package']}::{event['Test']}"
        if event["Action"] == "run":
            running.add(test)
        elif event["Action"] in ("pass", "fail", "skip"):
            running.discard(test)
            if event["Action"] != "skip":
                outcome.note(test, event["Action"] == "fail")
    # A fatal error names no test. It is plain which one failed only if no other was under way.
    if len(running) == 1 and not outcome.failed:
        outcome.failed = running
    outcome.builds = not re.search(r"\[(build|setup) failed\]", log) and (status == 0 or bool(outcome.failed))
    return outcome


def ctest(trial: Trial) -> Outcome:
    if processes.run(["cmake", "--build", "build"], trial.root, trial.log, math.inf, {}):
        return Outcome(builds=False)
    trial.start("ctest", "--test-dir", "build", "--output-junit", str(trial.report))
    outcome = Outcome(builds=trial.report.exists())
    if outcome.builds:
        for case in junit_cases(trial.report):
            outcome.note(case.name, case.failed)
    return outcome


def maven(trial: Trial) -> Outcome:
    # Maven's incremental build keeps deleted resources and inlined constants.
    for target in list(trial.root.glob("**/target")):
        for stale in ["classes", "test-classes", "surefire-reports"]:
            shutil.rmtree(target / stale, ignore_errors=True)
    status = trial.start("mvn", "--batch-mode", "test", "-Dmaven.test.failure.ignore")
    outcome = Outcome()
    for report in trial.root.glob("**/target/surefire-reports/TEST-*.xml"):
        for case in junit_cases(report):
            method = re.split(r"[({\[]", case.name)[0]
            outcome.note(f"{case.group}#{method}", case.failed)
    outcome.builds = status == 0 or bool(outcome.failed)
    return outcome


def node(trial: Trial, program: str, *options: str) -> Outcome:
    trial.start(f"node_modules/.bin/{program}", *options, f"--outputFile={trial.report}", CI="1")
    outcome = Outcome(builds=trial.report.exists())
    if outcome.builds:
        for file in json.loads(trial.report.read_text())["testResults"]:
            outcome.note(Path(file["name"]).relative_to(trial.root).as_posix(), file["status"] == "failed")
    return outcome


RUNNERS: dict[str, Callable[[Trial], Outcome]] = {
    "pytest": pytest,
    "cargo-nextest": nextest,
    "go": go,
    "ctest": ctest,
    "maven": maven,
    "jest": lambda trial: node(trial, "jest", "--json"),
    "vitest": lambda trial: node(trial, "vitest", "run", "--reporter=json"),
}


def run_suite(root: Path, runner: str, arguments: list[str], cpu_seconds: float = math.inf) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(root, arguments, Path(scratch), cpu_seconds)
        outcome = RUNNERS[runner](trial)
        outcome.passed -= outcome.failed
        outcome.log = trial.log.read_bytes()[-2000:].decode(errors="replace")
        return outcome
