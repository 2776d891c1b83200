"""Logs each test, its outcome and its own time. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from typing import Any

import ctsel_clock
import ctsel_listing
import ctsel_needs
import pytest
from ctsel_log import log, name_of, tell, without_group

PHASES = ("setup", "call", "teardown")

# The reports so far of each test that is running.
phases: dict[str, list[pytest.TestReport]] = {}
# The test that this process is running.
running: pytest.Item | None = None
# How often that test has been set up, and whether it has raised an error. Some plugins report only the last try.
tries = 0
has_raised = False
# The function names of the tests that were collected and will not run.
absent: set[str] = set()
# The options of xdist's main process, if this is that.
controller_options: Any = None


def pytest_sessionstart(session: pytest.Session) -> None:
    global controller_options
    if session.config.pluginmanager.has_plugin("dsession"):
        controller_options = session.config.option
    ctsel_needs.watch_checks()


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        tell(test=report.nodeid, notice="broken")


def function_names(items: list[pytest.Item]) -> set[str]:
    return {item.name.partition("[")[0] for item in items}


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None, Any, None]:
    # By now `ctsel_choice` has dropped what is not chosen.
    ctsel_listing.register(session.items)
    if "CTSEL_REVERSED" in os.environ:
        session.items.reverse()
    for item in session.items:
        tell(**ctsel_listing.describe(item))
    absent.difference_update(function_names(session.items))
    yield


def pytest_deselected(items: list[pytest.Item]) -> None:
    absent.update(function_names(items))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    # All that pytest and its plugins do for a test is inside this hook.
    global running, tries, has_raised
    running, tries, has_raised = item, 0, False
    account = ctsel_clock.Account()
    with ctsel_clock.charging(account):
        yield
    running = None

    reports = phases.pop(item.nodeid, [])
    # A test that ended the session never came to its teardown.
    if any(report.when == "teardown" or report.failed for report in reports):
        outcome = outcome_of(reports)
        is_expected_to_fail = any(hasattr(report, "wasxfail") for report in reports)
        if outcome == "passed" and tries > 1 and has_raised and not is_expected_to_fail:
            outcome = "flaky"
        tell(test=name_of(item), outcome=outcome, seconds=account.seconds)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup() -> None:
    global tries
    tries += 1


def is_for_want_of_another(call: pytest.CallInfo[None]) -> bool:
    """Whether pytest-dependency skipped a test, or the test itself did and named one that is not in this run."""
    skip = call.excinfo.value if call.excinfo else None
    if not isinstance(skip, pytest.skip.Exception):
        return False
    if skip in ctsel_needs.skips:
        return True
    return call.when == "call" and not absent.isdisjoint(re.findall(r"\btest_\w+", str(skip)))


def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    global has_raised
    has_raised |= call.excinfo is not None
    if is_for_want_of_another(call):
        tell(test=name_of(item), notice="unmet")


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if controller_options is None:
        phases.setdefault(report.nodeid, []).append(report)
    # Workers log their own tests, but for one that crashed them. xdist reports that under no usual phase.
    elif report.when not in PHASES:
        name = without_group(report.nodeid) if controller_options.dist == "loadgroup" else report.nodeid
        tell(test=name, outcome="failed")


def pytest_runtest_logfinish(nodeid: str) -> None:
    # Some plugins run tests in a loop of their own.
    if running is None and nodeid in phases:
        reports = phases.pop(nodeid)
        tell(test=nodeid, outcome=outcome_of(reports), seconds=sum(report.duration for report in reports))


def outcome_of(reports: list[pytest.TestReport]) -> str:
    """The worst outcome of a test's last try. One that was expected to fail has passed."""
    outcomes: set[str] = set()
    was_retried = False
    for report in reports:
        if report.when == "setup" and "rerun" in outcomes:
            outcomes.clear()
            was_retried = True
        is_skipped_subtest = report.skipped and hasattr(report, "context")
        if not hasattr(report, "wasxfail") and not is_skipped_subtest:
            outcomes.add(report.outcome)

    if "failed" in outcomes or "rerun" in outcomes:
        return "failed"
    if "skipped" in outcomes:
        return "failed" if was_retried else "skipped"
    return "flaky" if was_retried else "passed"


def pytest_unconfigure(config: pytest.Config) -> None:
    config.add_cleanup(log.close)
