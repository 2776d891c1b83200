#!/usr/bin/env python3
"""Measures `ctsel data`. Needs `duckdb` and `z3`.

subjects: the 30 faults of BigTest's seven programs, against generated rows, random rows and a 1% sample.
reduce: `data reduce` on one and on ten million rows, beside one run of the query.
queries FOLDER...: each folder holds a MySQL `schema.sql`, and a `queries.sql` with one query a line, as EvoSQL's do.
"""

import argparse
import csv
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from timing import ROOT, answer, build, ctsel, once, side_by_side, table

SUBJECTS = ROOT / "fixtures/data/subjects.sql"
# Well-formed lines. `r(salt, n)` is a number below n that depends on the row.
TIME = "printf('%02d:%02d', r({0}, 24), r({0} + 1, 60))"
MARK = "'c' || r({0}, 200) || ':' || r({0} + 1, 101)"
RATING = "'u' || r({0}, 9999) || '_' || (r({0} + 1, 5) + 1)"
LINES = {
    "income": "if(r(1, 2) = 0, '$', '') || r(2, 10000)",
    "movies": f"'m' || r(1, 5000) || ':' || {RATING.format(2)} || ',' || {RATING.format(4)}",
    "flights": f"concat_ws(',', 'd' || r(1, 365), 'p' || i, {TIME.format(2)}, {TIME.format(4)}, 'a' || r(6, 300))",
    "trips": "concat_ws(',', i, 'z' || r(1, 1000), 'z' || r(2, 1000), r(3, 200), r(4, 5) + 1)",
    "zips": "'z' || r(1, 100000) || ',' || if(r(2, 50) = 0, 'Palms', 'town' || r(3, 500))",
    "page_views": "concat_ws(',', 'u' || r(1, 100000), r(2, 3), r(3, 99), r(4, 999), r(5, 255), i, r(6, 500), 1, 2)",
    "power_users": "'u' || r(1, 10000000) || ',' || r(2, 9999)",
    "grades": f"{MARK.format(1)} || ',' || {MARK.format(3)} || chr(10) || {MARK.format(5)}",
    "docs": "'w' || r(1, 9999) || ',w' || r(2, 9999) || chr(10) || 'w' || r(3, 9999)",
}


def duckdb(sql: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["duckdb", "-bail", "-csv"], input=sql, capture_output=True, text=True, check=False)


def write_random(folder: Path, sizes: dict[str, int], seed: int, where: str = "true") -> Path:
    folder.mkdir()
    for name, size in sizes.items():
        line = re.sub(r"\br\(([^,]+), (\d+)\)", rf"CAST(hash(i * 64 + \1 + {seed} * 2 ** 40) % \2 AS INT)", LINES[name])
        rows = f"SELECT {line} AS line FROM range({size}) AS t(i) WHERE {where}"
        duckdb(f"COPY ({rows}) TO '{folder / name}.csv'").check_returncode()
    return folder


def script(program: str, view: str, folder: Path) -> str:
    files = sorted(folder.glob("*.csv"))
    loads = "".join(f"COPY {file.stem} FROM '{file}' (HEADER, AUTO_DETECT false);\n" for file in files)
    return f"{program}\n{loads}FROM {view} ORDER BY ALL;"


def caught(view: str, faults: list[dict[str, str]], folder: Path) -> int:
    program = SUBJECTS.read_text()
    right = duckdb(script(program, view, folder))
    right.check_returncode()
    results = (duckdb(script(program.replace(it["right"], it["wrong"]), view, folder)) for it in faults)
    return sum(bool(it.returncode) or it.stdout.splitlines()[1:] != right.stdout.splitlines()[1:] for it in results)


def covered(report: Any) -> str:
    paths = [path["status"] for path in report["views"][0]["paths"] if path["status"] != "impossible"]
    return f"{paths.count('covered')}/{len(paths)}"


