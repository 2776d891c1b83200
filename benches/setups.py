#!/usr/bin/env python3
"""Holds budgets with set-ups, and budgets on many small shards, against HiGHS. Needs zstd and highspy.

The suites are the real ones in `fixtures/`. What HiGHS finds is kept in WORK, so a second run is quick.
"""

import argparse
import csv
import json
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from instances import Instance, unpacked
from optimum import real_suite
from timing import ROOT, answer, build, ctsel, table

Rows = Iterator[list[object]]

# For each project: the set-up of a file and the budget, in microseconds. Set-ups go from slight to dominant.
WITH_SETUPS = {
    "click": [(1_000, 20_000), (10_000, 80_000), (50_000, 300_000), (400_000, 3_000_000)],
    "jinja2": [(2_000, 40_000), (20_000, 160_000), (100_000, 600_000), (400_000, 3_000_000)],
    "networkx": [(5_000, 770_000), (50_000, 3_800_000), (400_000, 3_000_000), (400_000, 30_000_000)],
}
# For each project: budgets that give a shard one to five tests.
SMALL_BUDGETS = {"click": [1_000, 2_000], "jinja2": [2_000, 4_000], "networkx": [1_000, 2_500]}


@dataclass
class Suite:
    name: str
    index: Path
    instance: Instance
    files: list[str]


@dataclass
class Question:
    budget: int
    setup: int = 0
    shards: int = 1
    together: bool = True

    def options(self) -> list[str]:
        options = ["--budget", f"{self.budget / 1e6}s", "--shards", str(self.shards)]
        if self.together:
            options += ["--keep-together", "file"]
        if self.setup:
            options += ["--setup-time", f"{self.setup / 1e6}s"]
        return options


@dataclass
class Reference:
    lines: int
    is_proved: bool
    seconds: float


def load(work: Path, project: str) -> Suite:
    folder = ROOT / "fixtures" / project
    coverage = folder / "per-test.info.zst"
    times = next(folder.glob("durations.csv*"))
    index = work / f"{project}.idx"
    subprocess.run(ctsel("index", coverage, "--results", times, "-o", index), check=True)
    files = [row["test"].split("::")[0] for row in csv.DictReader(unpacked(times).splitlines())]
    return Suite(project, index, real_suite(coverage, times), files)


def worthwhile(suite: Suite, question: Question) -> dict[int, int]:
    """The cost of each test that fits, less those whose lines a test of the same file hits as cheaply."""
    kept: dict[int, int] = {}
    rows_by_file: dict[str, list[frozenset[int]]] = defaultdict(list)
    costs = [max(1, round(seconds * 1e6)) for seconds in suite.instance.costs]
    for test in sorted(range(len(costs)), key=costs.__getitem__):
        rows = frozenset(suite.instance.columns[test])
        cheaper = rows_by_file[suite.files[test]]
        if costs[test] + question.setup <= question.budget and not any(rows <= other for other in cheaper):
            cheaper.append(rows)
            kept[test] = costs[test]
    return kept


def highs(suite: Suite, question: Question, limit: float) -> Reference:
    """The most lines that HiGHS finds on one thread within `limit` seconds."""
    import highspy

    model: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 1e-5, "time_limit": limit}.items():
        model.setOptionValue(option, value)
    costs = worthwhile(suite, question)
    shards = range(question.shards)
    placed = {test: [model.addBinary() for _ in shards] for test in costs}
    taken = {test: model.addVariable(0, 1) for test in costs}
    homes = {file: [model.addBinary() for _ in shards] for file in sorted({suite.files[test] for test in costs})}

    for test, places in placed.items():
        model.addConstr(model.qsum(places) == taken[test])
        for place, home in zip(places, homes[suite.files[test]], strict=True):
            model.addConstr(place <= home)
    for places in homes.values():
        model.addConstr(model.qsum(places) <= (1 if question.together else question.shards))
    for shard in shards:
        tests = model.qsum(cost * placed[test][shard] for test, cost in costs.items())
        setups = model.qsum(question.setup * places[shard] for places in homes.values())
        model.addConstr(tests + setups <= question.budget)

    hitters: dict[int, list[int]] = defaultdict(list)
    for test in costs:
        for row in suite.instance.columns[test]:
            hitters[row].append(test)
    weights: dict[tuple[int, ...], int] = defaultdict(int)
    for row, tests in hitters.items():
        weights[tuple(tests)] += suite.instance.weights[row]
    for tests, weight in weights.items():
        covered = model.addVariable(0, 1, obj=-weight)
        model.addConstr(covered <= model.qsum(taken[test] for test in tests))
        if question.setup:
            # This follows from the rest, and makes the proof far quicker.
            files = sorted({suite.files[test] for test in tests})
            model.addConstr(covered <= model.qsum(home for file in files for home in homes[file]))

    start = time.perf_counter()
    model.run()
    is_proved = model.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return Reference(round(-model.getInfo().objective_function_value), is_proved, time.perf_counter() - start)


def reference(work: Path, suite: Suite, question: Question, limit: float) -> Reference:
    kept = work / f"{suite.name} {' '.join(question.options())} {limit}.json"
    if not kept.exists():
        kept.write_text(json.dumps(vars(highs(suite, question, limit))))
    return Reference(**json.loads(kept.read_text()))


def compare(work: Path, cases: list[tuple[Suite, Question]], limit: float) -> Rows:
    shortfalls = []
    for suite, question in cases:
        peer = reference(work, suite, question, limit)
        start = time.perf_counter()
        plan = answer("select", suite.index, *question.options())
        seconds = time.perf_counter() - start
        if plan["bound"] < peer.lines:
            raise SystemExit(f"the bound of {suite.name} {question} is false")

        shortfalls.append(100 * (1 - plan["lines_covered"] / peer.lines))
        yield [
            f"{suite.name} `{' '.join(question.options())}`",
            len(plan["tests"]),
            plan["lines_covered"],
            f"{peer.lines}{'' if peer.is_proved else ' (not proved)'}",
            f"{shortfalls[-1]:.2f}%",
            f"{100 * (plan['bound'] / max(peer.lines, plan['lines_covered']) - 1):.2f}%",
            f"{seconds:.2f} s",
            f"{peer.seconds:.1f} s",
        ]
    # Where ctsel is ahead of an unproved answer, that makes up for nothing.
    mean = statistics.mean(max(shortfall, 0) for shortfall in shortfalls)
    yield ["Mean, and worst", "", "", "", f"{mean:.3f}%, {max(shortfalls):.2f}%", "", "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="+", choices=["setups", "shards", "together"])
    parser.add_argument("--limit", type=float, default=60, help="the seconds that HiGHS gets for each question")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    build()

    cases: dict[str, list[tuple[Suite, Question]]] = defaultdict(list)
    for project, questions in WITH_SETUPS.items():
        suite = load(arguments.work, project)
        cases["setups"] += [(suite, Question(budget, setup)) for setup, budget in questions]
        for budget in SMALL_BUDGETS[project]:
            for shards in [3, 6]:
                cases["shards"].append((suite, Question(budget, shards=shards, together=False)))
                cases["together"].append((suite, Question(budget, shards=shards)))

    header = ["Question", "Tests", "ctsel", "HiGHS", "Under HiGHS", "Bound over the best", "ctsel", "HiGHS"]
    for part in arguments.parts:
        table(header, compare(arguments.work, cases[part], arguments.limit))


if __name__ == "__main__":
    main()
