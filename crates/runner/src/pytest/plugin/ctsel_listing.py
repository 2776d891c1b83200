"""What ctsel is told about a test before it runs."""

from __future__ import annotations

import ctsel_needs
import pytest
from ctsel_log import name_of


def groups_of(item: pytest.Item) -> list[str]:
    marks = item.iter_markers("xdist_group")
    return [f"xdist_group {mark.args[0] if mark.args else mark.kwargs.get('name', 'default')}" for mark in marks]


def describe(item: pytest.Item) -> dict[str, object]:
    name = name_of(item)
    file, separator, rest = name.partition("::")
    scope, _, _ = (file + separator + rest.partition("[")[0]).rpartition("::")
    return {
        "test": name,
        "file": str(item.path),
        "class": scope,
        "needs": ctsel_needs.declared_by(item),
        "may_need": ctsel_needs.guessed_for(item),
        "groups": groups_of(item),
    }
