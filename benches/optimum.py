#!/usr/bin/env python3
"""Measures how near `--solver best` comes to the optimum, and how soon. Needs zstd, and highspy for `real`.

DATA holds `orlib/` and `bmcp/`, each with `best.csv` and the instances as `NAME.txt.zst`.
"""

import argparse
import csv
import json
import re
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from instances import Instance, budgeted, or_library, unpacked
from timing import ROOT, answer, build, corpus, count_lines, ctsel, index_command, once, side_by_side, table

Rows = Iterator[list[object]]


def timed(*arguments: str | Path) -> tuple[Any, float]:
    start = time.perf_counter()
    return answer("select", *arguments), time.perf_counter() - start


def reached(plan: Any) -> float:
    return float(
        {"lines": plan["lines_covered"], "seconds": plan["seconds"], "tests": len(plan["tests"])}[plan["objective"]]
    )


def gap(plan: Any) -> float:
    return float(100 * abs(reached(plan) - plan["bound"]) / min(reached(plan), plan["bound"]))


def real_suite(coverage: Path, times: Path) -> Instance:
    seconds = {row["test"]: float(row["seconds"]) for row in csv.DictReader(unpacked(times).splitlines())}
    numbers = {name: number for number, name in enumerate(seconds)}
    tests_of = defaultdict(list)
    for tag, _, value in (line.partition(":") for line in unpacked(coverage).split("\n")):
        if tag == "TN":
            test = numbers[value]
        elif tag == "SF":
            source, counts = value, not re.search(r"(^|/)(tests/|conftest\.py$)", value)
        elif tag == "DA" and counts:
            tests_of[source, value.split(",")[0]].append(test)
    groups = Counter(map(tuple, tests_of.values()))
    suite = Instance(list(seconds.values()), [[] for _ in seconds], list(groups.values()))
    for row, tests in enumerate(groups):
        for test in tests:
            suite.columns[test].append(row)
    return suite


def highs(suite: Instance, costs: list[float], budget: float | None) -> tuple[float, float]:
    """The optimum and the seconds that HiGHS took for it on one thread, once the model was built."""
    import highspy

    model: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 1e-6}.items():
        model.setOptionValue(option, value)
    rows, scale = len(suite.weights), len(costs) / sum(costs)
    for _ in range(rows):
        model.addRow(0 if budget else 1, highspy.kHighsInf, 0, [], [])
    model.addRow(0, budget * scale if budget else highspy.kHighsInf, 0, [], [])
    for number, (cost, column) in enumerate(zip(costs, suite.columns, strict=True)):
        model.addCol(
            0 if budget else cost * scale, 0, 1, len(column) + 1, [*column, rows], [1] * len(column) + [cost * scale]
        )
        model.changeColIntegrality(number, highspy.HighsVarType.kInteger)
    for row, weight in enumerate(suite.weights if budget else []):
        model.addCol(-weight, 0, 1, 1, [row], [-1])
    start = time.perf_counter()
    model.run()
    return model.getInfo().objective_function_value * (-1 if budget else 1 / scale), time.perf_counter() - start


def real(work: Path) -> Rows:
    totals = [0.0, 0.0]
    for project in ["click", "jinja2", "networkx"]:
        folder, index = ROOT / "fixtures" / project, work / f"{project}.idx"
        coverage, times = folder / "per-test.info.zst", next(folder.glob("durations.csv*"))
        subprocess.run(ctsel("index", coverage, "--results", times, "-o", index), check=True)
        suite = real_suite(coverage, times)
        budgets = [budget["seconds"] for budget in json.loads((folder / "reference.json").read_text())["budgets"]]
        questions = [("--minimize time", suite.costs, None), ("--minimize tests", [1.0] * len(suite.costs), None)]
        for question, costs, budget in questions + [(f"--budget {budget}s", suite.costs, budget) for budget in budgets]:
            plan, seconds = timed(index, *question.split())
            optimum, peer = highs(suite, costs, budget)
            totals = [totals[0] + seconds, totals[1] + peer]
            yield [
                f"{project} `{question}`",
                f"{reached(plan):.8g}",
                f"{optimum:.8g}",
                f"{gap(plan):.2f}%",
                f"{seconds:.2f} s",
                f"{peer:.2f} s",
            ]
    yield ["All", "", "", "", *(f"{total:.2f} s" for total in totals)]


