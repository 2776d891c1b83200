"""Times the loading of each file of tests, and apart from that the imports that several files share.

The first file to import a module pays for it here, but in a plan any of its importers may be the first. So each import
that loads something gets an account, and a file uses all those that it reaches, loaded or not.
"""

from __future__ import annotations

import builtins
import contextlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import ctsel_clock
from ctsel_clock import Account

# Imports are charged to each of their files in full, unless that counts this many seconds too much.
NEGLIGIBLE = 0.02

files: dict[str, Account] = {}
# The import that loaded each module.
loaders: dict[str, Account] = {}
real_import = builtins.__import__


def modules_named(name: str, scope: dict[str, Any] | None, members: Sequence[str] | None, level: int) -> list[str]:
    """The modules that an import statement may load itself."""
    with contextlib.suppress(ImportError):
        name = importlib.util.resolve_name("." * level + name, (scope or {}).get("__package__"))
    parts = name.split(".")
    packages = [".".join(parts[: count + 1]) for count in range(len(parts))]
    return packages + [f"{name}.{member}" for member in members or ()]


def timed_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    __tracebackhide__ = True
    modules = modules_named(name, globals, fromlist, level)
    missing = [module for module in modules if module not in sys.modules and module not in loaders]
    account = Account(f"import {missing[0]}") if missing else ctsel_clock.current
    loaders.update(dict.fromkeys(missing, account))

    ctsel_clock.current.uses.update(loaders[module] for module in modules if module in loaders)
    with ctsel_clock.charging(account):
        return real_import(name, globals, locals, fromlist, level)


@contextlib.contextmanager
def timing(file: str) -> Iterator[None]:
    # An import that the project has put in stays, and may well call this one.
    if builtins.__import__ is real_import:
        builtins.__import__ = timed_import
    try:
        with ctsel_clock.charging(files.setdefault(file, Account(f"file {file}"))):
            yield
    finally:
        if builtins.__import__ is timed_import:
            builtins.__import__ = real_import


def setups_by_file() -> dict[str, list[Account]]:
    """Each file's set-ups, once all are loaded. Imports that have the same files make one set-up."""
    users: dict[Account, list[str]] = {}
    for file, account in files.items():
        for used in account.all_used():
            users.setdefault(used, []).append(file)
    alike: dict[tuple[str, ...], list[Account]] = {}
    for used, its_files in users.items():
        alike.setdefault(tuple(its_files), []).append(used)

    setups = {file: [account] for file, account in files.items()}
    for sharers, imports in alike.items():
        shared = Account(min(account.name for account in imports))
        shared.seconds = sum(account.seconds for account in imports)
        for file in sharers:
            if shared.seconds * (len(sharers) - 1) < NEGLIGIBLE:
                files[file].seconds += shared.seconds
            else:
                setups[file].append(shared)
    return setups
