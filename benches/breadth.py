#!/usr/bin/env python3
"""Times every command on suites of many shapes, and every reader on a small and a large input.

commands  Needs 22 GB in WORK.
readers   Needs coverage.py and zstd.
nightly   An update beside a rebuild, and shards beside pytest-split's. Needs pytest-split.
"""

import argparse
import importlib
import json
import random
import shutil
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from timing import ROOT, answer, build, corpus, count_lines, ctsel, index_command, once, side_by_side, table

Rows = Iterator[list[object]]
Hits = dict[str, list[tuple[int, int]]]

SHAPES = {
    "100 tests": ("hundred", "--suites 100 --lines 10000"),
    "Usual": ("tenth", "--lines 340000"),
    "Lines x10": ("full", ""),
    "Tests x10": ("tall", "--lines 340000 --suites 12000"),
    "One 5 GB file": ("huge-file", "--lines 2300000 --one-file"),
    "100,000 tests and files": ("short", "--lines 1000000 --suites 100000 --short-tests"),
}
COMMANDS = [
    "select --budget 1% --solver greedy",
    "select --budget 1%",
    "select --budget 1% --shards 16",
    "select",
    "rank",
    "rank --shards 1000",
    "stats",
    "explain --test FIRST",
    "explain --line src/area_00",
    "report -o -",
]


