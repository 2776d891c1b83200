"""For a shard of a plan that knows no ties: finds the tests that belong on one machine. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from typing import Any

import ctsel_unsteady
import pytest

pytest_plugins = ["ctsel_unsteady"]


def add_ties(items: list[pytest.Item], listing: list[dict[str, Any]]) -> None:
    """Puts each test in a group with those that it needs, and marks the unsteady cases."""
    unsteady = {case for cases in ctsel_unsteady.families(items).values() for case in cases}
    needed = {name for test in listing for name in test["needs"] + test["may_need"]}
    for item, test in zip(items, listing):
        own = [test["test"]] if test["test"] in needed else []
        test["groups"] += [f"need of {name}" for name in own + test["needs"] + test["may_need"]]
        test["is_unsteady"] = item in unsteady
