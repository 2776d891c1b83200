"""Writes down the versions of Python and of its packages, for environment/python.rs.

The names of folders say nearly all. `importlib.metadata` would read each package's whole description.
"""

from __future__ import annotations

import json
import os
import platform
import re
import sys
from pathlib import Path


def usual_spelling(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).strip("-").lower()


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder or "."))
    except OSError:
        return []


def text_of(*parts: str) -> str:
    try:
        return Path(*parts).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def version_of(metadata: str) -> str:
    """That of a `NAME-VERSION.dist-info` or an `.egg-info`, with the commit if it comes from a repository."""
    stem, extension = os.path.splitext(os.path.basename(metadata))
    version = stem.partition("-")[2].partition("-py")[0]
    if extension == ".egg-info" and (line := re.search(r"^Version: (\S+)", text_of(metadata, "PKG-INFO"), re.M)):
        version = line[1]
    if commit := re.search(r'"commit_id": *"(\w+)"', text_of(metadata, "direct_url.json")):
        version += f" {commit[1]}"
    return version or "installed"


def find_versions() -> dict[str, str]:
    packages: dict[str, str] = {}
    # An import that failed is known only by the name of its module.
    modules: dict[str, str] = {}
    plugins = []
    for folder in sys.path:
        entries = names_in(folder)
        if any(entry.endswith(".dist-info") for entry in entries):
            modules.update((usual_spelling(entry.partition(".")[0]), "installed") for entry in entries)
        for entry in entries:
            stem, extension = os.path.splitext(entry)
            name = usual_spelling(stem.partition("-")[0])
            if extension in (".dist-info", ".egg-info") and name not in packages:
                packages[name] = version_of(os.path.join(folder, entry))
                if "[pytest11]" in text_of(folder, entry, "entry_points.txt"):
                    plugins.append(name)

    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        plugins = []
    python = f"{platform.python_implementation()} {platform.python_version()}{getattr(sys, 'abiflags', '')}"
    return {**modules, **packages, "python": python, "pytest plugins": ", ".join(sorted(plugins))}


def are_as_expected(expected: list[list[str]]) -> bool:
    return all(VERSIONS.get(name, "") == version for name, version in expected)


def write_versions() -> None:
    # Each worker writes the same, and none may show half a file.
    draft = Path(__file__).with_name(f"installed.{os.getpid()}")
    draft.write_text(json.dumps(VERSIONS))
    draft.replace(draft.with_suffix(".json"))


VERSIONS = find_versions()
write_versions()
