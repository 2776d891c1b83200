#!/usr/bin/env python3
"""Measures selection by change.

mutants  On the mutants of click and jinja2. DATABASES holds `click/coverage.sqlite.zst` and the same for jinja2.
edits    On the hard edits of fixtures/hard-edits, beside pytest-testmon, which must be installed.
replay   On the last commits of the pytest project in CHECKOUT, which is left at another commit.
large    On the full-size corpus in WORK, with a diff of 1,000 hunks.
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
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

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


def replay(checkout: Path, scratch: Path) -> Rows:
    commits = output(checkout, "git", "rev-list", "--first-parent", "--max-count=31", "HEAD").split()[::-1]
    index, shares, causes = scratch / "ctsel.idx", [], Counter[str]()
    for parent, commit in zip(commits, commits[1:], strict=False):
        output(checkout, "git", "checkout", parent)
        subprocess.run(ctsel("collect", "pytest", "-o", index), cwd=checkout, check=True, capture_output=True)
        output(checkout, "git", "checkout", commit)
        plan = answer("select", index, "--since", parent, "--root", checkout)
        shares.append(plan["seconds"] / answer("rank", index)["seconds"])
        causes.update({cause.split(" ", 1)[1] for cause in plan["change"]["everything"]})
    narrow = [share for share in shares if share < 1]
    yield ["Commits", len(shares)]
    yield ["Time saved", f"{1 - statistics.mean(shares):.0%}"]
    yield ["Narrow selections, and their mean share of the time", f"{len(narrow)}, {statistics.mean(narrow):.0%}"]
    yield from ([f"Wide, as something {cause}", count] for cause, count in causes.most_common())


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


def main() -> None:
    parts = {
        "mutants": (["Coverage", "Faults that escape", "Share of the time", "To the first failure"], mutants),
        "edits": (["Edit", "ctsel", "pytest-testmon"], edits),
        "replay": (["Replay", ""], replay),
        "large": (["1,000 hunks", "`select --diff`", "Greedy `select`", "Ratio"], large),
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
