"""Tells the project's own code from that of Python, of installed packages and of ctsel."""

from __future__ import annotations

import functools
import os
import sys
import threading
from typing import Any

HOOK_FOLDER = os.path.dirname(__file__)
PYTHON_FILES = (os.path.dirname(os.__file__) + os.sep, "<")
# The project's root, with and without links resolved.
ROOTS = tuple({os.path.join(spell(os.environ["CTSEL_ROOT"]), "") for spell in (os.path.abspath, os.path.realpath)})


class Real:
    """Functions as no test can change them. Mocks and fake file systems never look inside a class."""

    access = staticmethod(os.access)
    current_folder = staticmethod(os.getcwd)
    is_absolute = staticmethod(os.path.isabs)
    kill = staticmethod(os.kill)
    list_folder = staticmethod(os.listdir)
    open: Any = staticmethod(open)
    process_id = staticmethod(os.getpid)
    thread_id = staticmethod(threading.get_ident)
    set_variable = staticmethod(os.putenv)


MAIN_THREAD = Real.thread_id()


def is_main_thread() -> bool:
    return Real.thread_id() == MAIN_THREAD


def absolute(path: str) -> str:
    """ctsel itself takes out `..` and links."""
    if Real.is_absolute(path):
        return path
    try:
        return Real.current_folder() + os.sep + path
    except OSError:
        return path


def is_installed_file(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def is_python_file(file: str) -> bool:
    """Whether it is of the standard library, or no file at all."""
    return file.startswith(PYTHON_FILES) and not is_installed_file(file)


def is_project_file(file: str) -> bool:
    return not file.startswith((*PYTHON_FILES, HOOK_FOLDER)) and not is_installed_file(file)


def is_in_checkout(path: str) -> bool:
    return (path + os.sep).startswith(ROOTS) and is_project_file(path)


@functools.cache
def is_project_name(module: str) -> bool:
    """Of a module that is loaded. A class may outlive its module's entry, hence the cache."""
    return is_project_module(sys.modules.get(module))


def is_module(value: object) -> bool:
    return issubclass(type(value), type(sys))


def namespace_of(module: object) -> dict[str, Any]:
    # Asking a lazy module for an attribute would load it.
    return object.__getattribute__(module, "__dict__") if is_module(module) else {}


def source_of(module: object) -> str | None:
    file = namespace_of(module).get("__file__")
    return absolute(file) if isinstance(file, str) else None


def is_project_module(module: object) -> bool:
    file = source_of(module)
    return file is not None and is_project_file(file) and namespace_of(module).get("__name__") != "__main__"
