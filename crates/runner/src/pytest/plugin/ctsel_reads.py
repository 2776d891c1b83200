"""Notes the files that work reads and the folders that it lists, apart from what Python and pytest do on their own.

ctsel's watcher of system calls adds what no audit event shows. It cannot tell who asked, and is told what to omit.
"""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import ctsel_work
from ctsel_project import absolute, is_in_checkout, is_installed_file, is_python_file

# What these read serves to find, load and report on tests.
TOOLS: tuple[str, ...] = ("_pytest.", "pluggy.", "iniconfig", "xdist.", "ctsel_")
TOOLS += ("runpy", "zipimport", "importlib._bootstrap", "_frozen_importlib")
# These act for whoever called them.
AGENTS = ("_pytest.pytester", "ctsel_reads", "ctsel_process", "ctsel_functools")
# These list Python's path to find distributions.
METADATA_FINDERS = ("importlib.metadata", "importlib_metadata", "pkg_resources")
METADATA_FOLDERS = (".dist-info", ".egg-info")

real_getlines = linecache.getlines
# Each is told of the project's files that are read.
observers: list[Callable[[str], None]] = []


def callers() -> Iterator[FrameType]:
    """Innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def is_for_tools(tools: tuple[str, ...]) -> bool:
    """Whether the nearest caller outside the standard library is one of `tools`, or the interpreter itself."""
    has_caller = False
    for frame in callers():
        module = module_of(frame)
        # A loader also fetches data for `pkgutil`.
        if module.startswith(AGENTS) or frame.f_code.co_name == "get_data":
            continue
        if module.startswith(tools):
            return True
        if not is_python_file(frame.f_code.co_filename):
            return False
        has_caller = True
    return not has_caller


def note(kind: str, path: Any, tools: tuple[str, ...] = TOOLS) -> None:
    if not isinstance(path, (str, bytes, os.PathLike)):
        return
    path = absolute(os.fsdecode(path))
    is_own = is_in_checkout(path)
    # An installed module counts through its import.
    if not is_own and (kind != "read" or path.endswith((".py", ".pyc")) or not is_installed_file(path)):
        return

    work = ctsel_work.current()
    folder = path.rpartition(os.sep)[0]
    if is_for_tools(tools):
        if is_own:
            ctsel_work.under_way[0].note("tooling", path)
    elif folder.endswith(METADATA_FOLDERS):
        work.note("package", folder.rpartition(os.sep)[2].rpartition(".")[0].partition("-")[0])
    elif not is_own:
        work.note("installed", path)
    else:
        work.note(kind, path)
        for observe in observers:
            observe(path)


def on_open(path: object, _mode: object, flags: int) -> None:
    if not flags & (os.O_WRONLY | os.O_TRUNC):
        note("read", path)


def on_list(folder: object) -> None:
    note("listed", folder or ".", TOOLS + METADATA_FINDERS)


def on_use(path: object, *_rest: object) -> None:
    """For events that hand a file to a C library."""
    if path and path != ":memory:":
        note("read", path)


def noting_getlines(filename: Any, module_globals: Any = None) -> list[str]:
    """`inspect` and `traceback` get source from here, which opens a file only for the first to ask."""
    if not str(filename).startswith("<"):
        note("read", filename)
    return real_getlines(filename, module_globals)


def start() -> None:
    linecache.getlines = noting_getlines
