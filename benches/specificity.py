#!/usr/bin/env python3
"""On networkx: the share of tests whose top source directory is the package that their test file lies in."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import check_output

from timing import ROOT, build, ctsel, once, table

# It builds and inspects a plain graph, as nearly every other test does on the way.
BASELINE = "networkx/classes/tests/test_graph.py::TestGraph::*"


def scores(index: Path, *filters: str) -> tuple[str, str]:
    """The share before and after the filters, read from the profiles in the report."""
    page = check_output(ctsel("report", index, "-o", "-", *filters), text=True)
    data = json.loads(page.split('type="application/json">')[1].split("</script>")[0])
    tests = [(test[0].split("/tests/")[0], test[7], test[8]) for test in data["tests"] if test[7]]

    def share(side: int) -> str:
        tops = [(test[0], data["directories"][test[side][0][0]]) for test in tests if test[side]]
        right = sum(package == top for package, top in tops)
        return f"{right / len(tops):.1%} of {len(tops):,} | {right / len(tests):.1%}"

    return share(1), share(2)


def main() -> None:
    build()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        index = Path(scratch, "ctsel.idx")
        once(ctsel("index", ROOT / "fixtures/networkx/per-test.info.zst", "-o", index))
        filters = [["--baseline", BASELINE], *(["--max-shared", most] for most in ["5%", "auto"])]
        results = list(pool.map(lambda flags: scores(index, *flags), filters))
    rows = [
        ["None", results[0][0]],
        *([f"`{' '.join(flags)}`", after] for flags, (_, after) in zip(filters, results, strict=True)),
    ]
    table(["Filter", "Of the tests with lines left", "Of all tests with lines"], rows)


if __name__ == "__main__":
    main()
