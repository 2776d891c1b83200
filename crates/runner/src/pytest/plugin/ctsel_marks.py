"""Finds the tests that a test needs by the marks of pytest-depends and pytest-order."""

from __future__ import annotations

import sys

import pytest
from ctsel_log import name_of


def needs_among(items: list[pytest.Item]) -> dict[pytest.Item, list[pytest.Item]]:
    needs: dict[pytest.Item, list[pytest.Item]] = {}
    for manager in getattr(sys.modules.get("pytest_depends"), "managers", [])[-1:]:
        for node_id, item in manager.nodeid_to_item.items():
            for other in sorted(manager.dependencies[node_id].dependencies):
                needs.setdefault(item, []).append(manager.nodeid_to_item[other])

    # A test is put after another for the sake of what that one leaves behind.
    for item in items if "pytest_order" in sys.modules else []:
        for mark in item.iter_markers("order"):
            for other in named(mark.kwargs.get("after"), item, items):
                needs.setdefault(item, []).append(other)
            for other in named(mark.kwargs.get("before"), item, items):
                needs.setdefault(other, []).append(item)
    return needs


def named(labels: str | list[str] | None, asker: pytest.Item, items: list[pytest.Item]) -> list[pytest.Item]:
    """A label is the end of the node id of a test or class, whose start is that of the asker's own."""
    found = []
    for label in [labels] if isinstance(labels, str) else labels or []:
        for item in [item for item in items if label in item.nodeid]:
            start, match, rest = name_of(item).rpartition(label)
            is_whole = match and start[-1:] in ("", ":", "/") and rest[:1] in ("", ":", "[")
            if is_whole and asker.nodeid.startswith(start) and item is not asker:
                found.append(item)
    return found
