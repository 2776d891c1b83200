#!/usr/bin/env python3
"""Measures selection by change.

mutants  On the mutants of click and jinja2. DATABASES holds `click/coverage.sqlite.zst` and the same for jinja2.
edits    On the hard edits of fixtures/hard-edits, beside pytest-testmon, which must be installed.
large    On the full-size corpus in WORK, with a diff of 1,000 hunks.
tree     On a git tree of 50,000 source files in WORK, with 100 and 1,000 changed. It needs pytest and coverage.py.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import big_tree
from checkout import Checkout
from instances import unpacked
from timing import ROOT, answer, build, corpus, ctsel, index_command, once, side_by_side, table

Rows = Iterator[list[object]]


def output(folder: Path, *command: str | Path) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def mutant_figures(coverage: Path, fixture: Path, scratch: Path) -> list[float]:
    """The faults that escape, the share of the time for mutants that do not run at import, and that to a failure."""
    index, diff = scratch / "ctsel.idx", scratch / "mutant.diff"
    once(ctsel("index", coverage, "--results", next(fixture.glob("durations.csv*")), "-o", index, "--root", scratch))
    total, escaped, shares, firsts = answer("stats", index)["seconds"], 0, [], []
    for mutant in map(json.loads, unpacked(fixture / "mutants.jsonl.zst").splitlines()):
        diff.write_text(mutant["diff"])
        plan = answer("select", index, "--diff", diff, "--root", scratch)
        if not mutant["import_time"] and not mutant["line_hit_at_import"]:
            shares.append(plan["seconds"] / total)
        ends = zip(plan["tests"], accumulate(test["seconds"] for test in plan["tests"]), strict=True)
        failures = [end / total for test, end in ends if test["name"] in mutant["failing"]]
        firsts += failures[:1]
        escaped += bool(mutant["failing"]) and not failures
    return [escaped, 100 * statistics.mean(shares), 100 * statistics.mean(firsts)]


def mutants(databases: Path, scratch: Path) -> Rows:
    for source, folder, file in [
        ("lcov", ROOT / "fixtures", "per-test.info.zst"),
        ("Database", databases, "coverage.sqlite.zst"),
    ]:
        figures = [
            mutant_figures(folder / name / file, ROOT / "fixtures" / name, scratch) for name in ["click", "jinja2"]
        ]
        escaped, shares, firsts = zip(*figures, strict=True)
        yield [source, int(sum(escaped)), f"{statistics.mean(shares):.1f}%", f"{statistics.mean(firsts):.2f}%"]


def edits(_: Path, scratch: Path) -> Rows:
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-rA"]
    for number, edit in enumerate(json.loads((ROOT / "fixtures/hard-edits/edits.json").read_text())):
        project = Path(shutil.copytree(ROOT / "fixtures/hard-edits", scratch / str(number)))
        (project / ".gitignore").write_text(".testmondata*\n")
        output(
            project, "sh", "-c", "git init; git add -A; git -c user.name=a -c user.email=a@example.com commit -m start"
        )
        output(project, *ctsel("collect", "pytest"))
        output(project, *pytest, "--testmon")
        file = project / edit["file"]
        file.write_text(file.read_text().replace(edit["old"], edit["new"], 1) if edit["old"] else edit["new"])
        output(project, *ctsel("select", "--since", "HEAD", "--format", "json", "-o", scratch / "plan.json"))
        logs = [
            output(project, *ctsel("run", "pytest", scratch / "plan.json", "--", "-rA")),
            output(project, *pytest, "--testmon"),
        ]
        verdicts = [re.findall(r"^(PASSED|FAILED) ", log, re.MULTILINE) for log in logs]
        yield [edit["edit"], *(f"{'caught' if 'FAILED' in ran else '**missed**'}, {len(ran)} run" for ran in verdicts)]


def large(work: Path, scratch: Path) -> Rows:
    folder, diff = corpus(work, "full"), scratch / "large.diff"
    once(index_command(folder))
    hits = []
    for tag, _, value in (
        line.partition(":") for line in max((folder / "cov").iterdir(), key=lambda file: file.stat().st_size).open()
    ):
        if tag == "SF":
            source = value.strip()
        elif tag == "DA":
            hits.append((source, int(value.split(",")[0])))
    for kind, shift in [("On hit lines", 0), ("Anywhere, so that all is selected", 1)]:
        hunks = (
            f"--- a/{file}\n+++ b/{file}\n@@ -{line + shift} +{line + shift} @@\n-  a();\n+  b();\n"
            for file, line in random.Random(1).sample(hits, 1000)
        )
        diff.write_text("".join(hunks))
        select = ctsel("select", folder / "ctsel.idx", "--root", scratch)
        ours, greedy = side_by_side(
            [*select, "--diff", diff], [*select, "--budget", "1h", "--solver", "greedy"], rounds=5
        )
        yield [kind, f"{ours.seconds:.2f} s", f"{greedy.seconds:.2f} s", f"{ours.seconds / greedy.seconds:.1f}"]


def tree(work: Path, _: Path) -> Rows:
    root = work / "tree"
    big_tree.generate(root)
    checkout = Checkout(root)
    indexes = {"`collect pytest`": work / "collected.idx", "lcov, with no inputs": work / "lcov.idx"}
    collected, from_lcov = indexes.values()
    if not collected.exists():
        subprocess.run(ctsel("collect", "pytest", "-o", collected), cwd=root, check=True, stdout=subprocess.DEVNULL)
    if not from_lcov.exists():
        big_tree.write_lcov(work / "tree.info", work / "times.csv")
        once(ctsel("index", work / "tree.info", "--results", work / "times.csv", "-o", from_lcov, "--root", root))
    for count in [100, 1000]:
        big_tree.change(root, count)
        with checkout.changed(checkout.take_diff()):
            for source, index in indexes.items():
                select = ctsel("select", index, "--root", root)
                ours, status, greedy = side_by_side(
                    [*select, "--since", "HEAD"],
                    ["git", "-C", root, "status"],
                    [*select, "--budget", "50%", "--solver", "greedy"],
                )
                chosen = len(answer("select", index, "--root", root, "--since", "HEAD")["tests"])
                times = [f"{cost.seconds:.2f} s" for cost in (ours, status, greedy)]
                yield [source, count, chosen, *times, f"{ours.seconds / (status.seconds + greedy.seconds):.1f}"]


def main() -> None:
    parts = {
        "mutants": (["Coverage", "Faults that escape", "Share of the time", "To the first failure"], mutants),
        "edits": (["Edit", "ctsel", "pytest-testmon"], edits),
        "large": (["1,000 hunks", "`select --diff`", "Greedy `select`", "Ratio"], large),
        "tree": (["Index", "Files", "Tests", "`select --since`", "`git status`", "Greedy `select`", "Ratio"], tree),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    arguments = parser.parse_args()
    build()
    header, rows = parts[arguments.part]
    with tempfile.TemporaryDirectory() as scratch:
        table(header, rows(arguments.folder.resolve(), Path(scratch)))


if __name__ == "__main__":
    main()
