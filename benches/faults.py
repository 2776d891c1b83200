#!/usr/bin/env python3
"""Measures how soon a ranking finds faults, and how many a cover keeps. Needs zstd.

MUTANTS holds `click/mutants.jsonl` and `jinja2/mutants.jsonl`, each line with the tests `failing` on one mutant.
MATRICES holds the coverage and fault matrices of FAST in `fast/`, and those of Nemo in `nemo/`.
"""

import argparse
import json
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path

from instances import Instance, unit_costs, unpacked
from timing import ROOT, answer, build, table

Order = list[tuple[str, float]]
Faults = list[set[str]]
Inputs = list[str | Path]


def share_until_failure(order: Order, faults: Faults) -> float:
    ends = dict(zip((name for name, _ in order), accumulate(seconds for _, seconds in order), strict=True))
    return 100 * statistics.mean(min(ends[test] for test in fault) for fault in faults) / max(ends.values())


def apfd(order: Order, faults: Faults) -> float:
    return 100 - share_until_failure(order, faults) + 50 / len(order)


def by_order(inputs: Inputs, faults: Faults, measure: Callable[[Order, Faults], float]) -> list[float]:
    """The measure for `best`, `greedy`, and the mean of 200 random orders."""
    plans = [answer("rank", *inputs, "--solver", solver) for solver in ["best", "greedy"]]
    orders = [[(test["name"], test["seconds"]) for test in plan["tests"]] for plan in plans]
    shuffled = (random.Random(seed).sample(orders[0], len(orders[0])) for seed in range(200))
    return [
        *(measure(order, faults) for order in orders),
        statistics.mean(measure(order, faults) for order in shuffled),
    ]


def mutants(folder: Path, project: str) -> tuple[Inputs, Faults]:
    fixture = ROOT / "fixtures" / project
    inputs: Inputs = [fixture / "per-test.info.zst", "--results", next(fixture.glob("durations.csv*"))]
    known = {test["name"] for test in answer("rank", *inputs)["tests"]}
    faults = (known & set(json.loads(line)["failing"]) for line in (folder / project / "mutants.jsonl").open())
    return inputs, [fault for fault in faults if fault]


def depth_cell(inputs: Inputs, faults: Faults, depth: int) -> str:
    plan = answer("select", *inputs, "--depth", str(depth))
    chosen = {test["name"] for test in plan["tests"]}
    caught = sum(bool(fault & chosen) for fault in faults)
    return f"{caught} ({caught / len(faults):.0%}) in {plan['seconds'] / answer('stats', *inputs)['seconds']:.0%}"


def matrices(folder: Path) -> Iterator[tuple[str, Instance, list[list[int]]]]:
    for path in sorted(folder.glob("fast/*.line.zst")):
        name = path.name.split(".")[0]
        columns = [list(map(int, line.split())) for line in unpacked(path).splitlines()]
        lines = path.with_name(f"{name}.faults.txt").read_text().splitlines()
        yield name, unit_costs(columns), [[int(test) - 1 for test in line.split(":")[1].split()] for line in lines]
    for path in sorted(folder.glob("nemo/*.cov.zst")):
        name = path.name.split(".")[0]
        covered, found = (
            dict(line.split(":") for line in unpacked(path.with_name(f"{name}.{kind}.zst")).splitlines())
            for kind in ["cov", "fault"]
        )
        finders = defaultdict(list)
        for number, test in enumerate(covered):
            for fault in found.get(test, "").split():
                finders[fault].append(number)
        yield name, unit_costs([list(map(int, rows.split())) for rows in covered.values()]), list(finders.values())


def with_mean(rows: dict[str, list[float]], digits: int) -> Iterator[list[str]]:
    means = [statistics.mean(column) for column in zip(*rows.values(), strict=True)]
    return ([name, *(f"{value:.{digits}f}%" for value in row)] for name, row in {**rows, "Mean": means}.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["work", "mutants", "matrices"]:
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    build()
    projects = {project: mutants(arguments.mutants, project) for project in ["click", "jinja2"]}
    shares = {project: by_order(*data, share_until_failure) for project, data in projects.items()}
    table(["Time to the first failure", "`best`", "`greedy`", "Random"], with_mean(shares, 2))
    depths = [1, 2, 3, 5]
    table(
        ["Faults caught, in a share of the time", *(f"`--depth {depth}`" for depth in depths)],
        (
            [f"{name}, {len(data[1])} faults", *(depth_cell(*data, k) for k in depths)]
            for name, data in projects.items()
        ),
    )
    scores = {}
    for name, instance, finders in matrices(arguments.matrices):
        names = {column: f"t{test}" for test, column in enumerate(instance.order())}
        faults = [{names[column] for column in fault} for fault in finders if fault]
        scores[name] = by_order([instance.index(arguments.work / name)], faults, apfd)
    table(["APFD", "`best`", "`greedy`", "Random"], with_mean(scores, 1))


if __name__ == "__main__":
    main()
