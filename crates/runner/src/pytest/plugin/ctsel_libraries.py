"""Finds the project's files that a library has read or imported for one test, and may keep for others."""

from __future__ import annotations

import dis
import gc
import weakref
from collections.abc import Callable
from types import FrameType
from typing import NamedTuple

import ctsel_heap
import ctsel_imports
import ctsel_reads
import ctsel_stocks
import ctsel_work
from ctsel_heap import Slot
from ctsel_project import is_installed_file
from ctsel_work import Work

STORING_OPERATIONS = {dis.opmap[name] for name in ("STORE_ATTR", "STORE_SUBSCR", "STORE_GLOBAL")}
# The modules of the standard library that keep the files that they have read.
STANDARD_KEEPERS = ("gettext", "mimetypes", "zoneinfo")
# The frames of these lie between a test and pytest's start.
RUNNERS = ("_pytest.", "pluggy.")


class Keeper(NamedTuple):
    """A call of a library that stores something, and during which a file was read."""

    module: str
    # Gives the object whose method it is, unless that has died. For a function, it gives the module's name.
    receiver: Callable[[], object]
    reading: Work


# Those of the current test, and those whose objects the project does not hold.
new_keepers: list[Keeper] = []
unowned_keepers: list[Keeper] = []


def receiver_of(frame: FrameType) -> Callable[[], object] | None:
    """`None` if the frame's code keeps nothing."""
    code = frame.f_code
    module = ctsel_reads.module_of(frame)
    if hasattr(type(frame.f_globals.get(code.co_name)), "cache_info"):
        return lambda: module
    if STORING_OPERATIONS.isdisjoint(code.co_code[::2]) and "setdefault" not in code.co_names:
        return None

    # A descriptor stores in the instance.
    place = 1 if code.co_name == "__get__" else 0
    if code.co_argcount > place and code.co_varnames[0] in ("self", "cls"):
        try:
            return weakref.ref(frame.f_locals.get(code.co_varnames[place]))
        except TypeError:
            return lambda: module
    has_global = dis.opmap["STORE_GLOBAL"] in code.co_code[::2]
    has_table = any(issubclass(type(frame.f_globals.get(name)), dict) for name in code.co_names)
    return (lambda: module) if has_global or has_table else None


def note_keepers(kind: str, value: str) -> None:
    """Of the library calls that have led straight to a read or an import."""
    reading = None
    for frame in ctsel_reads.callers():
        module = ctsel_reads.module_of(frame)
        file = frame.f_code.co_filename
        # What an import keeps, all its importers use.
        if module.startswith(RUNNERS) or frame.f_code.co_name == "<module>":
            return
        receiver = receiver_of(frame) if is_installed_file(file) or module in STANDARD_KEEPERS else None
        if receiver:
            reading = reading or Work()
            reading.note(kind, value)
            new_keepers.append(Keeper(module, receiver, reading))


def on_read(path: str) -> None:
    if not path.endswith(".py"):
        note_keepers("read", path)


def on_import(_module: object) -> None:
    note_keepers("uses", ctsel_work.current().name)


def settle() -> None:
    """After a look at the heap."""
    while new_keepers:
        keeper = new_keepers.pop()
        holder = ctsel_heap.holders.get(id(keeper.receiver()))
        if holder:
            ctsel_stocks.offer(Slot(holder, None), keeper.reading)
        else:
            unowned_keepers.append(keeper)


def finish() -> None:
    """What a library itself has kept to the end serves all who load that library."""
    settle()
    if unowned_keepers:
        gc.collect()
    while unowned_keepers:
        keeper = unowned_keepers.pop()
        if keeper.receiver() is not None:
            load = ctsel_imports.load_of(keeper.module.partition(".")[0])
            (load or ctsel_work.under_way[0]).use(keeper.reading)
