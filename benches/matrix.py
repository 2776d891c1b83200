#!/usr/bin/env python3
"""Measures covering arrays beside PICT's. PICT is the command that runs it, such as `python3.10 -m pypict`.

sizes    The models in DATA/constrained at default effort, against the best published sizes in DATA/best.csv.
quick    Those and DATA/uniform at strength 3 and up, at the lowest effort.
large    Thousands of parameters.
models   PICT's own test models, from DATA/pict-test-models.tar.zst. Needs tar and zstd.
"""

import argparse
import csv
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import Command, build, ctsel, table

PATIENCE = 60
OPTIONS = {"o": "--strength", "d": "--separator", "a": "--alias-separator", "n": "--negative-prefix", "e": "--seeds"}


def rows_of(command: Command) -> tuple[int | None, float]:
    """The rows below the header, or None after PATIENCE seconds, and the time."""
    start = time.perf_counter()
    try:
        output = subprocess.run(command, check=True, capture_output=True, timeout=PATIENCE).stdout
    except subprocess.TimeoutExpired:
        return None, PATIENCE
    return output.count(b"\n") - 1, time.perf_counter() - start


def ours(model: Path, strength: int | str, *options: str) -> tuple[int, float]:
    rows, seconds = rows_of(ctsel("matrix", "generate", model, "--strength", str(strength), *options))
    assert rows is not None, f"{model} takes over {PATIENCE} s"
    return rows, seconds


def records(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def sizes(data: Path, _pict: list[str]) -> Iterator[list[object]]:
    yield ["Strength", "Mean size over the best published", "Worst", "At the best or under", "Median time", "Slowest"]
    for strength in "23":
        cases = [case for case in records(data / "best.csv") if case["t"] == strength]
        results = [ours(data / f"constrained/{case['model']}.pict", strength) for case in cases]
        ratios = [rows / int(case["best_published"]) for (rows, _), case in zip(results, cases, strict=True)]
        times = [seconds for _, seconds in results]
        worst = f"{max(ratios):.3f} ({cases[ratios.index(max(ratios))]['model']})"
        best = f"{sum(ratio <= 1 for ratio in ratios)} of {len(ratios)}"
        spent = [f"{seconds:.2f} s" for seconds in [statistics.median(times), max(times)]]
        yield [strength, f"{statistics.mean(ratios):.3f}", worst, best, *spent]


def beside(model: Path, strength: int | str, pict: list[str], *options: str) -> list[object]:
    rows, seconds = ours(model, strength, *options)
    peer, peer_seconds = rows_of([*pict, model, f"/o:{strength}"])
    over = "over " * (peer is None)
    speed = f"{over}{peer_seconds:.2f} s ({peer_seconds / seconds:.0f}x)"
    return [model.stem, strength, rows, peer or "", f"{seconds:.3f} s", speed]


def quick(data: Path, pict: list[str]) -> Iterator[list[object]]:
    yield ["Model", "Strength", "Rows", "PICT", "Time", "PICT"]
    cases = [(model, 3) for model in sorted((data / "constrained").iterdir())]
    uniform = [("3e20", 3), ("3e50", 3), ("3e100", 3), ("5e10", 3), ("3e20", 4), ("5e10", 4), ("3e13", 5), ("3e13", 6)]
    for model, strength in cases + [(data / f"uniform/{name}.pict", strength) for name, strength in uniform]:
        yield beside(model, strength, pict, "--effort", "0")


def large(data: Path, pict: list[str]) -> Iterator[list[object]]:
    yield ["Model", "Strength", "Rows", "PICT", "Time", "PICT"]
    yield beside(data / "uniform/3e2000.pict", 2, pict)
    with tempfile.TemporaryDirectory() as folder:
        for strength, values in [(strength, values) for strength in [2, 3, 4, 5] for values in [3, 7, 10]]:
            model = Path(folder, f"{values}e2100.pict")
            model.write_text("".join(f"p{at}: {', '.join(map(str, range(values)))}\n" for at in range(2100)))
            start = time.perf_counter()
            command = [*ctsel("matrix", "generate", model, "--strength", str(strength), "--huge")]
            lines = subprocess.check_output(["sh", "-c", '"$@" | wc -l', "sh", *command])
            yield [model.stem, strength, f"{int(lines) - 1:,}", "", f"{time.perf_counter() - start:.2f} s", ""]


def translated(words: list[str]) -> list[str] | None:
    """PICT's options as ctsel's, or None for what tests only the spelling of PICT's own command line."""
    options = []
    for word in words:
        letter, _, value = word[1:].partition(":")
        if letter.lower() in OPTIONS and value:
            options += [f"{OPTIONS[letter.lower()]}={value.replace('%curdir%', '')}"]
        elif letter.lower() in "cr" and letter:
            options += ["--case-sensitive" if letter.lower() == "c" else "--random=1"]
        else:
            return None
    return options


def models(data: Path, _pict: list[str]) -> Iterator[list[object]]:
    yield ["Case", "PICT", "ctsel"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "--zstd", "-xf", (data / "pict-test-models.tar.zst").resolve()], cwd=folder, check=True)
        agreed = []
        for listing in sorted(Path(folder).glob("test/*/.tests")):
            for call, expected in re.findall(r"^([^#\n].*?)\s*-> (\w+)", listing.read_text(), re.MULTILINE):
                model, *words = shlex.split(call)
                if expected == "BAD_OPTION" or (options := translated(words)) is None:
                    continue
                command = ctsel("matrix", "generate", model, "--effort=0", *options)
                ran = subprocess.run(command, cwd=listing.parent, capture_output=True, timeout=PATIENCE)
                agreed.append(ran.returncode == (0 if expected == "SUCCESS" else 2))
                if not agreed[-1]:
                    yield [call, expected, ran.stderr.decode().partition("\n")[0] or "succeeds"]
        yield [f"{sum(agreed)} of {len(agreed)} agree", "", ""]


def main() -> None:
    parts = {part.__name__: part for part in [sizes, quick, large, models]}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("pict", type=shlex.split)
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    build()
    for part in arguments.parts:
        rows = parts[part](arguments.data, arguments.pict)
        table([str(title) for title in next(rows)], rows)


if __name__ == "__main__":
    main()
