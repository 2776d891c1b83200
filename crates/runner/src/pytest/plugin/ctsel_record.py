"""For `ctsel collect`: gives each test its own coverage, and logs what ties it to others. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import ctsel_clock
import ctsel_evidence
import ctsel_first_use
import ctsel_functools
import ctsel_inputs
import ctsel_loading
import ctsel_setups
import ctsel_state
import ctsel_unsteady
import pytest
from ctsel_clock import Account
from ctsel_log import file_of, name_of, tell

pytest_plugins = ["ctsel_unsteady", "ctsel_evidence"]

# Where to write what went into the files' lists of tests, if that is wanted.
INPUTS_FOLDER = os.environ.get("CTSEL_INPUTS")

# Recording takes time that no plain run would.
bookkeeping = Account()
collected: dict[str, list[pytest.Item]] = {}
loading: dict[str, list[Account]] = {}


@contextlib.contextmanager
def recording(setup: Account) -> Iterator[None]:
    try:
        with ctsel_clock.charging(bookkeeping), ctsel_evidence.running_fixture(setup):
            yield
    finally:
        tell_time(setup)


def tell_time(setup: Account) -> None:
    tell(test=setup.name, notice="setup", seconds=setup.seconds)


def noting_use(get_fixture: Callable[..., object]) -> Callable[..., object]:
    """Every request for a fixture comes by here, be it static or dynamic, and be the fixture set up or not."""

    def get_and_note(request: object, name: str) -> object:
        __tracebackhide__ = True
        fixture = get_fixture(request, name)
        # What stands for `request` itself cannot always be hashed.
        if name != "request" and fixture in ctsel_setups.live:
            ctsel_clock.current.uses.add(ctsel_setups.live[fixture])
            with ctsel_clock.charging(bookkeeping):
                ctsel_evidence.use_fixture(ctsel_setups.live[fixture], fixture)
        return fixture

    return get_and_note


ctsel_evidence.start()
ctsel_functools.around_miss = ctsel_first_use.timing_miss
ctsel_setups.Setup.watch = recording
setattr(pytest.FixtureRequest, "_get_active_fixturedef", noting_use(pytest.FixtureRequest._get_active_fixturedef))  # noqa: B010
if INPUTS_FOLDER:
    ctsel_inputs.start()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    # Two tracers cannot share a process.
    if getattr(early_config.known_args_namespace, "cov_source", None):
        early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    if isinstance(collector, pytest.Package) or not isinstance(collector, (pytest.File, pytest.Class)):
        yield
        return

    ctsel_state.current_file = str(collector.path)
    with ctsel_evidence.loading(collector), ctsel_loading.timing(file_of(collector)):
        yield


def pytest_itemcollected(item: pytest.Item) -> None:
    collected.setdefault(file_of(item), []).append(item)


def pytest_deselected(items: list[pytest.Item]) -> None:
    for item in items:
        tell(test=name_of(item), notice="deselected")


def pytest_collection_finish(session: pytest.Session) -> None:
    always_loaded: set[str] = set()
    if INPUTS_FOLDER:
        ctsel_inputs.stop()
        summary = ctsel_inputs.summary(session, collected)
        always_loaded = ctsel_loading.files.keys() - summary["files"].keys()
        draft = Path(INPUTS_FOLDER, str(os.getpid()))
        draft.write_text(json.dumps(summary), encoding="utf-8")
        draft.rename(draft.with_suffix(".json"))
    else:
        ctsel_evidence.share_all_loading()

    loading.update(ctsel_loading.setups_by_file(always_loaded))
    for setup in {setup for setups in loading.values() for setup in setups}:
        tell_time(setup)
    tell_unsteady(session.items)


def tell_unsteady(items: list[pytest.Item]) -> None:
    for test, cases in ctsel_unsteady.families(items).items():
        for case in cases:
            tell(test=name_of(case), notice="ties", groups=[f"cases of {test}"])


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    name = name_of(item)
    account = ctsel_clock.current
    with ctsel_clock.charging(bookkeeping):
        tell(test=name, notice="started")
        work = ctsel_evidence.begin_test(item)
    first_uses: list[Account] = []
    with ctsel_first_use.watching(account, file_of(item), first_uses):
        yield
    with ctsel_clock.charging(bookkeeping):
        for node in item.listchain():
            if node in ctsel_setups.live:
                ctsel_evidence.use_fixture(ctsel_setups.live[node])
        ctsel_evidence.end_test(work)
        for setup in first_uses:
            tell_time(setup)
        tell_ties(item, account, first_uses)


def tell_ties(item: pytest.Item, account: Account, first_uses: list[Account]) -> None:
    used: set[Account] = {setup for setup in account.all_used() if isinstance(setup, ctsel_setups.Setup)}
    used.update(ctsel_setups.live[node] for node in item.listchain() if node in ctsel_setups.live)
    needs = account.needs.union(*(setup.needs for setup in used))
    setups = [setup.name for setup in [*used, *first_uses, *loading.get(file_of(item), [])]]
    tell(test=name_of(item), notice="ties", setups=setups, needs=sorted(needs))
