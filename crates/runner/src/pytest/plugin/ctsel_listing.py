"""What ctsel is told about a test before it runs."""

from __future__ import annotations

import sys
from typing import Any

import ctsel_needs
import pytest
from ctsel_log import name_of

is_registered = False
# What each test needs by the marks of pytest-depends and pytest-order.
marked_needs: dict[pytest.Item, list[pytest.Item]] = {}


def register(items: list[pytest.Item]) -> None:
    """Takes in all the tests that pytest has. Only the first call counts."""
    global is_registered
    if not is_registered:
        is_registered = True
        ctsel_needs.register(items)
        if "pytest_depends" in sys.modules or "pytest_order" in sys.modules:
            import ctsel_marks

            marked_needs.update(ctsel_marks.needs_among(items))


def groups_of(item: pytest.Item) -> list[str]:
    marks = item.iter_markers("xdist_group")
    return [f"xdist_group {mark.args[0] if mark.args else mark.kwargs.get('name', 'default')}" for mark in marks]


def describe(item: pytest.Item) -> dict[str, Any]:
    name = name_of(item)
    file, separator, rest = name.partition("::")
    scope, _, _ = (file + separator + rest.partition("[")[0]).rpartition("::")
    return {
        "test": name,
        "file": str(item.path),
        "class": scope,
        "needs": ctsel_needs.declared_by(item) + [name_of(other) for other in marked_needs.get(item, [])],
        "may_need": ctsel_needs.guessed_for(item),
        "groups": groups_of(item),
    }
