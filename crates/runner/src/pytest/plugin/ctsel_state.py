"""Notices when loading a file has changed what all tests share: the process's own state, and what modules hold.

The objects of a module are watched from the end of its import.
"""

from __future__ import annotations

import builtins
import os
import sys
from types import FunctionType

import ctsel_heap
import ctsel_imports
import ctsel_work
from ctsel_project import is_module, is_project_module, namespace_of, source_of

# With more references than this, a look at each import would take too long, and every look reports a change.
MOST_REFERENCES = 500_000
# So it does once all looks together have compared this many, as their time grows with the square of the modules.
MOST_COMPARISONS = 50_000_000
comparisons = 0

# The modules that were looked at, by name.
met: set[str] = set()
# A class does not refer to its subclasses. They matter only if some code asks for them.
classes: list[type] = []
asks_for_subclasses = False
subclasses: list[object] = []

# The file of tests that is being loaded. It is watched from the next on, as pytest works on its classes until then.
current_file = ""
process: list[object] = []


def process_state() -> list[object]:
    stand_ins = [name for name, module in list(sys.modules.items()) if is_stand_in(module)]
    return [dict(getattr(os.environ, "_data", {})), os.getcwd(), list(vars(builtins)), stand_ins]


def is_stand_in(module: object) -> bool:
    return str(type(module).__module__).endswith("mock")


def current_subclasses() -> list[object]:
    found: list[object] = []
    for each in classes if asks_for_subclasses else ():
        found.extend(type.__subclasses__(each))
    return found


@ctsel_heap.locked
def watch_module(module: object) -> None:
    global asks_for_subclasses
    load = ctsel_imports.executions.get(source_of(module) or "")
    known = len(ctsel_heap.holders)
    ctsel_heap.watch(module, load or ctsel_work.under_way[0])
    newest = reversed(ctsel_heap.holders.values())
    for _, holder in zip(range(len(ctsel_heap.holders) - known), newest):
        if type(holder.value) is FunctionType:
            asks_for_subclasses |= "__subclasses__" in holder.value.__code__.co_names
        elif issubclass(type(holder.value), type):
            classes.append(holder.value)


def watch_new_modules() -> None:
    """Those of the project whose import has ended."""
    for name in sorted(sys.modules.keys() - met):
        module = sys.modules.get(name)
        is_loading = getattr(namespace_of(module).get("__spec__"), "_initializing", False)
        if not is_project_module(module):
            met.add(name)
        elif source_of(module) != current_file and not is_loading:
            met.add(name)
            watch_module(module)


def has_changed() -> bool:
    """Since the last call."""
    global comparisons, process, subclasses
    comparisons += ctsel_heap.size() + len(sys.modules)
    if ctsel_heap.size() > MOST_REFERENCES or comparisons > MOST_COMPARISONS:
        return True

    old_process, process = process, process_state()
    # Importing a module makes it a member of its package. `ctsel_effects` finds who relies on that.
    is_changed = any(not is_module(change.new) for change in ctsel_heap.look())
    is_changed |= not ctsel_heap.are_same(subclasses, current_subclasses())

    watch_new_modules()
    subclasses = current_subclasses()
    return is_changed or process != old_process
