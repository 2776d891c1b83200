"""ctsel's pytest plugin: it logs tests and outcomes, runs only the chosen tests, and gives each its own coverage."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Generator
from typing import Any

import ctsel_children
import ctsel_trace
import pytest

IS_TRACING = "CTSEL_COVERAGE" in os.environ
# Outside any test. Lines of this context count as run at import.
NO_TEST = ""

log_file = os.path.join(os.environ["CTSEL_EVENTS"], str(os.getpid()))
log = os.open(log_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
choice_file = os.environ.get("CTSEL_CHOICE")
# The reports so far of each test that is running.
phases: dict[str, list[pytest.TestReport]] = {}
# The modules that failed to load.
broken: list[str] = []
is_worker = "PYTEST_XDIST_WORKER" in os.environ

if IS_TRACING:
    os.environ["CTSEL_PYTEST"] = str(os.getpid())
    ctsel_trace.start(NO_TEST)
    ctsel_trace.watch_caches()


def tell(**event: object) -> None:
    os.write(log, json.dumps(event).encode() + b"\n")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    # Two tracers cannot share a process.
    if IS_TRACING and getattr(early_config.known_args_namespace, "cov_source", None):
        early_config.known_args_namespace.cov_source = []
    yield


def apply_choice(path: str, config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drops the tests that the file calls `others`, and puts those that it calls `chosen` in its order.

    Some names differ from run to run. A test that was not listed runs first, and one that is gone counts as skipped.
    """
    with open(path, encoding="utf-8") as file:
        choice = json.load(file)
    positions = {name: position for position, name in enumerate(choice["chosen"])}
    unwanted = set(choice["others"])

    # The tests of a broken module are not gone. They stay without a result, which fails the run.
    if not broken:
        present = {item.nodeid for item in items}
        for name in positions.keys() - present:
            tell(test=name, outcome="skipped")

    config.hook.pytest_deselected(items=[item for item in items if item.nodeid in unwanted])
    items[:] = [item for item in items if item.nodeid not in unwanted]
    items.sort(key=lambda item: positions.get(item.nodeid, -1))


def list_test(item: pytest.Item) -> None:
    without_parameters = item.nodeid.split("[")[0]
    scope, _, _ = without_parameters.rpartition("::")
    event = {"test": item.nodeid, "file": str(item.path), "class": scope}
    tell(**event)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None, Any, None]:
    # The other plugins have had their say after this.
    yield
    if choice_file:
        apply_choice(choice_file, config, items)
    if "CTSEL_REVERSED" in os.environ:
        items.reverse()
    for item in items:
        list_test(item)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        broken.append(report.nodeid)
        tell(test=report.nodeid, notice="broken")


def pytest_deselected(items: list[pytest.Item]) -> None:
    if IS_TRACING:
        for item in items:
            tell(test=item.nodeid, notice="deselected")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    if IS_TRACING:
        tell(test=item.nodeid, notice="started")
        ctsel_trace.enter(item.nodeid + ctsel_trace.OWN)
    yield
    if IS_TRACING:
        ctsel_children.note_test(item.nodeid)
    os.environ.pop("CTSEL_TEST", None)


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: pytest.FixtureDef[object]) -> Generator[None, Any, None]:
    if not IS_TRACING or fixturedef.scope == "function":
        yield
        return
    # Finalizers run last to first, so these two enclose the fixture's own.
    teardown = contextlib.ExitStack()
    fixturedef.addfinalizer(teardown.close)
    with ctsel_trace.shared():
        yield
    fixturedef.addfinalizer(lambda: teardown.enter_context(ctsel_trace.shared()))


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    # xdist passes each worker's reports on to its main process, which logs them.
    if is_worker:
        return
    phases.setdefault(report.nodeid, []).append(report)
    # xdist reports a test that crashed its worker under no usual phase, and nothing follows.
    if report.when not in ("setup", "call", "teardown"):
        pytest_runtest_logfinish(report.nodeid)


def outcome_of(reports: list[pytest.TestReport]) -> str:
    """The worst outcome of a test's phases. One that was expected to fail has passed."""
    outcomes = {str(report.outcome) for report in reports if not hasattr(report, "wasxfail")}
    if "failed" in outcomes or "rerun" in outcomes:
        return "failed"
    if "skipped" in outcomes:
        return "skipped"
    return "passed"


def pytest_runtest_logfinish(nodeid: str) -> None:
    reports = phases.pop(nodeid, [])
    if reports:
        seconds = sum(report.duration for report in reports)
        tell(test=nodeid, outcome=outcome_of(reports), seconds=seconds)


def pytest_unconfigure() -> None:
    ctsel_trace.stop()
