"""Holds ctsel's plans against a set of breaks."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from checkout import Checkout, Ctsel, CtselFailed

from breaking.sets import Break, BreakSet


@dataclass
class Verdict:
    project: str
    number: int
    kind: str
    diff: str
    builds: bool
    failed: int
    share: float = 0
    missed: list[str] = field(default_factory=list)
    # Tests that failed once and were left out, but whose failure did not come again.
    flukes: list[str] = field(default_factory=list)
    # Whether the missed tests pass on their own, as when a failing test leaves a mess for them. It is still an escape.
    pass_alone: bool = False
    # Why it is an escape though no test is named.
    fault: str = ""

    @property
    def escaped(self) -> bool:
        return bool(self.missed or self.fault)


@dataclass
class Ran:
    status: int
    tests: set[str]


def run_plan(ctsel: Ctsel, plan: Any) -> Ran:
    plan_file, results = ctsel.index.with_name("plan.json"), ctsel.index.with_name("results.csv")
    plan_file.write_text(json.dumps(plan))
    results.write_text("")
    status = ctsel.call("run", ctsel.runner, plan_file, "--save-results", results, "--", *ctsel.arguments).returncode
    with results.open(newline="") as rows:
        return Ran(status, {row[0].removeprefix("'") for row in csv.reader(rows)})


def selected(plan: Any) -> set[str]:
    return {test["name"] for test in plan["tests"]}


def left_out_failures(ctsel: Ctsel, plan: Any, found: Break) -> set[str]:
    missed = set(found.failed) - selected(plan)
    # `run` adds the tests that the index does not know.
    if missed - set(plan["left_out"]):
        missed -= run_plan(ctsel, plan).tests
    return missed


def pass_alone(ctsel: Ctsel, plan: Any, tests: list[str]) -> bool:
    entries = [{"name": name, "seconds": 0, "new_lines": 0, "shard": 0, "reason": "coverage"} for name in tests]
    others = sorted(selected(plan).union(plan["left_out"]).difference(tests))
    ran = run_plan(ctsel, plan | {"tests": entries, "left_out": others})
    return ran.status == 0 and ran.tests.issuperset(tests)


def judge(checkout: Checkout, ctsel: Ctsel, breaks: BreakSet, project: str, most_builds: int) -> Iterator[Verdict]:
    """`most_builds` limits the breaks that do not build, since each costs a `ctsel run`."""
    suite = breaks.suite_of(checkout)
    ctsel.collect()
    plan = ctsel.select("HEAD")
    if unknown := set(suite.sound) - selected(plan) - set(plan["left_out"]):
        raise SystemExit(f"The index of {project} lacks {len(unknown)} tests, such as {min(unknown)}.")
    total = ctsel.seconds()

    failing = [found for found in breaks.breaks() if found.effect == "fails"]
    unbuilt = [found for found in breaks.breaks() if found.effect == "does not build"]
    for found in failing + unbuilt[:most_builds]:
        verdict = Verdict(project, found.number, found.kind, found.diff, found.effect == "fails", len(found.failed))
        missed: set[str] = set()
        with checkout.changed(found.diff):
            try:
                plan = ctsel.select("HEAD")
            except CtselFailed as error:
                verdict.fault = str(error)
            else:
                verdict.share = plan["seconds"] / total
                if verdict.builds:
                    missed = left_out_failures(ctsel, plan, found)
                elif run_plan(ctsel, plan).status == 0:
                    verdict.fault = "The suite does not build or load, but `ctsel run` passes."
        if missed:
            confirmed = breaks.confirmed(checkout, found)
            verdict.missed = sorted(missed & confirmed)
            verdict.flukes = sorted(missed - confirmed)
        if verdict.missed:
            with checkout.changed(found.diff):
                verdict.pass_alone = pass_alone(ctsel, plan, verdict.missed)
        yield verdict
