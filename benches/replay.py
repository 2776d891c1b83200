#!/usr/bin/env python3
"""Replays real commits: collects at each one's parent, checks the commit out, and selects.

shares   The share of the suite's time that is selected for the commits of REPOSITORY in COMMITS, a table with the
         columns `repository` and `commit`. A share counts the parent's tests only.
namerts  The test files that ctsel and NameRTS select for one project, and those of NameRTS's ground truth that ctsel
         leaves out. TRUTH and SELECTED are its files from `ground truth/` and `results/rq1/namerts/`.

CHECKOUT must be ready to test at all those commits, and is left at one of them. Indexes and plans are kept in WORK,
by program, and are not made twice. What follows `--` goes to the runner.
"""

import argparse
import csv
import hashlib
import json
import re
import statistics
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from checkout import Checkout, Ctsel, parse_with_runner_arguments
from timing import CTSEL, table


@dataclass
class Step:
    parent: str
    commit: str
    # The commit whose index serves. It is the parent, unless the change is applied to an earlier commit.
    base: str


@cache
def digest(program: Path) -> str:
    return hashlib.sha256(program.read_bytes()).hexdigest()[:12]


@dataclass
class Replayer:
    checkout: Checkout
    options: argparse.Namespace
    program: Path
    collector: Path

    def ctsel(self, program: Path, base: str) -> Ctsel:
        index = self.options.work.resolve() / digest(self.collector) / f"{base[:12]}.idx"
        index.parent.mkdir(parents=True, exist_ok=True)
        return Ctsel(program.resolve(), self.checkout.root, self.options.runner, self.options.arguments, index)

    def plan(self, step: Step) -> Any:
        """The plan, with its `share` of the time."""
        ctsel = self.ctsel(self.program, step.base)
        kept = ctsel.index.with_suffix(f".{step.commit[:12]}.{digest(self.program)}.json")
        if not kept.exists():
            if not ctsel.index.exists():
                self.checkout.switch(step.base)
                self.ctsel(self.collector, step.base).collect()
            if step.base == step.parent:
                self.checkout.switch(step.commit)
                plan = ctsel.select(step.base)
            else:
                self.checkout.switch(step.base)
                with self.checkout.changed(self.checkout.diff(step.parent, step.commit)):
                    plan = ctsel.select(step.base)
            kept.write_text(json.dumps(plan | {"share": plan["seconds"] / ctsel.seconds()}))
        return json.loads(kept.read_text())


def main_cause(plan: Any) -> str:
    """Why everything is selected, or else the cause that selects the most time."""
    seconds: dict[str, float] = defaultdict(float)
    for test in plan["tests"]:
        seconds[test.get("cause", test["reason"])] += test["seconds"]
    causes = plan.get("change", {}).get("everything") or sorted(seconds, key=lambda cause: -seconds[cause])
    return str(causes[0]).replace("|", r"\|") if causes else ""


def steps_of(checkout: Checkout, parents: dict[str, str], few_indexes: bool) -> list[Step]:
    steps: list[Step] = []
    for commit, parent in parents.items():
        base = parent
        if few_indexes and steps:
            checkout.switch(steps[-1].base)
            if checkout.try_apply(checkout.diff(parent, commit), "--check"):
                base = steps[-1].base
        steps.append(Step(parent, commit, base))
    return steps


def count_indexes(steps: list[Step]) -> str:
    return f"{len({step.base for step in steps})} indexes"


