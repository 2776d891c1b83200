"""Notices when the state that all tests share has changed: the process's own, and what the project's modules hold.

The objects of a module are watched from the end of its import. The garbage collector says what each one refers to,
which runs none of the project's code, and any assignment, registration or removal shows in that list.
"""

from __future__ import annotations

import builtins
import gc
import operator
import os
import sys
from types import CodeType, FrameType, FunctionType

from ctsel_project import is_module, is_project_module, namespace_of, source_of

# With more references than this, watching would take too long, and every look reports a change.
MOST_REFERENCES = 500_000
# Objects of these packages change when they are merely used.
RESTLESS = {"_abc", "_io", "_pytest", "_thread", "functools", "logging", "pathlib", "pluggy", "typing"}
RESTLESS |= {"_frozen_importlib", "_frozen_importlib_external", "importlib"}
LEAVES = (str, bytes, int, float, type(None), CodeType, FrameType)

# The modules that were looked at, and those of them whose objects are watched.
met: set[str] = set()
watched_modules: set[str] = set()
watched: dict[int, object] = {}
# A class does not refer to its subclasses. They matter only if some code asks for them.
classes: list[type] = []
asks_for_subclasses = False

# The file of tests that is being loaded. It is watched from the next on, as pytest works on its classes until then.
current_file = ""
references: list[object] = []
process: list[object] = []


def process_state() -> list[object]:
    stand_ins = [name for name, module in list(sys.modules.items()) if is_stand_in(module)]
    return [dict(getattr(os.environ, "_data", {})), os.getcwd(), list(vars(builtins)), stand_ins]


def is_stand_in(module: object) -> bool:
    return str(type(module).__module__).endswith("mock")


def current_references() -> list[object]:
    found = gc.get_referents(*watched.values())
    if asks_for_subclasses:
        for each in classes:
            found.extend(type.__subclasses__(each))
    return found


def are_same(old: list[object], new: list[object]) -> bool:
    return len(old) == len(new) and all(map(operator.is_, old, new))


def without_modules(values: list[object]) -> list[object]:
    """Importing a module makes it a member of its package. `ctsel_effects` finds who relies on that."""
    return [value for value in values if not is_module(value)]


def is_worth_watching(value: object) -> bool:
    kind = type(value)
    if issubclass(kind, LEAVES) or is_module(value):
        return False
    if kind is FunctionType or issubclass(kind, type):
        return str(getattr(value, "__module__", "")) in watched_modules
    # A function refers to the namespaces of its module and of `builtins`.
    if type(value) is dict:
        return "__spec__" not in value or value.get("__name__") in watched_modules
    return str(kind.__module__).partition(".")[0] not in RESTLESS


def watch(values: list[object]) -> None:
    global asks_for_subclasses
    waiting = list(values)
    while waiting and len(watched) < MOST_REFERENCES:
        value = waiting.pop()
        if id(value) in watched or not is_worth_watching(value):
            continue
        watched[id(value)] = value
        waiting.extend(gc.get_referents(value))
        if type(value) is FunctionType:
            asks_for_subclasses |= "__subclasses__" in value.__code__.co_names
        elif issubclass(type(value), type):
            classes.append(value)  # type: ignore[arg-type]


def newly_imported() -> list[object]:
    """The namespaces of the project's modules whose import has ended since the last look."""
    namespaces: list[object] = []
    for name in sys.modules.keys() - met:
        module = sys.modules.get(name)
        if not is_project_module(module):
            met.add(name)
        elif source_of(module) != current_file and not getattr(
            namespace_of(module).get("__spec__"), "_initializing", False
        ):
            met.add(name)
            watched_modules.add(name)
            namespaces.append(namespace_of(module))
    return namespaces


def has_changed() -> bool:
    """Since the last call."""
    global process, references
    if len(references) > MOST_REFERENCES:
        return True

    old_process, process = process, process_state()
    old, references = references, current_references()
    is_changed = not are_same(old, references) and not are_same(without_modules(old), without_modules(references))

    new = newly_imported()
    if new or is_changed:
        watch(new + references if is_changed else new)
        references = current_references()
    return is_changed or process != old_process
