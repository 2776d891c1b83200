"""What the benchmarks share: the release build, timed commands and Markdown tables."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# BENCH_CTSEL names another program to measure, and then nothing is built.
CTSEL = Path(os.environ.get("BENCH_CTSEL", ROOT / "target/release/ctsel")).resolve()
GENERATOR = ROOT / "target/release/examples/corpus"

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float


def build() -> None:
    if "BENCH_CTSEL" not in os.environ:
        subprocess.run(["cargo", "build", "--quiet", "--release", "--bins", "--examples"], cwd=ROOT, check=True)


def once(command: Command) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def side_by_side(*commands: Command, rounds: int = 3) -> list[Cost]:
    """Runs the commands in turn, a warm-up round and then `rounds` more, and returns each one's medians."""
    costs = [[once(command) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        Cost(statistics.median(cost.seconds for cost in runs), statistics.median(cost.megabytes for cost in runs))
        for runs in zip(*costs, strict=True)
    ]


def ctsel(*arguments: str | Path) -> Command:
    return [CTSEL, "--quiet", *arguments]


def answer(*arguments: str | Path) -> Any:
    return json.loads(subprocess.run(ctsel(*arguments, "--format", "json"), check=True, stdout=subprocess.PIPE).stdout)


def count_lines(corpus: Path) -> Command:
    return ["sh", "-c", 'find "$0" -type f -exec cat {} + | wc -l', corpus / "cov"]


def corpus(work: Path, name: str, *options: str) -> Path:
    """Generates a corpus, unless it is there already. The generator writes the times last."""
    folder = work / name
    if not (folder / "times.csv").exists():
        subprocess.run([GENERATOR, folder, *options], check=True)
        os.sync()
    return folder


def index_command(corpus: Path) -> Command:
    return ctsel("index", corpus / "cov", "--results", corpus / "times.csv", "-o", corpus / "ctsel.idx")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
