"""Times the loading of each file of tests, and apart from that the imports that several files share.

The first file to import a module pays for it here, but in a plan any of its importers may be the first. So each import
that loads something gets an account, and a file uses all those that it reaches, loaded or not.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

import ctsel_clock
import ctsel_state
from ctsel_clock import Account
from ctsel_imports import drop_own_frame, modules_named, pass_for_importlib
from ctsel_project import is_project_file

# Imports are charged to each of their files in full, unless that counts this many seconds too much.
NEGLIGIBLE = 0.02


class Import(Account):
    """An import statement that loaded something, less the imports inside it."""


files: dict[str, Account] = {}
imports: list[Import] = []
# Whether pytest is loading a file of tests.
is_loading = False
# The import that loaded each module.
loaders: dict[str, Account] = {}
# Those whose import statements have named each module, be it loaded already or not.
importers: dict[str, list[Account]] = {}
# The files and imports during which the state that tests share has changed.
changing_state: set[Account] = set()
# The folders that have come onto Python's path, each with the file whose loading put it there.
added_folders: dict[str, str] = {}
real_import = builtins.__import__


def look_at_state(account: Account) -> None:
    """Puts any change since the last look down to `account`."""
    with ctsel_clock.charging(Account()):
        if ctsel_state.has_changed():
            changing_state.add(account)


@contextlib.contextmanager
def watching_state(account: Account) -> Iterator[None]:
    look_at_state(ctsel_clock.current)
    try:
        yield
    finally:
        look_at_state(account)


def timed_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    __tracebackhide__ = True
    if threading.current_thread() is not threading.main_thread():
        return real_import(name, globals, locals, fromlist, level)

    modules = modules_named(name, globals, fromlist, level)
    for module in modules if is_loading else []:
        importers.setdefault(module, []).append(ctsel_clock.current)
    missing = [module for module in modules if module not in sys.modules and module not in loaders]
    account = ctsel_clock.current
    if missing:
        account = Import(f"import {missing[0]}")
        imports.append(account)
    loaders.update(dict.fromkeys(missing, account))

    ctsel_clock.current.uses.update(loaders[module] for module in modules if module in loaders)
    is_watched = is_loading and missing and is_project_file(str((globals or {}).get("__file__", "<none>")))
    try:
        with watching_state(account) if is_watched else contextlib.nullcontext(), ctsel_clock.charging(account):
            return real_import(name, globals, locals, fromlist, level)
    except ImportError as error:
        drop_own_frame(error)
        raise


pass_for_importlib(timed_import)


def path_folders() -> set[str]:
    return set(map(os.path.abspath, sys.path))


@contextlib.contextmanager
def timing_imports() -> Iterator[None]:
    # An import that the project has put in stays, and may well call this one.
    if builtins.__import__ is real_import:
        builtins.__import__ = timed_import
    try:
        yield
    finally:
        if builtins.__import__ is timed_import:
            builtins.__import__ = real_import


@contextlib.contextmanager
def timing(file: str) -> Iterator[None]:
    global is_loading
    account = files.setdefault(file, Account(f"file {file}"))
    old_folders = path_folders()
    is_loading = True
    try:
        with timing_imports(), watching_state(account), ctsel_clock.charging(account):
            yield
    finally:
        is_loading = False
        added_folders.update(dict.fromkeys(path_folders() - old_folders, file))


@functools.cache
def paid_with(file: str) -> set[Account]:
    """The imports that are among a file's set-ups."""
    return files[file].all_used() if file in files else set()


def setups_by_file(always_loaded: set[str]) -> dict[str, list[Account]]:
    """Each file's set-ups, once all are loaded. Imports that have the same files make one set-up.

    So do the files that every run loads, with their imports: that one is a set-up of all files.
    """
    unavoidable = {used for file in always_loaded for used in [files[file], *files[file].all_used()]}
    users: dict[Account, list[str]] = {}
    for file, account in files.items():
        for used in account.all_used() - unavoidable:
            users.setdefault(used, []).append(file)
    alike: dict[tuple[str, ...], list[Account]] = {}
    for used, its_files in users.items():
        alike.setdefault(tuple(its_files), []).append(used)

    setups = {file: [] if file in always_loaded else [account] for file, account in files.items()}
    if unavoidable:
        common = Account(f"files that every run loads, from {min(always_loaded)}")
        common.seconds = sum(account.seconds for account in unavoidable)
        for its_setups in setups.values():
            its_setups.append(common)
    for sharers, imports in alike.items():
        shared = Account(min(account.name for account in imports))
        shared.seconds = sum(account.seconds for account in imports)
        for file in sharers:
            if shared.seconds * (len(sharers) - 1) < NEGLIGIBLE:
                files[file].seconds += shared.seconds
            else:
                setups[file].append(shared)
    return setups
