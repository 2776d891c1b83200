"""Asks ctsel which tests to run, and puts their files in the plan's order. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import ctsel_digest
import ctsel_installed
import ctsel_listing
import ctsel_needs
import pytest
from ctsel_clock import Real
from ctsel_log import as_line, file_of, tell

QUESTIONS = Path(os.environ["CTSEL_QUESTIONS"])
# Exists once any process of this run has left a test out.
PARTIAL_RUN = QUESTIONS / "partial"
PAUSE = 0.003
# ctsel answers at once, unless it was killed.
PATIENCE = 300

# See `Guidance` in choice.rs.
guidance: dict[str, Any] = json.loads(Path(os.environ["CTSEL_GUIDANCE"]).read_bytes())
unchanged: ctsel_digest.UnchangedFiles | None = None
has_collected = False


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--ctsel-load-all", action="store_true", help="load even the files in which no test is planned")


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    global unchanged
    config = session.config
    loads_all = config.getoption("ctsel_load_all") or not ctsel_installed.are_as_expected(guidance["versions"])
    if guidance["idle_files"] and not loads_all:
        unchanged = ctsel_digest.UnchangedFiles(config, json.loads(guidance["inputs"]), guidance["idle_files"])

    # Only this comes before every plugin's hook, whatever its options and whenever it was registered.
    def before_hook(name: str, _methods: object, arguments: Mapping[str, Any]) -> None:
        global has_collected
        if name == "pytest_collection_modifyitems":
            stop_monitoring()
            has_collected = True
            order_files(arguments["items"])

    stop_monitoring = config.pluginmanager.add_hookcall_monitoring(before_hook, lambda *_: None)


@pytest.hookimpl(trylast=True)
def pytest_ignore_collect(collection_path: Path) -> bool | None:
    file = unchanged.find(collection_path) if unchanged else None
    if file is None:
        return None
    tell(test=file, notice="unloaded")
    PARTIAL_RUN.touch()
    return True


def order_files(items: list[pytest.Item]) -> None:
    """Sorts by file as the plan does, after any file that it does not hold. A package stays together, for the sake of
    its fixtures. If tests depend on those of other files, pytest's own order of files stays."""
    ranks = {file: rank for rank, file in enumerate(guidance["file_order"])}
    if not ranks or (ctsel_needs.plugin() and any(map(ctsel_needs.may_reach_other_files, items))):
        return

    nesting: dict[Path, list[Path]] = {}
    first_ranks: dict[Path, tuple[int, int]] = {}
    for position, item in enumerate(items):
        if item.path in nesting:
            continue
        nesting[item.path] = [*packages_of(item), item.path]
        file = file_of(item)
        rank = ranks.get(file, len(ranks) if file in guidance["other_files"] else -1)
        for holder in nesting[item.path]:
            first_ranks[holder] = min(first_ranks.get(holder, (rank, position)), (rank, position))

    keys = {file: [first_ranks[holder] for holder in holders] for file, holders in nesting.items()}
    items.sort(key=lambda item: keys[item.path])


def packages_of(item: pytest.Item) -> list[Path]:
    """From the outermost in."""
    packages: list[Path] = []
    for folder in item.path.parents:
        if not (folder / "__init__.py").exists():
            break
        packages.insert(0, folder)
    return packages


def ask(items: list[pytest.Item]) -> list[int]:
    """The positions of the tests to run. See questions.rs."""
    draft = QUESTIONS / f"{os.getpid()}.asking"
    listing = [ctsel_listing.describe(item) for item in items]
    if sharing := sys.modules.get("ctsel_sharing"):
        sharing.add_ties(items, listing)
    draft.write_bytes(b"".join(map(as_line, listing)))
    draft.rename(draft.with_suffix(".question"))

    answer = draft.with_suffix(".answer")
    deadline = Real.now() + PATIENCE
    while not answer.exists():
        if Real.now() > deadline:
            pytest.exit("ctsel did not say which tests to run", returncode=pytest.ExitCode.INTERNAL_ERROR)
        Real.sleep(PAUSE)
    positions = [int(line) for line in answer.read_bytes().split()]
    answer.unlink()
    return positions


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None, Any, None]:
    # Every plugin has had its say on the tests and their order.
    if has_collected:
        items = session.items
        ctsel_listing.register(items)
        positions = ask(items)

        chosen = set(positions)
        dropped = [item for position, item in enumerate(items) if position not in chosen]
        items[:] = [items[position] for position in (positions if guidance["exact_order"] else sorted(positions))]
        if dropped:
            PARTIAL_RUN.touch()
            session.config.hook.pytest_deselected(items=dropped)
    yield


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, Any, None]:
    yield
    # A threshold is meant for the whole suite. pytest-cov checks it next, wherever it was set.
    coverage_plugin = session.config.pluginmanager.get_plugin("_cov")
    if coverage_plugin and PARTIAL_RUN.exists():
        coverage_plugin.options.cov_fail_under = 0
