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

log = os.open(os.path.join(os.environ["CTSEL_EVENTS"], str(os.getpid())), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
choice_file = os.environ.get("CTSEL_CHOICE")
phases: dict[str, list[pytest.TestReport]] = {}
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


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None, Any, None]:
    yield
    if choice_file:
        with open(choice_file, encoding="utf-8") as file:
            choice = json.load(file)
        places = {name: place for place, name in enumerate(choice["chosen"])}
        unwanted = set(choice["others"])
        # Some names differ from run to run. A test that was not listed runs, and one that is gone counts as skipped.
        for name in set() if broken else places.keys() - {item.nodeid for item in items}:
            tell(test=name, outcome="skipped")
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in unwanted])
        items[:] = sorted((i for i in items if i.nodeid not in unwanted), key=lambda item: places.get(item.nodeid, -1))
    if "CTSEL_REVERSED" in os.environ:
        items.reverse()
    for item in items:
        scope = item.nodeid.split("[")[0].rpartition("::")[0]
        tell(test=item.nodeid, file=str(item.path), **{"class": scope})


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        broken.append(report.nodeid)
        tell(test=report.nodeid, state="broken")


def pytest_deselected(items: list[pytest.Item]) -> None:
    for item in items if IS_TRACING else []:
        tell(test=item.nodeid, state="deselected")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    if IS_TRACING:
        tell(test=item.nodeid, state="started")
        os.environ["CTSEL_TEST"] = item.nodeid + "|run"
        ctsel_trace.start(item.nodeid + "|run")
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
    if not is_worker:
        phases.setdefault(report.nodeid, []).append(report)
        if report.when not in ("setup", "call", "teardown"):
            pytest_runtest_logfinish(report.nodeid)


def pytest_runtest_logfinish(nodeid: str) -> None:
    reports = phases.pop(nodeid, [])
    outcomes = {str(report.outcome) for report in reports if not hasattr(report, "wasxfail")}
    if reports:
        outcome = "failed" if outcomes & {"failed", "rerun"} else "skipped" if "skipped" in outcomes else "passed"
        tell(test=nodeid, outcome=outcome, seconds=sum(report.duration for report in reports))


def pytest_unconfigure() -> None:
    ctsel_trace.stop()