def covers(work: Path, data: Path) -> Rows:
    families = defaultdict(list)
    for known in csv.DictReader((data / "orlib/best.csv").open()):
        name = known["instance"]
        index = work / name / "ctsel.idx"
        plan, seconds = timed(
            index if index.exists() else or_library(data / f"orlib/{name}.txt.zst").index(index.parent)
        )
        result = (100 * (plan["seconds"] / float(known["best_known"]) - 1), plan["optimal"], seconds)
        family = re.sub(r"^(scp\d|\D+).*", r"\1", name)
        families[family].append(result)
        if re.fullmatch(r"scp([4-6a-d]|nr.)", family):
            families["Sets 4 to 6, A to D, NRE to NRH"].append(result)
    for family, results in sorted(families.items()):
        excess, proved, times = zip(*results, strict=True)
        yield [family, len(results), f"{statistics.mean(excess):.3f}%", sum(proved), f"{max(times):.2f} s"]


def budgets(work: Path, data: Path) -> Rows:
    results = []
    for known in csv.DictReader((data / "bmcp/best.csv").open()):
        name = known["instance"]
        index = work / name / "ctsel.idx"
        index = index if index.exists() else budgeted(data / f"bmcp/{name}.txt.zst").index(index.parent)
        plan, seconds = timed(index, "--budget", f"{known['budget']}s")
        results.append((plan["lines_covered"] / int(known["plts_profit"]) - 1, seconds))
    leads, times = zip(*results, strict=True)
    counts = [sum(lead > 0 for lead in leads), leads.count(0), sum(lead < 0 for lead in leads)]
    yield [*counts, f"{100 * statistics.mean(leads):+.2f}%", f"{max(times):.2f} s"]


def large(work: Path) -> Rows:
    for seed in [1, 2, 3]:
        folder = corpus(work, "full" if seed == 1 else f"full-{seed}", "--seed", str(seed))
        index = folder / "ctsel.idx"
        once(index_command(folder))
        ours, floor = side_by_side(ctsel("select", index, "--budget", "1h"), count_lines(folder), rounds=1)
        plan, greedy = (answer("select", index, "--budget", "1h", "--solver", solver) for solver in ["best", "greedy"])
        losses = []
        for shards in [4, 8, 16, 32]:
            split = answer("select", index, "--budget", "1h", "--shards", str(shards))
            pooled = answer("select", index, "--budget", f"{shards}h")
            losses.append(f"{100 * (1 - split['lines_covered'] / pooled['lines_covered']):.4f}%")
        lead = 100 * (plan["lines_covered"] / greedy["lines_covered"] - 1)
        yield [
            seed,
            f"{gap(plan):.3f}%",
            f"{lead:+.3f}%",
            f"{ours.seconds:.2f} s (1/{floor.seconds / ours.seconds:.1f})",
            *losses,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=["real", "covers", "budgets", "large"])
    arguments = parser.parse_args()
    work, data = arguments.work, arguments.data
    work.mkdir(parents=True, exist_ok=True)
    build()
    parts = {
        "real": (["Question", "ctsel", "Optimum", "Certified gap", "ctsel", "HiGHS"], real(work)),
        "covers": (["Family", "Instances", "Mean excess", "Proved optimal", "Slowest"], covers(work, data)),
        "budgets": (["Better than PLTS", "Equal", "Worse", "Mean", "Slowest"], budgets(work, data)),
        "large": (["Seed", "Certified gap", "Over greedy", "Time", "4 shards", "8", "16", "32"], large(work)),
    }
    for part in arguments.parts:
        table(*parts[part])


if __name__ == "__main__":
    main()
