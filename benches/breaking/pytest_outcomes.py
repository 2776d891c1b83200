"""A pytest plugin that logs exact node ids, which JUnit XML does not keep."""

import json
import os

import pytest

# Read at once, since a test may replace the environment.
REPORT = os.environ["BREAKS_REPORT"]


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed or (report.when == "call" and report.passed):
        with open(REPORT, "a") as log:
            print(json.dumps([report.nodeid, report.failed]), file=log)