def commands(work: Path) -> Rows:
    columns = []
    for name, options in SHAPES.values():
        folder = corpus(work, name, *options.split())
        indexing, floor = side_by_side(index_command(folder), count_lines(folder), rounds=1)
        first = answer("rank", folder / "ctsel.idx")["tests"][0]["name"]
        asked = [ctsel(*command.replace("FIRST", first).split(), folder / "ctsel.idx") for command in COMMANDS]
        costs = [indexing, *side_by_side(*asked, rounds=1)]
        columns.append(
            [f"{floor.seconds:.2f} s", *(f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB" for cost in costs)]
        )
    for label, *cells in zip(["cat \\| wc -l", "index", *COMMANDS], *columns, strict=True):
        yield [f"`{label}`", *cells]


def each(hits: Hits, file: str, line: str) -> str:
    return "".join(
        file.format(path=path, lines="".join(line.format(n=n, hit=hit) for n, hit in lines))
        for path, lines in hits.items()
    )


def istanbul(hits: Hits) -> object:
    return {
        path: {
            "statementMap": {n: {"start": {"line": n, "column": 0}, "end": {"line": n, "column": 9}} for n, _ in lines},
            "s": dict(lines),
        }
        for path, lines in hits.items()
    }


def llvm(hits: Hits) -> object:
    files = [
        {"filename": path, "segments": [[n, 1, hit, True, True, False] for n, hit in lines]}
        for path, lines in hits.items()
    ]
    return {"data": [{"files": files}]}


def testwise(hits: Hits, name: str) -> object:
    files = [
        {"fileName": path, "coveredLines": ",".join(str(n) for n, hit in lines if hit)} for path, lines in hits.items()
    ]
    return {"tests": [{"uniformPath": name, "duration": 1, "paths": [{"path": "", "files": files}]}]}


WRITERS: dict[str, Callable[[Hits, str], str]] = {
    "lcov": lambda hits, _: each(hits, "SF:{path}\n{lines}end_of_record\n", "DA:{n},{hit}\n"),
    "Cobertura": lambda hits, _: (
        "<coverage>"
        + each(hits, '<class filename="{path}">{lines}</class>', '<line number="{n}" hits="{hit}"/>')
        + "</coverage>"
    ),
    "JaCoCo": lambda hits, _: (
        "<report>"
        + each(hits, '<sourcefile name="{path}">{lines}</sourcefile>', '<line nr="{n}" mi="1" ci="{hit}"/>')
        + "</report>"
    ),
    "Go": lambda hits, _: (
        "mode: set\n" + "".join(f"{path}:{n}.1,{n}.9 1 {hit}\n" for path, lines in hits.items() for n, hit in lines)
    ),
    "Istanbul": lambda hits, _: json.dumps(istanbul(hits)),
    "llvm-cov JSON": lambda hits, _: json.dumps(llvm(hits)),
    "Teamscale": lambda hits, name: json.dumps(testwise(hits, name)),
}
RESULTS = {
    "CSV": ("test,seconds\n", "{name},0.25\n", ""),
    "JUnit": ("<testsuite>", '<testcase classname="c" name="{name}" time="0.25"/>\n', "</testsuite>"),
    "`go test -json`": ("", '{{"Action":"pass","Package":"p","Test":"{name}","Elapsed":0.25}}\n', ""),
}
CONTEXTS = """import sys, coverage
data = coverage.CoverageData(sys.argv[1])
data.read()
for file in data.measured_files():
    data.contexts_by_lineno(file)"""


def readers(work: Path) -> Rows:
    folder, rng = work / "readers", random.Random(1)

    def cell(files: list[str], *flags: str) -> str:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        size = sum((folder / f"t{number}").write_text(text) for number, text in enumerate(files))
        [cost] = side_by_side(ctsel("rank", *flags, folder))
        return f"{size / 1e6:.1f} MB in {cost.seconds:.3f} s"

    def hits(files: int) -> Hits:
        return {f"src/f{file}.c": [(line, int(rng.random() < 0.4)) for line in range(1, 501)] for file in range(files)}

    small, large = [hits(2) for _ in range(10)], [hits(100) for _ in range(10)]
    for name, write in WRITERS.items():
        yield [
            name,
            *(
                cell([write(test, f"t{at}") for at, test in enumerate(tests)] * copies)
                for tests, copies in [(small, 1), (large, 10)]
            ),
        ]
    for name, (start, row, end) in RESULTS.items():
        yield [
            name,
            *(
                cell([start + "".join(row.format(name=f"Test{at}") for at in range(tests)) + end], "--results")
                for tests in [100, 200_000]
            ),
        ]
    database = work / "networkx.sqlite"
    subprocess.run(["zstd", "-qdf", ROOT / "fixtures/networkx/coverage.sqlite.zst", "-o", database], check=True)
    ours, peer = side_by_side(
        ctsel("index", database, "-o", work / "readers.idx"), [sys.executable, "-c", CONTEXTS, database]
    )
    yield [
        "networkx's database",
        "",
        f"{ours.seconds:.3f} s; `contexts_by_lineno` {peer.seconds:.2f} s ({peer.seconds / ours.seconds:.0f}x)",
    ]


class Item(NamedTuple):
    nodeid: str


def nightly(work: Path) -> Rows:
    folder, updated = corpus(work, "full"), work / "updated.idx"
    once(index_command(folder))
    update = ctsel("index", "--update", "-o", updated, *sorted((folder / "cov").iterdir())[::20])
    rebuild, ours = side_by_side(
        index_command(folder),
        ["sh", "-c", 'cp "$0" "$1" && shift && "$@"', folder / "ctsel.idx", updated, *update],
        rounds=2,
    )
    yield [
        "An update with 5% of the full corpus",
        f"{ours.seconds:.2f} s, 1/{rebuild.seconds / ours.seconds:.1f} of a rebuild",
    ]
    algorithms: Any = importlib.import_module("pytest_split.algorithms").Algorithms
    for project in ["click", "jinja2", "networkx"]:
        times = next((ROOT / "fixtures" / project).glob("durations.csv*"))
        excess: dict[str, float] = {}
        for shards in range(2, 65):
            plan = answer("rank", "--results", times, "--shards", str(shards))
            seconds = dict(sorted((test["name"], test["seconds"]) for test in plan["tests"]))
            hashed = [0.0] * shards
            for name, time in seconds.items():
                hashed[zlib.crc32(name.encode()) % shards] += time
            longest = {"ctsel": max(plan["shard_seconds"]), "by hash": max(hashed)}
            for peer in algorithms:
                longest[peer.name] = max(
                    group.duration for group in peer.value(shards, list(map(Item, seconds)), seconds)
                )
            for who, time in longest.items():
                excess[who] = max(excess.get(who, 0.0), time / max(plan["seconds"] / shards, *seconds.values()) - 1)
        yield [
            f"{project}: the longest shard's worst excess",
            ", ".join(f"{who} {worst:.3%}" for who, worst in excess.items()),
        ]


def main() -> None:
    parts = {
        "commands": (["Command", *SHAPES], commands),
        "readers": (["Format", "Small", "Large"], readers),
        "nightly": (["Work", "Result"], nightly),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    build()
    header, rows = parts[arguments.part]
    table(header, rows(arguments.work))


if __name__ == "__main__":
    main()
