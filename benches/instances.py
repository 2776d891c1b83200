"""Public benchmark instances, and their way into an index."""

import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from timing import ctsel


@dataclass
class Instance:
    """Columns with a cost and some rows each; a row of weight w stands for w lines."""

    costs: list[float]
    columns: list[list[int]]
    weights: list[int]

    def index(self, folder: Path) -> Path:
        """Writes the index once. Test `tN` is column N of a shuffled order, which `order` gives."""
        index = folder / "ctsel.idx"
        if index.exists():
            return index
        folder.mkdir(parents=True, exist_ok=True)
        records, line = [], 1
        for weight in self.weights:
            records.append("".join(f"DA:{number},1\n" for number in range(line, line + weight)))
            line += weight
        coverage, times = folder / "all.info", folder / "times.csv"
        with coverage.open("w") as lcov, times.open("w") as table:
            for test, column in enumerate(self.order()):
                lcov.write(
                    f"TN:t{test}\nSF:a.c\n{''.join(records[row] for row in self.columns[column])}end_of_record\n"
                )
                table.write(f"t{test},{self.costs[column]}\n")
        subprocess.run(ctsel("index", coverage, "--results", times, "-o", index), check=True)
        coverage.unlink()
        return index

    def order(self) -> list[int]:
        return random.Random(1).sample(range(len(self.costs)), len(self.costs))


def unpacked(path: Path) -> str:
    return subprocess.run(["zstd", "-dcf", "--long=27", path], check=True, stdout=subprocess.PIPE, text=True).stdout


def or_library(path: Path) -> Instance:
    numbers = map(int, unpacked(path).split())
    rows, count = next(numbers), next(numbers)

    def counted_list() -> list[int]:
        return [next(numbers) - 1 for _ in range(next(numbers))]

    if path.name.startswith("rail"):
        both = [(next(numbers), counted_list()) for _ in range(count)]
        return Instance([cost for cost, _ in both], [column for _, column in both], [1] * rows)
    instance = Instance([next(numbers) for _ in range(count)], [[] for _ in range(count)], [1] * rows)
    for row in range(rows):
        for column in counted_list():
            instance.columns[column].append(row)
    return instance


def budgeted(path: Path) -> Instance:
    title, *lines = unpacked(path).strip().splitlines()
    count, rows, _ = map(int, re.findall(r"\d+", title))
    numbers = [int(word) for line in lines if not re.search("[a-z]", line) for word in line.split()]
    matrix = numbers[count + rows :]
    columns = [[row for row in range(rows) if matrix[column * rows + row]] for column in range(count)]
    return Instance(list(numbers[:count]), columns, numbers[count : count + rows])


def unit_costs(columns: list[list[int]]) -> Instance:
    return Instance([1] * len(columns), columns, [1] * (1 + max(max(column, default=0) for column in columns)))
