#!/usr/bin/env python3
"""Measures `ctsel run pytest`, with the pytest of the Python that runs this script.

It gives the CPU time of a small plan against `pytest @file` with the same tests, and the real time of budgets' plans,
less pytest's own start. The suite is that of CHECKOUT, or else a generated one with costly fixtures.
"""

import argparse
import json
import os
import random
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import Command, table

MODULES = 30
TESTS_IN_MODULE = 20
FUNCTIONS = 400
SMALL_PLAN = 20
BUDGET_SHARES = (0.1, 0.25, 0.5)
CPU_ROUNDS = 15
BUDGET_ROUNDS = 3

CONFTEST = """
import time, pytest

@pytest.fixture(scope="session")
def server():
    time.sleep(0.5)
    yield
    time.sleep(0.2)
"""
MODULE = """
import time, pytest, product
{imports}

@pytest.fixture(scope="module"{parameters})
def db({server}):
    time.sleep(0.3)
    yield
    time.sleep(0.1)
"""
TEST = """
def test_{number}(db):
    time.sleep({seconds:.3f})
    assert {calls}
"""


@dataclass
class Times:
    real: float
    cpu: float


def generate(folder: Path) -> None:
    """Every module has a fixture of 0.4 s. Some take it twice, use a session's fixture, or import a slow module."""
    chance = random.Random(1)
    (folder / "tests").mkdir(parents=True)
    (folder / "pytest.ini").write_text("[pytest]\npythonpath = .\n")
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "heavy.py").write_text("import time\ntime.sleep(0.4)\n")
    bodies = [f"def f{n}(x):\n" + "    x += 1\n" * chance.randint(1, 9) + "    return x\n" for n in range(FUNCTIONS)]
    (folder / "product.py").write_text("\n".join(bodies))

    for module in range(MODULES):
        text = MODULE.format(
            imports="import heavy" if module % 7 == 3 else "",
            parameters=", params=['a', 'b']" if module % 10 == 5 else "",
            server="server" if module % 3 == 0 else "",
        )
        for number in range(TESTS_IN_MODULE):
            calls = " and ".join(f"product.f{n}(0)" for n in chance.sample(range(FUNCTIONS), 3))
            text += TEST.format(number=number, seconds=chance.uniform(0, 0.02), calls=calls)
        (folder / f"tests/test_{module:02}.py").write_text(text)


def timed(command: Command) -> Times:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    ended = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    real = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if ended.returncode:
        raise SystemExit(f"failed: {command}\n{ended.stderr}")
    return Times(real, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


class Bench:
    """The project in the working folder. Its index and plans go to `work`."""

    def __init__(self, binary: Path, work: Path) -> None:
        self.binary = binary
        self.index = work / "ctsel.idx"
        self.plan = work / "plan.json"
        self.names = work / "names.txt"
        self.pytest = [sys.executable, "-m", "pytest"]
        tool = ["--tool", shlex.join(self.pytest)]
        self.run: Command = [binary, "run", "pytest", self.plan, *tool]
        timed([binary, "collect", "pytest", "-o", self.index, *tool])

    def make_plan(self, *arguments: str) -> Any:
        timed([self.binary, *arguments, self.index, "--format", "json", "-o", self.plan])
        return json.loads(self.plan.read_text())

    def keep_first(self, count: int) -> None:
        """Writes the plan of the most useful tests, and their names."""
        plan = self.make_plan("rank")
        plan["left_out"] = [test["name"] for test in plan["tests"][count:]]
        del plan["tests"][count:]
        self.plan.write_text(json.dumps(plan))
        self.names.write_text("".join(test["name"] + "\n" for test in plan["tests"]))

    def cpu_row(self, count: int) -> list[object]:
        self.keep_first(count)
        plain = [*self.pytest, f"@{self.names}"]
        # The first round writes Python's bytecode.
        rounds = [(timed(self.run).cpu, timed(plain).cpu) for _ in range(CPU_ROUNDS + 1)][1:]
        ours, theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
        return [count, f"{ours:.3f} s", f"{theirs:.3f} s", f"{ours / theirs:.2f}"]

    def real_time(self) -> float:
        return statistics.median(timed(self.run).real for _ in range(BUDGET_ROUNDS))

    def budget_rows(self) -> list[list[object]]:
        self.keep_first(0)
        start = self.real_time()
        whole = self.make_plan("rank")["shard_seconds"][0]

        rows: list[list[object]] = []
        for share in BUDGET_SHARES:
            budget = round(whole * share, 2)
            plan = self.make_plan("select", "--budget", f"{budget}s")
            real = self.real_time() - start
            rows.append([f"{budget} s", len(plan["tests"]), f"{start:.2f} s", f"{real:.2f} s", f"{real / budget:.0%}"])
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ctsel", type=Path, help="the ctsel binary")
    parser.add_argument("checkout", type=Path, nargs="?", help="a project whose tests pass")
    parser.add_argument("--only", choices=["cpu", "budgets"])
    arguments = parser.parse_args()
    binary = arguments.ctsel.resolve()

    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        if not arguments.checkout:
            generate(work / "suite")
        os.chdir(arguments.checkout or work / "suite")

        bench = Bench(binary, work)
        if arguments.only != "budgets":
            table(["Tests", "`ctsel run`", "`pytest @file`", "Ratio"], [bench.cpu_row(SMALL_PLAN)])
        if arguments.only != "cpu":
            table(["Budget", "Tests", "pytest's start", "The rest", "Of the budget"], bench.budget_rows())


if __name__ == "__main__":
    main()
