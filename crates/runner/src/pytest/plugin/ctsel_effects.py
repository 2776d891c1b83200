"""Finds the files of tests whose loading does something that the tests of other files may rely on."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import ctsel_evidence
import ctsel_loading
from ctsel_clock import Account
from ctsel_executed import Executed
from ctsel_project import is_project_module


def files_with_effects(code: dict[str, Executed], modules_of_files: dict[str, str]) -> set[str]:
    """`code` has the project's modules by name, and `modules_of_files` the names of those that are files of tests."""
    files = ctsel_loading.files
    loaders = ctsel_loading.loaders
    reached = {file: account.all_used() | {account} for file, account in files.items()}

    acting_modules = {name for name in code if code[name].has_acted_outside()}
    ctsel_evidence.share_effects(ctsel_loading.changing_state, acting_modules)
    acting: set[Account] = set(ctsel_loading.changing_state)
    acting.update(loaders[name] for name in acting_modules if name in loaders)
    acting.update(files[file] for file, name in modules_of_files.items() if name in acting_modules)

    found = files_extending_path({file: code[name] for file, name in modules_of_files.items()})
    for account in acting:
        its_files = [file for file in files if account in reached[file]]
        # What every file brings about needs no particular one. Otherwise the first does it, as in a whole run.
        if its_files and len(its_files) < len(files):
            found.add(its_files[0])
    return found


def link_borrowers(code: dict[str, Executed], modules_of_files: dict[str, str]) -> dict[str, list[str]]:
    """For each file, those that rely on a module that it imports. Its loading becomes part of their cost."""
    files = ctsel_loading.files
    reached = {file: account.all_used() | {account} for file, account in files.items()}
    for file, name in modules_of_files.items():
        for importer in borrowed_imports(code[name], reached[file]):
            lenders = [files[other] for other in files if importer in reached[other]]
            files[file].uses.update(lenders[:1])

    borrowers: dict[str, list[str]] = {file: [] for file in files}
    names = {account: file for file, account in files.items()}
    for file, account in files.items():
        for lender in account.all_used() & names.keys():
            borrowers[names[lender]].append(file)
    return borrowers


def borrowed_imports(code: Executed, reached: set[Account]) -> Iterator[Account]:
    """After `import package`, the name `package.module` works only once something has imported that."""
    for name in code.names_used() & ctsel_loading.importers.keys() & sys.modules.keys():
        importers = ctsel_loading.importers[name]
        if name not in ctsel_loading.loaders:
            # It was there before the files, but may be one that only coverage.py imports, and a file of tests.
            is_certain = name == "os.path" or is_project_module(sys.modules[name])
            importers = [] if is_certain else [each for each in importers if not isinstance(each, ctsel_loading.Import)]
        if importers and reached.isdisjoint(importers):
            yield importers[0]


def files_extending_path(tests: dict[str, Executed]) -> set[str]:
    """pytest puts each file's own folder on Python's path. That matters only if a file elsewhere imports from it."""
    homes = {file: home_of(code.file) for file, code in tests.items()}
    found = set()
    for name, file in ctsel_loading.added_folders.items():
        folder = Path(name)
        elsewhere = [code for other, code in tests.items() if homes[other] != folder]
        packages = {origin.partition(".")[0] for code in elsewhere for origin in code.imported.values()} - {""}
        is_imported_from = any((folder / top).is_dir() or (folder / f"{top}.py").is_file() for top in packages)
        if homes.get(file) != folder or is_imported_from:
            found.add(file)
    return found


def home_of(file: Path) -> Path:
    """The nearest folder above a file that is no package."""
    return next((folder for folder in file.parents if not (folder / "__init__.py").exists()), file.parent)
