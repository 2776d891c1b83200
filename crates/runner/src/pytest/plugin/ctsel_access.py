"""Finds the ways by which code can get at what a lasting object holds.

To get at a slot, the project's code must spell its name, or that of the nearest slot of its own on the way there.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, KeysView
from types import CodeType, FunctionType
from typing import NamedTuple, Union

import ctsel_heap
import ctsel_trace
from ctsel_heap import Holder, Slot
from ctsel_project import is_module, is_project_name, is_python_file, source_of
from ctsel_trace import File
from ctsel_work import Work

# A name that code spells, or the code itself.
Key = Union[str, CodeType]
# Objects of libraries hold the project's results only if they are made for that.
CACHING_CLASS = re.compile(r"cache|memo|lazy|local|proxy|dict|registry", re.IGNORECASE)
# Objects of these standard modules keep their own state, and no results.
STATEFUL_MODULES = ("unittest.mock", "multiprocessing")
PLAIN_DESCRIPTORS = {FunctionType, classmethod, staticmethod, property}


class Ways(NamedTuple):
    """How code gets at a slot."""

    keys: set[Key]
    # The roots from which it can be reached through a key, and those that hand it over without one.
    roots: set[Work]
    open_roots: set[Work]
    # The names on the way, as far as the keys.
    names: set[str]


class Spellings:
    """The keys that the code of a file has."""

    def __init__(self, file: File) -> None:
        self.executions = len(file.modules)
        self.code: dict[Key, list[CodeType]] = {}
        for code in file.all_code():
            strings = [constant for constant in code.co_consts if isinstance(constant, str)]
            keys: list[Key] = [code, *code.co_names, *strings]
            for key in keys:
                self.code.setdefault(key, []).append(code)
        self.lines: dict[Key, set[int]] = {}

    def lines_with(self, key: Key) -> set[int]:
        if key not in self.lines:
            self.lines[key] = {line for code in self.code[key] for line in body_of(code)}
        return self.lines[key]


spellings: dict[File, Spellings] = {}


def body_of(code: CodeType) -> set[int]:
    """A function's first line runs when it is defined, and when it is called only if the body is on it too."""
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    defined = (ctsel_trace.lines_of(each) for each in inner if each.co_name.isidentifier())
    lines = ctsel_trace.lines_of(code).difference(*defined)
    return lines - {code.co_firstlineno} or lines


def spellings_of(file: File) -> Spellings:
    if file not in spellings or spellings[file].executions != len(file.modules):
        spellings[file] = Spellings(file)
    return spellings[file]


def is_spelt_anywhere(name: str) -> bool:
    return any(name in spellings_of(file).code for file in list(ctsel_trace.files.values()) if file)


def keys_run(hits: dict[File, set[int]], wanted: KeysView[Key]) -> Iterator[Key]:
    """Those of the wanted keys that the functions with these lines have."""
    for file, lines in hits.items():
        spelt = spellings_of(file)
        for key in wanted & spelt.code.keys():
            if not lines.isdisjoint(spelt.lines_with(key)):
                yield key


def is_standard(kind: type) -> bool:
    return is_python_file(source_of(sys.modules.get(ctsel_heap.module_of(kind))) or "<built in>")


def classes_of(slot: Slot) -> tuple[type, ...]:
    value = slot.holder.value
    return ctsel_heap.bases_of(value if issubclass(type(value), type) else type(value))


def library_classes_of(slot: Slot) -> list[type]:
    classes = classes_of(slot)
    return [each for each in classes if not is_project_name(ctsel_heap.module_of(each)) and not is_standard(each)]


def own_name_of(slot: Slot) -> str | None:
    """If it is a plain attribute of one of the project's modules, classes or instances."""
    is_own = slot.holder.steps == 0 and type(slot.holder.value) is not FunctionType
    return slot.name if is_own and slot.name and not slot.name.endswith("__") else None


def must_be_spelt(slot: Slot, name: str) -> bool:
    """Whether there is no other way to an attribute than for the project's code to name it."""
    if is_module(slot.holder.value):
        return True
    if library_classes_of(slot) or not is_spelt_anywhere(name):
        return False
    # A descriptor may have made the name up, and anything may read what it has stored, as a template does.
    members = [vars(each).get(form) for each in classes_of(slot) for form in (name, name.lstrip("_"))]
    descriptors = [type(member) for member in members if hasattr(type(member), "__get__")]
    return set(descriptors) <= PLAIN_DESCRIPTORS


def is_spelt_by_library(slot: Slot, name: str) -> bool:
    for members in map(vars, library_classes_of(slot)):
        functions = [member for member in members.values() if type(member) is FunctionType]
        if name in members or any(name in function.__code__.co_names for function in functions):
            return True
    return False


def is_library_state(slot: Slot) -> bool:
    """Whether it is of a library's object that is not meant to keep results, such as a client or an engine."""
    kind = type(slot.holder.value)
    if kind is FunctionType or any(CACHING_CLASS.search(base.__name__) for base in ctsel_heap.bases_of(kind)):
        return False
    if slot.holder.steps:
        return not is_standard(kind) or ctsel_heap.module_of(kind).startswith(STATEFUL_MODULES)
    # The project's class may have a library's as its base.
    name = own_name_of(slot)
    return name is not None and is_spelt_by_library(slot, name) and not is_spelt_anywhere(name)


def roots_above(start: Holder) -> set[Work]:
    seen = {start}
    waiting = [start]
    while waiting:
        holder = waiting.pop()
        # All that refers to a class has loaded its module, so its instances need not be followed.
        owners = holder.owners
        if issubclass(type(holder.value), type):
            owners = [slot for slot in owners if slot.name is not None] or owners
        new = {slot.holder for slot in owners} - seen
        seen |= new
        waiting.extend(new)
    return {root for holder in seen for root in holder.roots}


def ways_to(start: Slot, *, is_through_libraries: bool) -> Ways:
    ways = Ways(set(), set(), set(), set())
    seen = {start}
    waiting = [start]
    while waiting:
        slot = waiting.pop()
        holder = slot.holder
        if not is_through_libraries and is_library_state(slot):
            continue
        if slot.name:
            ways.names.add(slot.name)
        if name := own_name_of(slot):
            ways.keys.add(name)
            ways.roots.update(roots_above(holder))
            if must_be_spelt(slot, name):
                continue
            ways.keys.add(name.lstrip("_"))

        if type(holder.value) is FunctionType and not holder.steps and not holder.value.__closure__:
            ways.keys.add(holder.value.__code__)
        elif issubclass(type(holder.value), type):
            # Python or a library calls it for any instance.
            ways.open_roots.update(roots_above(holder))
            continue
        ways.open_roots.update(holder.roots)
        new = set(holder.owners) - seen
        seen |= new
        waiting.extend(new)
    return ways
