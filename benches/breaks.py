#!/usr/bin/env python3
"""Judges selection by change by running: every test that a break fails must be selected.

make    Breaks CHECKOUT in seeded ways, runs the whole suite with the runner itself, and keeps the outcomes in SET.
        It goes on from where an earlier call stopped. For ctest, configure the folder `build` first.
judge   Collects in CHECKOUT, selects for each break of SET, and writes the verdicts.
report  Prints tables of verdicts. The status is 1 if a break escaped.

CHECKOUT must be ready to test, with everything committed or ignored.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from breaking.generator import Generator
from breaking.judging import Verdict, judge
from breaking.sets import BreakSet
from breaking.suites import RUNNERS
from checkout import Checkout, Ctsel, parse_with_runner_arguments
from timing import CTSEL, table


def make_set(options: argparse.Namespace) -> None:
    checkout, breaks = Checkout(options.checkout), BreakSet(options.set)
    breaks.begin(checkout, options.runner, options.arguments, options.cpu_seconds)
    taken = {found.diff for other in options.apart_from for found in BreakSet(other).breaks()}
    breaks.fill(Generator(checkout, options.within), options.seed, options.failing, taken)


def judge_set(options: argparse.Namespace) -> None:
    checkout, breaks = Checkout(options.checkout), BreakSet(options.set)
    suite = breaks.suite()
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "ctsel.idx")
        ctsel = Ctsel(options.ctsel.resolve(), checkout.root, suite.runner, suite.arguments, index)
        verdicts = list(judge(checkout, ctsel, breaks, options.set.name, options.most_builds))
    options.verdicts.write_text(json.dumps([asdict(verdict) for verdict in verdicts], indent=1))


def figures(verdicts: list[Verdict]) -> list[object]:
    failing = [verdict for verdict in verdicts if verdict.builds]
    unbuilt = [verdict for verdict in verdicts if not verdict.builds]
    return [
        len(failing),
        sum(verdict.escaped for verdict in failing),
        f"{statistics.mean(verdict.share for verdict in failing):.0%}" if failing else "",
        len(unbuilt),
        sum(verdict.escaped for verdict in unbuilt),
    ]


def print_table(title: str, verdicts: list[Verdict], key: Callable[[Verdict], str]) -> None:
    names = sorted(set(map(key, verdicts)))
    rows = [[name, *figures([verdict for verdict in verdicts if key(verdict) == name])] for name in names]
    header = [title, "Fail a test", "Escapes", "Time selected", "Do not build", "Escapes"]
    table(header, [*rows, ["All", *figures(verdicts)]])


def print_details(verdict: Verdict, with_diff: bool) -> None:
    title = f"{verdict.project} {verdict.number} ({verdict.kind})"
    if verdict.flukes:
        print(f"\n{title}: left out, and failed only once: {', '.join(verdict.flukes[:10])}")
    if verdict.escaped:
        print(f"\n{title}:", verdict.fault or f"{len(verdict.missed)} of {verdict.failed} failing tests are left out")
    if verdict.pass_alone:
        print("They pass when they run alone, so they fail only through what other tests do.")
    if verdict.escaped and with_diff:
        print(*verdict.missed[:10], verdict.diff.encode(errors="replace").decode(), sep="\n")


def report(options: argparse.Namespace) -> None:
    verdicts = [Verdict(**fields) for file in options.verdicts for fields in json.loads(file.read_text())]
    print_table("Project", verdicts, lambda verdict: verdict.project)
    print_table("Kind", verdicts, lambda verdict: verdict.kind)
    for verdict in verdicts:
        print_details(verdict, options.escapes)
    if any(verdict.escaped for verdict in verdicts):
        sys.exit(1)
    if sum(verdict.builds for verdict in verdicts) < options.at_least:
        sys.exit(f"Fewer than {options.at_least} breaks fail a test.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("make", epilog="What follows `--` goes to the runner.")
    command.set_defaults(act=make_set)
    command.add_argument("checkout", type=Path)
    command.add_argument("set", type=Path)
    command.add_argument("--runner", choices=RUNNERS, required=True)
    command.add_argument("--seed", type=int, required=True)
    command.add_argument("--failing", type=int, default=25, help="how many breaks must fail a test")
    command.add_argument("--within", nargs="+", default=[], metavar="PATHSPEC", help="the files that may change")
    command.add_argument("--apart-from", nargs="+", type=Path, default=[], metavar="SET", help="repeat none of these")
    command.add_argument("--cpu-seconds", type=float, default=20, help="after which a broken suite is given up")

    command = commands.add_parser("judge")
    command.set_defaults(act=judge_set)
    command.add_argument("checkout", type=Path)
    command.add_argument("set", type=Path)
    command.add_argument("verdicts", type=Path)
    command.add_argument("--ctsel", type=Path, default=CTSEL)
    command.add_argument("--most-builds", type=int, default=1000, help="how many breaks that do not build to judge")

    command = commands.add_parser("report")
    command.set_defaults(act=report)
    command.add_argument("verdicts", type=Path, nargs="+")
    command.add_argument("--escapes", action="store_true", help="show each escape's diff and missed tests")
    command.add_argument("--at-least", type=int, default=1, help="fail if fewer breaks fail a test")

    options = parse_with_runner_arguments(parser)
    options.act(options)


if __name__ == "__main__":
    main()
