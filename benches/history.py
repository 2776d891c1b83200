#!/usr/bin/env python3
"""Replays histories of CI runs, and measures how soon an order from the earlier runs meets each run's failures.

A history is a CSV file with the columns `run,test,seconds,status`, in the order of the runs.
"""

import argparse
import csv
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import answer, build, ctsel, once, table

ORDERS = ["`rank`", "Latest failure first", "Fading failure rate per second", "Quickest first"]


@dataclass
class Result:
    seconds: float
    failed: bool


Run = dict[str, Result]


@dataclass
class Past:
    """What the simple rules know of a test."""

    times: list[float] = field(default_factory=list)
    last_failure: int = -1
    rate: float = 0

    def add(self, number: int, result: Result) -> None:
        self.rate = 0.7 * self.rate + 0.3 * result.failed if self.times else result.failed
        self.times.append(result.seconds)
        if result.failed:
            self.last_failure = number

    def seconds(self) -> float:
        return statistics.median(self.times[-10:])


def read_runs(path: Path) -> list[Run]:
    runs = []
    for _, rows in groupby(csv.DictReader(path.read_text().splitlines()), lambda row: row["run"]):
        run: Run = {}
        for row in rows:
            failed_before = row["test"] in run and run[row["test"]].failed
            run[row["test"]] = Result(max(float(row["seconds"]), 0.001), failed_before or row["status"] == "failed")
        runs.append(run)
    return runs


def apfdc(order: list[str], run: Run) -> float:
    """The mean share of the run's time that is left halfway through a failing test."""
    total = sum(result.seconds for result in run.values())
    left = total
    shares = []
    for test in order:
        if run[test].failed:
            shares.append((left - run[test].seconds / 2) / total)
        left -= run[test].seconds
    return statistics.mean(shares)


def scores(run: Run, pasts: dict[str, Past], index: Path) -> list[float]:
    """One for each of `ORDERS`. All of them start with the tests that are new."""
    new = [test for test in run if test not in pasts]
    known = [test for test in run if test in pasts]
    orders = [
        [test["name"] for test in answer("rank", index)["tests"] if test["name"] in run],
        sorted(known, key=lambda test: (-pasts[test].last_failure, pasts[test].seconds())),
        sorted(known, key=lambda test: -(pasts[test].rate + 0.01) / pasts[test].seconds()),
        sorted(known, key=lambda test: pasts[test].seconds()),
    ]
    return [apfdc(new + order, run) for order in orders]


def record(number: int, run: Run, index: Path) -> None:
    results = index.with_name("run.csv")
    with results.open("w", newline="") as file:
        rows = csv.writer(file)
        # This row tells equal runs apart, and gives each run a test that the index knows.
        rows.writerow(["(run)", number + 1, "passed"])
        for test, result in run.items():
            rows.writerow([test, result.seconds, "failed" if result.failed else "passed"])
    once(ctsel("index", "--update", "--results", results, "-o", index))


def replay(path: Path) -> list[str]:
    pasts: dict[str, Past] = defaultdict(Past)
    all_scores = []
    with TemporaryDirectory() as folder:
        index = Path(folder, "ctsel.idx")
        for number, run in enumerate(read_runs(path)):
            has_both_outcomes = len({result.failed for result in run.values()}) == 2
            if number > 0 and has_both_outcomes:
                all_scores.append(scores(run, pasts, index))
            record(number, run, index)
            for test, result in run.items():
                pasts[test].add(number, result)
    return [path.stem, *(f"{statistics.mean(column):.4f}" for column in zip(*all_scores, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=Path, nargs="+")
    arguments = parser.parse_args()
    build()
    table(["APFDc", *ORDERS], map(replay, arguments.histories))


if __name__ == "__main__":
    main()
