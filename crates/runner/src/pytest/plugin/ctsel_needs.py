"""Finds the tests that a test needs, by the rules of pytest-dependency."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

import ctsel_clock
import pytest
from ctsel_log import name_of

SCOPES: dict[str, Any] = {
    "session": pytest.Session,
    "package": pytest.Package,
    "module": pytest.Module,
    "class": pytest.Class,
}
# How many parts of a node id go without saying in each scope.
IMPLIED_PARTS = {"session": 0, "package": 0, "module": 1, "class": 2}

# The tests that a name stands for, by the node of its scope and the name.
registered: dict[tuple[object, str], list[pytest.Item]] = {}
# The tests that others can depend on, in pytest's order, by the node of each scope that holds them.
in_scope: dict[object, list[pytest.Item]] = {}
# The exceptions with which the plugin has skipped tests.
skips: list[BaseException] = []


def plugin() -> Any:
    return sys.modules.get("pytest_dependency")


def register(items: list[pytest.Item]) -> None:
    """Takes in all the tests that pytest has."""
    if not plugin():
        return
    for item in items:
        mark = item.get_closest_marker("dependency")
        if mark is None and not getattr(plugin(), "_automark", False):
            continue
        for scope, node_class in SCOPES.items():
            node = item.getparent(node_class)
            if node:
                name = (mark and mark.kwargs.get("name")) or item.nodeid.split("::", IMPLIED_PARTS[scope])[-1]
                registered.setdefault((node, name), []).append(item)
                in_scope.setdefault(node, []).append(item)


def resolve(asker: Any, names: Iterable[str], scope: str) -> list[str]:
    node = asker.getparent(SCOPES[scope]) if scope in SCOPES else None
    return [name_of(item) for name in names for item in registered.get((node, name), []) if item is not asker]


def declared_by(item: pytest.Item) -> list[str]:
    """The tests that this one's mark depends on."""
    mark = item.get_closest_marker("dependency") if registered else None
    if mark is None:
        return []
    return resolve(item, mark.kwargs.get("depends") or [], mark.kwargs.get("scope", "module"))


def callers_of_depends(item: pytest.Item) -> list[CodeType]:
    """The code that names `depends`, among a test, its fixtures, and the functions of their modules that they name."""
    if not plugin() or not isinstance(item, pytest.Function):
        return []
    fixtures = item._fixtureinfo.name2fixturedefs.values()
    waiting: list[object] = [item.function, *(fixture.func for overrides in fixtures for fixture in overrides)]

    seen: set[CodeType] = set()
    callers = []
    while waiting:
        function = waiting.pop()
        code = getattr(function, "__code__", None)
        if not isinstance(code, CodeType) or code in seen:
            continue
        seen.add(code)
        known = getattr(function, "__globals__", {})
        named = [known.get(name) for name in code.co_names]
        if "depends" in code.co_names or any(value is plugin().depends for value in named):
            callers.append(code)
        waiting.append(getattr(function, "__wrapped__", None))
        waiting.extend(value for value in named if type(value) is FunctionType and value.__globals__ is known)
    return callers


def strings_in(constants: Iterable[object]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, (tuple, frozenset)):
            yield from strings_in(constant)


def guessed_for(item: pytest.Item) -> list[str]:
    """The tests that this one may pass to `depends()`: those that its code names, or else all that come before it."""
    callers = callers_of_depends(item) if registered else []
    if not callers:
        return []
    own_code = getattr(getattr(item, "function", None), "__code__", callers[0])
    words = sorted({word for code in [own_code, *callers] for word in strings_in(code.co_consts)})
    scopes = [scope for scope in SCOPES if scope in words] + ["module"]

    named = [name for scope in scopes for name in resolve(item, words, scope)]
    if named:
        return named
    candidates = in_scope.get(item.getparent(SCOPES[scopes[0]]), [])
    earlier = candidates[: candidates.index(item)] if item in candidates else candidates
    return [name_of(other) for other in earlier]


def may_reach_other_files(item: pytest.Item) -> bool:
    mark = item.get_closest_marker("dependency")
    words = {word for code in callers_of_depends(item) for word in strings_in(code.co_consts)}
    if mark:
        words.add(mark.kwargs.get("scope", "module"))
    return "session" in words or "package" in words


def watching(check: Callable[..., None]) -> Callable[..., None]:
    def watched_check(manager: Any, names: Iterable[str], asker: object) -> None:
        __tracebackhide__ = True
        names = list(names)
        ctsel_clock.current.needs.update(resolve(asker, names, manager.scope))
        try:
            check(manager, names, asker)
        except pytest.skip.Exception as skip:
            skips.append(skip)
            raise

    return watched_check


def watch_checks() -> None:
    """Notes what each test asks for while it runs, whether by its mark or by `depends()`."""
    if plugin():
        manager = plugin().DependencyManager
        manager.checkDepend = watching(manager.checkDepend)
