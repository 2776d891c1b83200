"""Makes the loading of each module a piece of work, which all who import the module use, loaded or not."""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import ctsel_trace
import ctsel_work
from ctsel_project import (
    HOOK_FOLDER,
    ROOTS,
    Real,
    absolute,
    is_in_checkout,
    is_installed_file,
    is_python_file,
    namespace_of,
    source_of,
)
from ctsel_work import Work

# Where a project keeps the packages of which an installed copy may be in use.
SOURCE_FOLDERS = ("", "src", "lib", "python")

bootstrap: Any = sys.modules["_frozen_importlib"]
real_import = builtins.__import__
real_load = bootstrap._find_and_load

# The latest work that loaded each module, or that looked for it in vain.
loads: dict[str, Work] = {}
# The same for each of the project's files, which may also be run without an import.
executions: dict[str, Work] = {}
# Each is told of every module of the checkout as its import ends.
observers: list[Callable[[object], None]] = []
known_path: list[str] = []


def modules_named(name: str, scope: dict[str, Any] | None, members: Sequence[str] | None, level: int) -> list[str]:
    """The modules that an import statement may load itself."""
    if level:
        with contextlib.suppress(ImportError):
            name = importlib.util.resolve_name("." * level + name, (scope or {}).get("__package__"))
    parts = name.split(".")
    packages = [".".join(parts[: count + 1]) for count in range(len(parts))]
    return packages + [f"{name}.{member}" for member in members or ()]


def load_of(name: str) -> Work | None:
    return loads.get(name) or executions.get(source_of(sys.modules.get(name)) or "")


def use(names: list[str]) -> None:
    work = ctsel_work.current()
    for name in names:
        if load := load_of(name):
            work.use(load)


def noting_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    __tracebackhide__ = True
    try:
        module = real_import(name, globals, locals, fromlist, level)
    except ImportError as error:
        drop_own_frame(error)
        raise
    members = namespace_of(module).get("__all__") if fromlist and "*" in fromlist else fromlist
    use(modules_named(name, globals, members if isinstance(members, (list, tuple)) else (), level))
    return module


def noting_load(name: str, *rest: Any) -> Any:
    """Python comes here for a module that is not loaded, and `importlib.import_module` for any."""
    __tracebackhide__ = True
    if name in sys.modules:
        use(modules_named(name, None, (), 0))
        return real_load(name, *rest)

    work = loads[name] = Work()
    ctsel_work.begin(work)
    try:
        return real_load(name, *rest)
    finally:
        use(modules_named(name, None, (), 0))
        describe(name, work)
        ctsel_work.end(work)


def describe(name: str, work: Work) -> None:
    """Notes where a module came from, and what could take its place."""
    note_path()
    package, _, member = name.rpartition(".")
    module = sys.modules.get(name)
    file = source_of(module)
    if not package:
        work.note("name", name)
    elif is_in_checkout(source_of(sys.modules.get(package)) or ROOTS[0]):
        for folder in folders_of(package):
            work.note("sought", folder + os.sep + member)

    if file is None:
        if module is None and not package:
            work.note("package", name)
    elif is_in_checkout(file):
        work.note("source" if file.endswith(".py") else "read", file)
        for observe in observers:
            observe(module)
    elif not is_python_file(file) and not file.startswith(HOOK_FOLDER):
        top = name.partition(".")[0]
        work.note(*(("installed", file) if is_installed_file(file) else ("package", top)))
        if has_namesake_in_checkout(top):
            work.note("built")


def folders_of(package: str) -> list[str]:
    folders = [absolute(str(folder)) for folder in namespace_of(sys.modules.get(package)).get("__path__") or ()]
    return list(filter(is_in_checkout, folders))


@functools.cache
def has_namesake_in_checkout(top: str) -> bool:
    """Whether an installed package may have been built from the project."""
    ends = (f"{top}.py", f"{top}{os.sep}__init__.py")
    paths = [f"{ROOTS[0]}{folder}{os.sep}{end}" for folder in SOURCE_FOLDERS for end in ends]
    with ctsel_work.doing(Work(), is_used=False):
        return any(Real.access(path, os.F_OK) for path in paths)


def note_path() -> None:
    """A new file in any of the project's folders on Python's path may win a module's name."""
    if sys.path != known_path:
        known_path[:] = sys.path
        for folder in (absolute(str(entry)) for entry in sys.path):
            if is_in_checkout(folder):
                ctsel_work.under_way[0].note("path", folder)


def on_exec(code: object) -> None:
    if not isinstance(code, CodeType):
        return
    work = ctsel_work.current()
    if file := ctsel_trace.follow(code):
        if code not in file.modules:
            file.modules.append(code)
        executions[file.path] = work
        work.note("source", file.path)
    elif not code.co_filename.startswith("<") and is_in_checkout(path := absolute(code.co_filename)):
        work.note("read", path)


def pass_for_importlib(function: Any) -> None:
    """Python then leaves its frames out where it does so with its own: in tracebacks, and as the cause of a warning."""
    function.__code__ = function.__code__.replace(co_filename=real_load.__code__.co_filename)


def drop_own_frame(error: ImportError) -> None:
    """For a stand-in of `__import__`. Programs tell by a traceback's length which import has failed."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next


def start() -> None:
    work = ctsel_work.current()
    for name, module in list(sys.modules.items()):
        if name != "__main__" and not name.startswith("ctsel_"):
            describe(name, work)
        # It ran before the tracer did.
        if name != "__main__" and is_in_checkout(source_of(module) or ""):
            work.note("unseen_lines")
    if ("unseen_lines", "") in work.facts:
        ctsel_trace.follow_loaded_code()

    pass_for_importlib(noting_import)
    pass_for_importlib(noting_load)
    builtins.__import__ = noting_import
    bootstrap._find_and_load = noting_load