def subjects(work: Path) -> None:
    with SUBJECTS.with_name("faults.tsv").open() as file:
        all_faults, rows = list(csv.DictReader(file, delimiter="\t")), []
    sample = write_random(work / "sample", dict.fromkeys(LINES, 1_000_000), 0, "hash(i) % 100 = 0")
    for view in dict.fromkeys(fault["view"] for fault in all_faults):
        faults, folder = [fault for fault in all_faults if fault["view"] == view], work / view
        cost = once(ctsel("data", "generate", SUBJECTS, "--view", view, "-o", folder))
        sizes = {}
        for path in folder.glob("*.csv"):
            with path.open(newline="") as file:
                sizes[path.stem] = len(list(csv.reader(file))) - 1
        random = [
            write_random(work / f"{view}{seed}", {k: n for k, n in sizes.items() if n}, seed) for seed in range(5)
        ]
        paths = [covered(answer("data", "coverage", SUBJECTS, "--view", view, "--data", it)) for it in (folder, sample)]
        found = [caught(view, faults, it) for it in (folder, sample, *random)]
        size, seconds = sum(sizes.values()), f"{cost.seconds:.1f}"
        rows.append([view, len(faults), size, seconds, found[0], statistics.mean(found[2:]), found[1], *paths])
    caught_by = ["Caught", "By random rows", "By the sample"]
    table(["Program", "Faults", "Rows", "Seconds", *caught_by, "Paths", "Paths of the sample"], rows)


def reduce(work: Path) -> None:
    rows = []
    for view, name, small in [("airport_layover", "flights", {}), ("commute_type", "trips", {"zips": 100_000})]:
        for size in [1_000_000, 10_000_000]:
            data, kept = write_random(work / f"{view}{size}", {name: size, **small}, 0), work / "kept"
            (work / "query.sql").write_text(script(SUBJECTS.read_text(), view, data))
            options: list[str | Path] = [SUBJECTS, "--view", view, "--data"]
            ours, query = side_by_side(
                ctsel("data", "reduce", *options, data, "-o", kept), ["duckdb", "-f", work / "query.sql"], rounds=1
            )
            before, after = (covered(answer("data", "coverage", *options, it)) for it in (data, kept))
            count = sum(len(file.read_text().splitlines()) - 1 for file in kept.glob("*.csv"))
            costs = [f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in (ours, query)]
            rows.append([view, f"{size:,}", before, after, count, *costs])
    table(["Program", "Rows", "Paths of the data", "Paths after", "Rows after", "`data reduce`", "The query"], rows)


def verdict(schema: Path, query: str, file: Path) -> tuple[str, float]:
    """Why a query is not fully covered, or nothing; and the time taken."""
    file.write_text(query)
    start = time.perf_counter()
    command = ctsel("data", "paths", schema, file, "--dialect", "mysql", "--format", "json")
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    paths = json.loads(ran.stdout)["views"][0]["paths"] if ran.stdout else [{"reason": ran.stderr.splitlines()[0]}]
    cause = next((path["reason"] for path in paths if path["reason"]), "")
    return re.sub(r"^.*\.sql:\d+: ", "", cause), time.perf_counter() - start


def queries(work: Path, folders: list[Path]) -> None:
    rows = []
    for folder in folders:
        lines = [line for line in (folder / "queries.sql").read_text().splitlines() if not re.match(r"\s*(--|$)", line)]
        files = [work / f"q{number}.sql" for number in range(len(lines))]
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(verdict, [folder / "schema.sql"] * len(lines), lines, files))
        for cause, count in Counter(cause for cause, _ in results if cause).most_common():
            line = next(number for number, result in enumerate(results, 1) if result[0] == cause)
            print(f"{folder.name}: {count}, as in query {line}: {cause}", flush=True)
        done, times = sum(not cause for cause, _ in results), [seconds for _, seconds in results]
        share = f"{done} ({done / len(lines):.1%})"
        rows.append([folder.name, len(lines), share, f"{statistics.median(times):.2f}", f"{max(times):.1f}"])
    table(["Set", "Queries", "Fully covered", "Median seconds", "Longest"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["subjects", "reduce", "queries"])
    parser.add_argument("folders", type=Path, nargs="*")
    arguments = parser.parse_args()
    build()
    with tempfile.TemporaryDirectory() as work:
        if arguments.part == "queries":
            queries(Path(work), arguments.folders)
        else:
            {"subjects": subjects, "reduce": reduce}[arguments.part](Path(work))


if __name__ == "__main__":
    main()
