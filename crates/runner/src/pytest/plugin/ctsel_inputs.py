"""Records what went into each file's list of tests, so that a run need not load a file just to look for new ones."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ctsel_clock
import ctsel_digest
import ctsel_effects
import ctsel_evidence
import ctsel_listing
import ctsel_literal
import ctsel_loading
import ctsel_needs
import ctsel_process
import ctsel_reads
import ctsel_work
import pytest
from ctsel_executed import Executed
from ctsel_log import file_of
from ctsel_project import is_project_file, is_project_module, source_of
from ctsel_trace import File

READING_EVENTS = ("open", "os.listdir", "os.scandir")
# Each with the position of the path that it makes.
WRITING_EVENTS = {"os.mkdir": 0, "os.rename": 1, "os.symlink": 1}
# After one of these, tests may have come from anywhere.
OUTSIDE_EVENTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "socket.connect", "sqlite3.connect")
EVENTS = (*READING_EVENTS, *WRITING_EVENTS, *OUTSIDE_EVENTS)
# A hook with one of these names can make tests that no file spells out.
MAKING_HOOKS = ("pytest_generate_tests", "pytest_pycollect_makeitem", "pytest_collect_file")
# Tests with these marks bear on those of other files.
TYING_MARKS = ("dependency", "depends", "xdist_group")
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR

paths: set[str] = set()
variables: set[str] = set()
writers: dict[str, list[ctsel_clock.Account]] = {}
# The lines that have run, by file.
lines: dict[str, set[int]] = {}
has_reached_outside = False
is_watching = False
read_variable = type(os.environ).__getitem__


def is_asked_by_project() -> bool:
    """Whether the project's code led here, by another way than an import or pytest's own work."""
    for frame in ctsel_reads.callers():
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib") or ctsel_reads.module_of(frame).startswith(("_pytest", "pluggy")):
            return False
        if is_project_file(file):
            return frame.f_globals.get("__name__") != "__main__"
    return False


def written_by(event: str, arguments: tuple[Any, ...]) -> Any:
    """The path at which an event leaves something for tests to find. A line at the end of a log does not count."""
    if event == "open":
        is_writing = arguments[2] & WRITING_FLAGS and not arguments[2] & os.O_APPEND
        return arguments[0] if is_writing and not isinstance(arguments[0], int) else None
    return arguments[WRITING_EVENTS[event]] if event in WRITING_EVENTS else None


def on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    global has_reached_outside
    if event in OUTSIDE_EVENTS and is_asked_by_project():
        has_reached_outside = True
        ctsel_loading.changing_state.add(ctsel_clock.current)
    elif (path := written_by(event, arguments)) and is_asked_by_project():
        writers.setdefault(os.path.abspath(os.fsdecode(path)), []).append(ctsel_clock.current)
    elif event in READING_EVENTS and not isinstance(arguments[0], int) and is_asked_by_project():
        paths.add(os.path.abspath(os.fsdecode(arguments[0] or ".")))


def watched_read(environment: Any, name: str) -> Any:
    is_own = isinstance(name, str) and name.startswith(("PYTEST_", "CTSEL_"))
    if is_watching and environment is os.environ and isinstance(name, str) and not is_own and is_asked_by_project():
        variables.add(name)
    return read_variable(environment, name)


def note_lines(_work: object, hits: dict[File, set[int]]) -> None:
    for file, its_lines in hits.items():
        lines.setdefault(file.path, set()).update(its_lines)


def start() -> None:
    global is_watching
    is_watching = True
    ctsel_process.listen(EVENTS, on_audit)
    ctsel_work.observers.append(note_lines)
    setattr(type(os.environ), "__getitem__", watched_read)  # noqa: B010


def stop() -> None:
    global is_watching
    is_watching = False
    ctsel_process.stop_listening(EVENTS)
    ctsel_work.book_lines()
    ctsel_work.observers.remove(note_lines)
    setattr(type(os.environ), "__getitem__", read_variable)  # noqa: B010


def project_files(modules: Iterable[object]) -> set[str]:
    return {source_of(module) or "" for module in modules if is_project_module(module)}


def from_root(config: pytest.Config, files: Iterable[str]) -> list[str]:
    names = []
    for file in files:
        name = file
        # On Windows, no relative path leads to another drive.
        with contextlib.suppress(ValueError):
            name = os.path.relpath(file, config.rootpath)
        names.append(Path(name).as_posix())
    return sorted(names)


def has_making_hooks(config: pytest.Config) -> bool:
    hooks = [hook for name in MAKING_HOOKS for hook in getattr(config.pluginmanager.hook, name).get_hookimpls()]
    return any(is_project_file(getattr(hook.function, "__code__", on_audit.__code__).co_filename) for hook in hooks)


def is_tied(item: pytest.Item) -> bool:
    return any(mark.name in TYING_MARKS for mark in item.iter_markers())


def files_asking_outside(code: dict[str, Executed], modules_of_files: dict[str, str]) -> set[str]:
    """The files of tests that may have computed with an answer that is not among the inputs."""
    asking = {name for name in code if code[name].has_asked_outside()}
    # What a module has learnt, any file may read. Only a file of tests that nothing imports keeps it to itself.
    private = set(modules_of_files.values()) - ctsel_loading.importers.keys()
    if has_reached_outside or not private.issuperset(asking):
        return set(ctsel_loading.files)
    return {file for file, name in modules_of_files.items() if name in asking}


def summary(session: pytest.Session, files: dict[str, list[pytest.Item]]) -> dict[str, Any]:
    """The inputs, and the digest of each file that a run may leave unloaded. `files` has the deselected tests too."""
    config = session.config
    modules = {name: module for name, module in list(sys.modules.items()) if is_project_module(module)}
    code = {name: Executed(module, lines) for name, module in modules.items()}
    names = {source_of(module): name for name, module in modules.items()}
    sources = {file: os.path.abspath(config.rootpath / file) for file in ctsel_loading.files}
    modules_of_files = {file: names[source] for file, source in sources.items() if source in names}
    for written in filter(os.path.lexists, writers):
        ctsel_loading.changing_state.update(writers[written])
    with_effects = ctsel_effects.files_with_effects(code, modules_of_files)
    borrowers = ctsel_effects.link_borrowers(code, modules_of_files)
    for lender, its_borrowers in borrowers.items():
        ctsel_evidence.lend(lender, its_borrowers)
    asking_outside = files_asking_outside(code, modules_of_files)

    inputs = {
        "plugins": from_root(config, project_files(config.pluginmanager.get_plugins())),
        "paths": from_root(config, paths | project_files(modules.values())),
        "variables": sorted(variables),
    }
    digests = ctsel_digest.Digests(config, inputs)
    records = {}

    items = [item for items in files.values() for item in items]
    is_any_needed = ctsel_needs.plugin() and any(map(ctsel_needs.may_reach_other_files, items))
    is_all_marked = getattr(ctsel_needs.plugin(), "_automark", False)
    if is_any_needed and is_all_marked:
        files = {}
    # Those plugins must find the tests that their marks name.
    pairs = [(item, other) for item, others in ctsel_listing.marked_needs.items() for other in others]
    tied_files = {file_of(item) for pair in pairs if pair[0].path != pair[1].path for item in pair}

    are_all_computed = has_making_hooks(config)
    selected = set(session.items)
    for file, items in files.items():
        path = items[0].path
        if path != config.rootpath / file or path.name == "__init__.py" or any(map(is_tied, items)):
            continue
        if file in with_effects or file in tied_files:
            continue
        # What a hook deselects today, it may select in another environment.
        is_computed = are_all_computed or not selected.issuperset(items) or not ctsel_literal.spells_out(path, items)
        if not (is_computed and file in asking_outside):
            digest = digests.of_file(file, is_computed=is_computed)
            records[file] = {"digest": digest, "is_computed": is_computed, "borrowers": borrowers.get(file, [])}
    # As text, since a path may hold bytes that no other language takes for a string.
    return {"inputs": json.dumps(inputs), "files": records}
