"""Tells the project's own code from that of Python, of installed packages and of ctsel."""

from __future__ import annotations

import os
import sys
import sysconfig
from typing import Any

NOT_PROJECT = (sysconfig.get_path("stdlib") + os.sep, os.path.dirname(__file__), "<")


def is_installed_file(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def is_project_file(file: str) -> bool:
    return not file.startswith(NOT_PROJECT) and not is_installed_file(file)


def is_module(value: object) -> bool:
    return issubclass(type(value), type(sys))


def namespace_of(module: object) -> dict[str, Any]:
    # Asking a lazy module for an attribute would load it.
    return object.__getattribute__(module, "__dict__") if is_module(module) else {}


def source_of(module: object) -> str | None:
    file = namespace_of(module).get("__file__")
    return os.path.abspath(file) if isinstance(file, str) else None


def is_project_module(module: object) -> bool:
    file = source_of(module)
    return file is not None and is_project_file(file) and namespace_of(module).get("__name__") != "__main__"
