"""Finds parametrised tests whose ids may stand for other cases in the next process. Theirs must share a shard.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import ast
import functools
import inspect
import random
import re
import textwrap
from collections.abc import Generator
from typing import Any

import pytest
from ctsel_log import file_of

# The files that drew random numbers while they were loaded.
random_files: set[str] = set()


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    state = random.getstate()
    yield
    if random.getstate() != state:
        random_files.add(file_of(collector))


def families(items: list[pytest.Item]) -> dict[str, list[pytest.Item]]:
    """The cases of each such test, by its node id without parameters."""
    found: dict[str, list[pytest.Item]] = {}
    for item in items:
        if isinstance(item, pytest.Function) and item.parent and hasattr(item, "callspec"):
            found.setdefault(f"{item.parent.nodeid}::{item.originalname}", []).append(item)
    return {
        test: cases
        for test, cases in found.items()
        if file_of(cases[0]) in random_files or any(map(has_unsteady_id, cases))
    }


def is_hashed_by_address(value: Any) -> bool:
    """A set of such values has another order in each process, whatever the seed of Python's hashes."""
    if type(value) in (tuple, frozenset):
        return any(map(is_hashed_by_address, value))
    hashing: object = type(value).__hash__
    return value is not None and hashing is object.__hash__


def has_unsteady_id(item: pytest.Item) -> bool:
    """Whether pytest has numbered a case that may have come out of such a set."""
    cases = getattr(item, "callspec", None)
    if cases is None:
        return False
    for name, value in cases.params.items():
        is_numbered = re.search(rf"(^|-){re.escape(name)}\d+(-|$)", cases.id)
        if is_numbered and is_hashed_by_address(value) and not is_written_out(getattr(item, "function", None), name):
            return True
    return False


@functools.cache
def is_written_out(test: Any, parameter: str) -> bool:
    """Whether the test's own decorator gives the parameter's values in a list or a tuple, one by one."""
    try:
        function = ast.parse(textwrap.dedent(inspect.getsource(test))).body[0]
    except (OSError, TypeError, SyntaxError):
        return False
    for decorator in getattr(function, "decorator_list", []):
        arguments = getattr(decorator, "args", [])
        if len(arguments) > 1 and parameter in re.findall(r"\w+", ast.unparse(arguments[0])):
            values = arguments[1]
            return isinstance(values, (ast.List, ast.Tuple)) and ast.Starred not in map(type, values.elts)
    return False
