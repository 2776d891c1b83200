"""Finds the functions that look like the getter of a cache, and in each the lines that only a miss runs.

This is a guess, and no safety rests on it: what a test leaves behind by any other way is put down to the whole test.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple, Union

from ctsel_executed import dotted, parsed

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
STORING_METHODS = {"add", "append", "extend", "set", "setdefault", "update"}
CACHING_DECORATOR = re.compile(r"cached|memo|lazy|reify|once", re.IGNORECASE)
RECEIVERS = ("self", "cls")


class Getter(NamedTuple):
    # The first line of the function, which tells getters apart.
    line: int
    # The variable through which it reaches the cache. `None` if that outlives any call.
    variable: str | None
    # The names under which it stores.
    names: frozenset[str]


class Store(NamedTuple):
    statement: ast.stmt
    # The names along the place, as `["self", "_memo"]`.
    place: list[str]
    value: ast.expr


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    clauses = [*getattr(statement, "handlers", []), *getattr(statement, "cases", [])]
    blocks = [getattr(statement, field, []) for field in ("body", "orelse", "finalbody")]
    return [block for block in blocks + [clause.body for clause in clauses] if block]


def statements_in(node: ast.AST, *, is_deep: bool) -> Iterator[ast.stmt]:
    """Only with `is_deep` those of inner functions and classes too."""
    for block in blocks_of(node):
        for statement in block:
            yield statement
            if is_deep or not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
                yield from statements_in(statement, is_deep=is_deep)


def lines_from(first: ast.stmt, last: ast.stmt) -> range:
    return range(first.lineno, (last.end_lineno or last.lineno) + 1)


def names_in(node: ast.AST) -> set[object]:
    return {getattr(part, field, None) for part in ast.walk(node) for field in ("id", "attr", "value")}


def stores_in(statements: list[ast.stmt], outer_names: set[str]) -> Iterator[Store]:
    for statement in statements:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                is_local = isinstance(target, ast.Name) and target.id not in outer_names
                if not is_local and dotted(target)[0]:
                    yield Store(statement, dotted(target), statement.value)
        elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            *place, method = dotted(statement.value)
            values = statement.value.args + [keyword.value for keyword in statement.value.keywords]
            if method in STORING_METHODS and place and place[0] and values:
                yield Store(statement, place, values[-1])


def guard_of(store: Store, statements: list[ast.stmt]) -> ast.stmt | None:
    """The first branch that follows a look into the place, if that comes before the store."""
    has_looked = False
    for statement in statements:
        if statement is store.statement:
            break
        if isinstance(statement, ast.If):
            head: ast.AST = statement.test
        elif isinstance(statement, ast.Try):
            head = statement.body[0]
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            head = statement.value
        else:
            continue
        has_looked = has_looked or store.place[-1] in names_in(head)
        if has_looked and isinstance(statement, (ast.If, ast.Try)) and head is not store.statement:
            return statement
    return None


def lines_of_miss(guard: ast.stmt, store: Store) -> set[int]:
    lines: set[int] = set()
    for block in blocks_of(guard):
        block_lines = lines_from(block[0], block[-1])
        is_look = isinstance(guard, ast.Try) and block is guard.body
        is_hit = isinstance(block[-1], ast.Return) and store.statement.lineno not in block_lines
        if not is_look and not is_hit:
            lines.update(block_lines)
    lines.update(range(lines_from(guard, guard).stop, lines_from(store.statement, store.statement).stop))
    return lines


def computes_what_it_stores(store: Store, parameters: list[str], statements: list[ast.stmt]) -> bool:
    """A setter does not: its caller has done the work."""
    if all(name in RECEIVERS for name in parameters):
        return True
    if isinstance(store.value, ast.Name) and store.value.id in parameters:
        return False
    stored = {store.place[-1], getattr(store.value, "id", store.place[-1])}
    stored.update(dotted(target)[-1] for target in getattr(store.statement, "targets", []))
    returns = (statement for statement in statements if isinstance(statement, ast.Return))
    return any(not stored.isdisjoint(names_in(statement)) for statement in returns)


def getters_in(function: Function) -> Iterator[tuple[Getter, set[int]]]:
    arguments = function.args
    parameters = [each.arg for each in [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]]
    parameters += [each.arg for each in (arguments.vararg, arguments.kwarg) if each]
    if any(CACHING_DECORATOR.search(dotted(decorator)[-1]) for decorator in function.decorator_list):
        receiver = parameters[0] if parameters and parameters[0] in RECEIVERS else None
        getter = Getter(function.lineno, receiver, frozenset([function.name, f"_{function.name}"]))
        yield getter, set(lines_from(function.body[0], function.body[-1]))
        return

    statements = list(statements_in(function, is_deep=False))
    outer_names = {name for each in statements if isinstance(each, (ast.Global, ast.Nonlocal)) for name in each.names}
    for store in stores_in(statements, outer_names):
        guard = guard_of(store, statements)
        if guard and computes_what_it_stores(store, parameters, statements):
            variable = None if store.place[0] in outer_names else store.place[0]
            yield Getter(function.lineno, variable, frozenset(store.place[-1:])), lines_of_miss(guard, store)


def misses_in(file: str) -> dict[int, list[Getter]]:
    """For each line that a miss runs, the getters whose miss that is."""
    tree = parsed(file)
    misses: dict[int, list[Getter]] = {}
    for statement in statements_in(tree, is_deep=True) if tree else ():
        if isinstance(statement, FUNCTIONS) and statement.name != "__init__":
            for getter, lines in getters_in(statement):
                for line in lines:
                    misses.setdefault(line, []).append(getter)
    return misses