def shares(checkout: Checkout, options: argparse.Namespace) -> None:
    with options.commits.open() as file:
        listed = list(csv.DictReader(file, delimiter="\t"))
    commits = [row["commit"] for row in listed if row["repository"] == options.repository]
    parents = {commit: checkout.git("rev-parse", f"{commit}^").strip() for commit in commits}
    steps = steps_of(checkout, parents, options.few_indexes)
    replayers = {"ctsel": Replayer(checkout, options, options.ctsel, options.collected_by or options.ctsel)}
    if options.baseline:
        replayers["Baseline"] = Replayer(checkout, options, options.baseline, options.baseline)
    plans = {step.commit: [replayer.plan(step) for replayer in replayers.values()] for step in steps}

    def means(chosen: list[Step]) -> list[str]:
        columns = zip(*(plans[step.commit] for step in chosen), strict=True)
        return [f"{statistics.mean(plan['share'] for plan in column):.1%}" for column in columns]

    rows = [[step.commit, *means([step]), main_cause(plans[step.commit][0])] for step in steps]
    rows.append([f"Mean of {len(steps)}", *means(steps), count_indexes(steps)])
    if python := [step for step in steps if checkout.diff(step.parent, step.commit, "*.py")]:
        rows.append([f"Mean of the {len(python)} that touch Python", *means(python), ""])
    table([options.repository, *replayers, "Main cause"], rows)


def selected_files(checkout: Checkout, step: Step, plan: Any) -> set[str]:
    """With the files that have a new test, which `run` adds to the plan."""
    files = {test["name"].split("::")[0] for test in plan["tests"]} | set(plan["change"]["new_test_files"])
    for file in checkout.git("diff", "--name-only", step.parent, step.commit, "--", "*test_*.py").split():
        diff = checkout.diff(step.parent, step.commit, file)
        added, removed = (set(re.findall(rf"(?m)^{sign}\s*(?:async )?def (test\w*)", diff)) for sign in [r"\+", "-"])
        if added - removed:
            files.add(file)
    return files


def namerts(checkout: Checkout, options: argparse.Namespace) -> None:
    truths = {entry["current"]: set(entry["tests_to_run"]) for entry in json.loads(options.truth.read_text())}
    entries = json.loads(options.selected.read_text())
    first = next(number for number, entry in enumerate(entries) if entry["current"].startswith(options.first))
    entries = entries[first : first + options.count]
    steps = steps_of(checkout, {entry["current"]: entry["true_parent"] for entry in entries}, options.few_indexes)
    replayer = Replayer(checkout, options, options.ctsel, options.collected_by or options.ctsel)
    rows: list[list[Any]] = []
    for entry, step in zip(entries, steps, strict=True):
        plan, truth = replayer.plan(step), truths[step.commit]
        ours = selected_files(checkout, step, plan)
        left_out = " ".join(sorted(Path(file).stem for file in truth - ours))
        counts = [len(ours), len(entry["tests_to_run"]), len(truth)]
        rows.append([step.commit[:12], *counts, f"{plan['share']:.0%}", main_cause(plan), left_out])
    totals = [sum(row[column] for row in rows) for column in (1, 2, 3)]
    header = ["Commit", "ctsel", "NameRTS", "Ground truth", "ctsel's time", "Main cause", "Ground truth left out"]
    table(header, [*rows, [f"Files over {len(rows)} commits", *totals, "", count_indexes(steps), ""]])


def main() -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("checkout", type=Path)
    common.add_argument("work", type=Path)
    common.add_argument("--runner", default="pytest")
    common.add_argument("--ctsel", type=Path, default=CTSEL)
    common.add_argument("--collected-by", type=Path, metavar="CTSEL", help="select from another program's indexes")
    common.add_argument(
        "--few-indexes", action="store_true", help="apply each commit to the last one collected, while it fits there"
    )
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(required=True)

    part = parts.add_parser("shares", parents=[common])
    part.set_defaults(act=shares)
    part.add_argument("commits", type=Path)
    part.add_argument("repository")
    part.add_argument("--baseline", type=Path, metavar="CTSEL", help="another program, to be measured in the same way")

    part = parts.add_parser("namerts", parents=[common])
    part.set_defaults(act=namerts)
    part.add_argument("truth", type=Path)
    part.add_argument("selected", type=Path)
    part.add_argument("--first", default="", metavar="COMMIT", help="where in SELECTED to start")
    part.add_argument("--count", type=int, default=25)

    options = parse_with_runner_arguments(parser)
    options.act(Checkout(options.checkout), options)


if __name__ == "__main__":
    main()
