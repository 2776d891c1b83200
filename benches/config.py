#!/usr/bin/env python3
"""Holds `config select` against the data of Ctest (OSDI 2020) and of its study of ordering (ISSTA 2021). Needs zstd.

DATA holds `expected_all40.json`, the mappings, and the archives of defaults, configurations, results and times.
"""

import argparse
import hashlib
import json
import random
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from instances import unpacked
from timing import answer, build, ctsel, side_by_side, table


def rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text().splitlines() if line]


def apmdc(order: list[str], seconds: dict[str, float], finders: dict[str, set[str]]) -> float:
    """The mean share of the time that is left, from the middle of the first test to fail on each bad parameter."""
    times = [seconds[test] for test in order]
    firsts = [next(at for at, test in enumerate(order) if test in tests) for tests in finders.values()]
    return statistics.mean(sum(times[first:]) - times[first] / 2 for first in firsts) / sum(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    build()
    scratch = tempfile.TemporaryDirectory()
    work = Path(scratch.name)
    for archive in data.glob("*.tar.zst"):
        subprocess.run(["tar", "-xf", archive, "-C", work], check=True)
    results: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for case in json.loads((data / "expected_all40.json").read_text())["cases"]:
        project, file = case["project"], work / case["config"]
        params, times, found = data / f"mapping-{project}.json.zst", work / f"{project}.csv", results[project]
        mapping = json.loads(unpacked(params))
        usual = {
            test: statistics.mean(map(float, runs))
            for test, *runs in rows(work / f"times/{project}/{project}-testcase.tsv")
        }
        times.write_text("".join(f"{test}\t{seconds}\n" for test, seconds in usual.items()))
        plan = answer(
            *("config", "select", "--params", params, "--new", file, "--results", times),
            *("--defaults", work / f"defaults/{project}-default.tsv", "--aliases", work / "deprecated/hadoop.tsv"),
        )
        order = [test["name"] for test in plan["tests"]]
        original = sorted({test for name in case["changed"] for test in mapping.get(name, [])})
        assert (
            hashlib.sha256("".join(f"{test}\n" for test in original).encode()).hexdigest()
            == case["sha256_sorted_tests"]
        )
        found["lacking"].append(len(set(original) - set(order)))
        found["added"].append(len(set(order) - set(original)) / max(1, len(original)))
        more = {name: how for name, how in plan["config"]["changed"].items() if name not in case["changed"]}
        if found["added"][-1]:
            print(f"{file.name}: {len(order)} tests for {len(original)}, because of {more}")
        if not case.get("recorded_run"):
            continue
        run = {
            test: float(seconds) for test, _, seconds in rows(work / f"results/{project}/test_result_{file.stem}.tsv")
        }
        finders = defaultdict(set)
        for test, kind, *causes in rows(work / f"failures/{project}/failed_test_result_{file.stem}.tsv"):
            for cause in causes[0].split(",") if kind == "effective" else []:
                finders[cause].add(test)
        found["missed"].append(len({test for tests in finders.values() for test in tests} - set(order)))
        ran = [test for test in order if test in run]
        found["ctsel"].append(apmdc(ran, run, finders))
        found["quickest"].append(apmdc(sorted(sorted(ran), key=lambda test: usual.get(test, 0)), run, finders))
        found["random"].append(
            statistics.mean(apmdc(random.Random(seed).sample(ran, len(ran)), run, finders) for seed in range(100))
        )
    table(
        ["Project", "Cases", "Tests lacking", "Most added", "Failures missed", "APMDc", "Quickest first", "Random"],
        (
            [project, len(found["added"]), sum(found["lacking"]), f"{max(found['added']):.1%}", sum(found["missed"])]
            + [f"{statistics.mean(found[order]):.4f}" for order in ["ctsel", "quickest", "random"]]
            for project, found in results.items()
        ),
    )
    hadoop, commands = json.loads(unpacked(data / "mapping-hadoop-common.json.zst")), []
    for copies in [1, 10, 100]:
        grown = {
            f"{name}{copy}": [f"{test}{copy}" for test in tests]
            for name, tests in hadoop.items()
            for copy in range(copies)
        }
        (work / f"{copies}.json").write_text(json.dumps(grown))
        (work / f"{copies}.cfg").write_text("".join(f"{name}=1\n" for name in grown))
        commands.append(ctsel("config", "select", "--params", work / f"{copies}.json", "--new", work / f"{copies}.cfg"))
    table(
        ["Every parameter of Hadoop's mapping", "10 times as large", "100 times"],
        [[f"{cost.seconds:.2f} s" for cost in side_by_side(*commands, rounds=1)]],
    )


if __name__ == "__main__":
    main()
