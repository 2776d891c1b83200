#!/usr/bin/env python3
"""Times ctsel beside grcov and `cat | wc -l` on generated corpora. Needs grcov, and 11 GB in WORK."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from timing import build, corpus, count_lines, ctsel, index_command, side_by_side, table

CORPORA = {
    "tenth": ["--lines", "340000"],
    "missed": ["--lines", "70000", "--missed"],
    "one-file": ["--lines", "340000", "--one-file"],
    "short": ["--lines", "1000000", "--suites", "100000", "--short-tests"],
    "full": [],
}
QUESTIONS = [
    "select --budget 1h --solver greedy",
    "select --budget 1h",
    "select --budget 1h --shards 16",
    "select",
    "rank",
    "stats",
]


def indexing(work: Path) -> Iterator[list[str]]:
    for name, options in CORPORA.items():
        folder = corpus(work, name, *options)
        grcov: list[str | Path] = ["grcov", folder / "cov", "--threads", "2", "-t", "lcov", "-o", "/dev/null"]
        rounds = 1 if name == "full" else 3
        ours, peer, floor = side_by_side(
            [*index_command(folder), "--threads", "2"], grcov, count_lines(folder), rounds=rounds
        )
        yield [
            name,
            f"{sum(file.stat().st_size for file in (folder / 'cov').iterdir()) / 1e6:,.0f} MB",
            f"{ours.seconds:.2f} s",
            f"{peer.seconds:.1f} s ({peer.seconds / ours.seconds:.1f}x)",
            f"{floor.seconds:.2f} s",
            f"{ours.megabytes:.0f} MB",
            f"{(folder / 'ctsel.idx').stat().st_size / 1e6:.1f} MB",
        ]


def asking(work: Path) -> Iterator[list[str]]:
    columns = []
    for name in ["full", "short"]:
        questions = [ctsel(*question.split(), work / name / "ctsel.idx") for question in QUESTIONS]
        floor, *costs = side_by_side(count_lines(work / name), *questions)
        columns.append([f"{cost.seconds:.2f} s (1/{floor.seconds / cost.seconds:.1f})" for cost in costs])
    yield from ([f"`{question}`", *cells] for question, *cells in zip(QUESTIONS, *columns, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    build()
    table(["Corpus", "Input", "`index`", "grcov", "`cat \\| wc -l`", "Memory", "Index"], indexing(work))
    table(["Command, with its share of `cat \\| wc -l`", "full", "short"], asking(work))


if __name__ == "__main__":
    main()
