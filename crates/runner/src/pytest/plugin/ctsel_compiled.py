"""Finds the functions that a library compiles, and those that they call. Python runs their lines once, or never."""

from __future__ import annotations

from types import FunctionType

import ctsel_access
import ctsel_heap
import ctsel_stocks
import ctsel_trace
import ctsel_work
from ctsel_heap import Slot
from ctsel_project import is_module, is_project_module, namespace_of
from ctsel_work import Work

COMPILERS = ("numba.", "jax.", "jaxlib.", "triton.", "taichi.")


def function_in(value: object) -> FunctionType | None:
    """The project's function that this is, or that it wraps."""
    if type(value) is not FunctionType and not is_module(value):
        value = (ctsel_heap.attributes_of(value) or {}).get("__wrapped__")
    return value if type(value) is FunctionType and ctsel_heap.is_own(value) else None


def named_by(function: FunctionType) -> list[object]:
    """Its variables, and the globals and members of the project's modules that it names."""
    names = {name for code in ctsel_trace.with_inner_code(function.__code__) for name in code.co_names}
    values = list(ctsel_heap.variables_of(function).values())
    namespaces = [function.__globals__]
    for namespace in namespaces:
        for value in (namespace[name] for name in names if name in namespace):
            values.append(value)
            if is_project_module(value) and not any(namespace_of(value) is known for known in namespaces):
                namespaces.append(namespace_of(value))
    return values


def lines_under(start: FunctionType) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = {}
    functions = [start]
    for function in functions:
        if file := ctsel_trace.file_named(function.__code__.co_filename):
            for code in ctsel_trace.with_inner_code(function.__code__):
                lines.setdefault(file.path, []).extend(ctsel_access.body_of(code))
        callees = set(filter(None, map(function_in, named_by(function))))
        functions.extend(callees.difference(functions))
    return lines


def offer_those_of(module: object) -> None:
    """Lets all that names a compiled function of a watched module use its lines."""
    for value in list(namespace_of(module).values()):
        is_compiled = ctsel_heap.module_of(type(value)).startswith(COMPILERS)
        function = function_in(value) if is_compiled else None
        holder = ctsel_heap.holders.get(id(value)) if function else None
        if function and holder:
            work = Work()
            ctsel_work.add_lines(work, lines_under(function), None)
            ctsel_stocks.offer(Slot(holder, None), work)
