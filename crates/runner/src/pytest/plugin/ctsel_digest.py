"""Tells whether a file must have the same tests as when it was recorded, without loading it.

A file's digest covers its own text and all else that went into its list of tests. `ctsel_inputs` records what that is.
"""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

# Options that have no bearing on which tests there are, each with its value if that is a word of its own.
HARMLESS_OPTIONS = r"""(?x)(?<!\S)(
        -[qvxsl]+ | -r[a-zA-Z]+ | --(quiet|verbose|exitfirst|no-header|no-cov|cov-branch|cov-append|disable-warnings)
        | (-n\ ?|--(numprocesses|maxfail|tb|color|durations|junit-?xml|cov-report|cov-fail-under)[=\ ])\S+
        | --cov(=\S+)?
    )(?!\S)"""
CACHES = {"__pycache__", ".pytest_cache"}

# As it was before any of the project's code could change it.
starting_environment = dict(os.environ)


def short_hash(data: bytes) -> str:
    # The hash by which Python tells whether a source has changed. `hashlib` would take long to import.
    return importlib.util.source_hash(data).hex()


def digest(*parts: object) -> str:
    return short_hash(ascii(parts).encode())


def content_of(*parts: str | Path) -> object:
    """What stands for the bytes of the file, or the names in the folder, at this path. `None` if there is neither."""
    path = os.path.join(*parts)
    try:
        if os.path.isfile(path):
            with open(path, "rb", buffering=0) as file:
                return short_hash(file.read())
        return sorted(set(os.listdir(path)) - CACHES)
    except (OSError, ValueError):
        return None


def value_of(variable: str) -> int | None:
    """Sixteen bits of a variable's value: enough to see a change, and too few to give a secret away."""
    value = starting_environment.get(variable)
    return None if value is None else zlib.crc32(os.fsencode(value)) & 0xFFFF


def installed_packages() -> list[str]:
    folders = [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    names = [name for folder in folders if os.path.isdir(folder) for name in os.listdir(folder)]
    return sorted(name for name in names if name.endswith("-info"))


class Digests:
    """The digests of a project's files of tests.

    In `inputs`, `plugins` are the project's files that bear on every file of tests. `paths` and `variables` are all
    that the project's code loaded and read while pytest collected, and bear on files whose tests are computed.
    """

    def __init__(self, config: pytest.Config, inputs: dict[str, list[str]]) -> None:
        self.config = config
        self.root = config.rootpath
        self.inputs = inputs
        self.conftests: dict[Path, str] = {}

    @cached_property
    def of_setting(self) -> str:
        # Those of the user, without what ctsel adds.
        own_arguments = json.loads(Path(__file__).with_name("arguments.json").read_bytes())
        arguments = " ".join([starting_environment.get("PYTEST_ADDOPTS", ""), *own_arguments]).strip()
        options = re.sub(HARMLESS_OPTIONS, "", arguments).split() if arguments else []
        switches = [value_of("PYTEST_PLUGINS"), value_of("PYTEST_DISABLE_PLUGIN_AUTOLOAD")]
        settings = content_of(self.config.inipath) if self.config.inipath else None
        plugins = [content_of(self.root, file) for file in self.inputs["plugins"]]
        return digest(sys.version_info[:2], sys.platform, installed_packages(), options, switches, settings, plugins)

    @cached_property
    def of_all_inputs(self) -> str:
        contents = [content_of(self.root, path) for path in self.inputs["paths"]]
        return digest(contents, [value_of(variable) for variable in self.inputs["variables"]])

    def of_conftests(self, folder: Path) -> str:
        """Of those in a folder and above it, so that a new one shows."""
        if folder not in self.conftests:
            above = self.of_conftests(folder.parent) if self.root in folder.parents else ""
            self.conftests[folder] = digest(above, content_of(folder, "conftest.py"))
        return self.conftests[folder]

    def of_file(self, file: str, *, is_computed: bool) -> str:
        path = self.root / file
        inputs = self.of_all_inputs if is_computed else ""
        return digest(content_of(path), self.of_conftests(path.parent), self.of_setting, inputs)


class UnchangedFiles:
    """Those of some recorded files whose digests are still the same, and whose imports no other loaded file borrows."""

    def __init__(self, config: pytest.Config, inputs: dict[str, list[str]], recorded: dict[str, Any]) -> None:
        self.digests = Digests(config, inputs)
        self.recorded = recorded
        self.names = {config.rootpath / file: file for file in recorded}

    def find(self, path: Path) -> str | None:
        """The file's name in node ids, if it is one of them."""
        file = self.names.get(path)
        if file is None:
            return None
        return file if all(map(self.is_unchanged, [file, *self.recorded[file]["borrowers"]])) else None

    def is_unchanged(self, file: str) -> bool:
        record = self.recorded.get(file)
        return record is not None and self.digests.of_file(file, is_computed=record["is_computed"]) == record["digest"]
