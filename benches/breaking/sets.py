"""A set of breaks: a folder with the suite's own verdict on each. Nothing in it depends on ctsel."""

import json
import random
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

from checkout import Checkout

from breaking.generator import Generator
from breaking.processes import Runaway
from breaking.suites import Outcome, run_suite

CLEAN_RUNS = 2
TRIES_FOR_A_NEW_DIFF = 8


@dataclass
class Suite:
    runner: str
    arguments: list[str]
    commit: str
    cpu_seconds: float
    # The tests that passed in every run with no break, and those that failed in any.
    sound: list[str]
    unsound: list[str]


@dataclass
class Break:
    number: int
    kind: str
    diff: str
    # One of `fails`, `does not build`, `harmless` and `runs away`.
    effect: str
    failed: list[str] = field(default_factory=list)
    # Those of `failed` that failed again, and passed with no break. It is found out only for a suspected escape.
    confirmed: list[str] | None = None


class BreakSet:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def suite(self) -> Suite:
        return Suite(**json.loads((self.folder / "suite.json").read_text()))

    def breaks(self) -> list[Break]:
        return [Break(**json.loads(file.read_text())) for file in sorted(self.folder.glob("[0-9]*.json"))]

    def save(self, found: Break) -> None:
        draft = self.folder / "draft"
        draft.write_text(json.dumps(asdict(found), indent=1))
        draft.replace(self.folder / f"{found.number:05}.json")

    def begin(self, checkout: Checkout, runner: str, arguments: list[str], cpu_seconds: float) -> None:
        """Records the suite with no break, unless that is done."""
        if (self.folder / "suite.json").exists():
            return
        runs = [run_suite(checkout.root, runner, arguments) for _ in range(CLEAN_RUNS)]
        sound = set.intersection(*(run.passed for run in runs))
        if not sound:
            raise SystemExit(f"No test passes in {checkout.root}:\n{runs[0].log}")
        unsound = set.union(*(run.failed for run in runs))
        suite = Suite(runner, arguments, checkout.head(), cpu_seconds, sorted(sound), sorted(unsound))
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "suite.json").write_text(json.dumps(asdict(suite), indent=1))

    def suite_of(self, checkout: Checkout) -> Suite:
        suite = self.suite()
        if suite.commit != checkout.head():
            raise SystemExit(f"{self.folder} was made at {suite.commit}. Check that commit out.")
        return suite

    def fill(self, generator: Generator, seed: int, wanted: int, taken: set[str]) -> None:
        """Adds breaks until `wanted` fail a test, or no new change is found. No diff of `taken` is used."""
        suite = self.suite_of(generator.checkout)
        breaks = self.breaks()
        taken = taken | {found.diff for found in breaks}
        kinds = list(generator.kinds)
        while kinds and sum(found.effect == "fails" for found in breaks) < wanted:
            chance = random.Random(f"{seed} {len(breaks)} {len(kinds)}")
            kind = chance.choices(kinds, weights(kinds, breaks))[0]
            diff = new_diff(generator, kind, chance, taken)
            if not diff:
                kinds.remove(kind)
                continue
            taken.add(diff)
            breaks.append(try_break(generator.checkout, suite, len(breaks), kind, diff))
            self.save(breaks[-1])

    def confirmed(self, checkout: Checkout, found: Break) -> set[str]:
        """The failures that are no flukes: they come again within two runs, and not in a run with no break."""
        if found.confirmed is None:
            suite, doubted = self.suite(), set(found.failed)
            for _ in range(2):
                if doubted:
                    doubted -= run_changed(checkout, suite, found.diff).failed
            clean = run_suite(checkout.root, suite.runner, suite.arguments)
            found.confirmed = sorted(set(found.failed) - doubted - clean.failed)
            self.save(found)
        return set(found.confirmed)


def weights(kinds: list[str], breaks: list[Break]) -> list[float]:
    """Favours the kinds that fail tests in this project, and of those the ones that have had few turns."""
    tried = Counter(found.kind for found in breaks)
    failing = Counter(found.kind for found in breaks if found.effect == "fails")
    shares = [((failing[kind] + 1) / (tried[kind] + 1)) ** 2 / (failing[kind] + 1) for kind in kinds]
    return [share * (4 if kind == "fix undone" else 1) for kind, share in zip(kinds, shares, strict=True)]


def new_diff(generator: Generator, kind: str, chance: random.Random, taken: set[str]) -> str | None:
    for _ in range(TRIES_FOR_A_NEW_DIFF):
        if not generator.kinds[kind](chance):
            return None
        diff = generator.checkout.take_diff()
        if diff and diff not in taken:
            return diff
    return None


def run_changed(checkout: Checkout, suite: Suite, diff: str) -> Outcome:
    with checkout.changed(diff):
        return run_suite(checkout.root, suite.runner, suite.arguments, suite.cpu_seconds)


def try_break(checkout: Checkout, suite: Suite, number: int, kind: str, diff: str) -> Break:
    try:
        outcome = run_changed(checkout, suite, diff)
    except Runaway:
        return Break(number, kind, diff, "runs away")
    if not outcome.builds:
        return Break(number, kind, diff, "does not build")
    failed = sorted(outcome.failed - set(suite.unsound))
    return Break(number, kind, diff, "fails" if failed else "harmless", failed)
