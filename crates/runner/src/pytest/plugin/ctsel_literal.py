"""Tells whether a file's text alone says which tests it has, whatever the code that it imports.

It errs on the side of no: a loop, a condition or a call among the file's statements, a base class from elsewhere, or
parameters that are not written out, all count as computing tests.
"""

from __future__ import annotations

import ast
import re
import unittest
from pathlib import Path

import pytest
from ctsel_log import file_of

# What may be named in parameters that are written out, and in classes' bases and decorators.
FIXED_NAMES = {"pytest", "unittest", "range", "list", "tuple", "dict", "str", "int", "float", "bytes", "object"}
FIXED_NAMES |= {"TestCase", "Exception", "ValueError", "TypeError", "KeyError"}
# With these, code can add tests to a module or a class.
REFLECTION = {"globals", "locals", "vars", "exec", "setattr", "pytest_generate_tests", "pytest_plugins"}
# Decorators with one of these in their name make no tests.
PLAIN_WORDS = {"patch", "fixture", "dataclass", "contextmanager"}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def is_fixed(node: ast.AST) -> bool:
    return all(part.id in FIXED_NAMES for part in ast.walk(node) if isinstance(part, ast.Name))


def is_plain_decorator(decorator: ast.expr) -> bool:
    """Whether it is a mark, a fixture or a patch, and any cases that it makes are written out."""
    function = decorator.func if isinstance(decorator, ast.Call) else decorator
    words = ast.unparse(function).split(".")
    keywords = [keyword.arg for keyword in getattr(decorator, "keywords", [])]
    if words[-1] == "parametrize" or "params" in keywords or None in keywords:
        return is_fixed(decorator)
    return words[0] in ("pytest", "unittest", "staticmethod", "classmethod", "property") or bool(
        PLAIN_WORDS & set(words)
    )


def is_plain_statement(statement: ast.stmt, classes: set[str]) -> bool:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        names = [(alias.asname or alias.name) for alias in statement.names]
        return not any(name in ("*", "pytestmark", *REFLECTION) for name in names)
    if isinstance(statement, DEFINITIONS):
        return statement.name not in REFLECTION and all(map(is_plain_decorator, statement.decorator_list))
    if isinstance(statement, ast.ClassDef):
        has_known_bases = all(is_fixed(base) or ast.unparse(base) in classes for base in statement.bases)
        is_plain = has_known_bases and not statement.keywords and all(map(is_plain_decorator, statement.decorator_list))
        return is_plain and all(is_plain_statement(inner, classes) for inner in statement.body)
    if isinstance(statement, (ast.Assign, ast.AnnAssign)):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        may_make_tests = any("test" in ast.unparse(target).lower() for target in targets)
        mentioned = {part.id for part in ast.walk(statement) if isinstance(part, ast.Name)}
        is_literal = statement.value is None or is_fixed(statement.value)
        return (is_literal or not may_make_tests) and mentioned.isdisjoint(REFLECTION)
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Pass)


def is_defined_in(item: pytest.Item, functions: set[str]) -> bool:
    """Whether a test is a function of the file, and has no parameter from a plugin or from a fixture elsewhere."""
    if not isinstance(item, pytest.Function) or item.originalname not in functions:
        return False

    own_parameters = set()
    for mark in item.iter_markers("parametrize"):
        own_parameters.update(re.findall(r"\w+", str(mark.args[0] if mark.args else mark.kwargs.get("argnames"))))
    for name, overrides in item._fixtureinfo.name2fixturedefs.items():
        homes = {fixture.baseid.partition("::")[0] for fixture in overrides if fixture.params is not None}
        if homes == {file_of(item)}:
            own_parameters.add(name)
    return not hasattr(item, "callspec") or own_parameters.issuperset(item.callspec.params)


def imports_test_classes(module: object) -> bool:
    """A class from elsewhere may have no test today, and gain one."""
    for name, value in vars(module).items():
        is_foreign_class = issubclass(type(value), type) and value.__module__ != getattr(module, "__name__", "")
        is_candidate = is_foreign_class and (name.startswith("Test") or issubclass(value, unittest.TestCase))
        if is_candidate and not value.__module__.startswith("unittest"):
            return True
    return False


def spells_out(path: Path, items: list[pytest.Item]) -> bool:
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return False

    classes = {node.name for node in tree.body if isinstance(node, ast.ClassDef)}
    functions = {node.name for node in ast.walk(tree) if isinstance(node, DEFINITIONS)}
    return (
        all(is_defined_in(item, functions) for item in items)
        and all(is_plain_statement(statement, classes) for statement in tree.body)
        and not imports_test_classes(getattr(items[0], "module", None))
    )
