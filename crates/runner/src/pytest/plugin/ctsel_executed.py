"""Reads the project's code that ran while pytest collected, for what no hook of Python reports.

Both questions err on the side of yes.
"""

from __future__ import annotations

import ast
import importlib.util
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from ctsel_project import Real, is_installed_file, is_project_module, namespace_of, source_of

# Functions and methods, of whatever object, that ask the file system or the clock and raise no audit event.
UNWATCHED_NAMES = {"exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink", "access"}
UNWATCHED_NAMES |= {"stat", "lstat", "getsize", "getmtime", "getctime", "readlink", "glob", "rglob", "iglob"}
UNWATCHED_NAMES |= {"now", "utcnow", "today"}
# The same for modules of the standard library, and for those that ask the machine or chance.
UNWATCHED_MODULES = {"time", "random", "secrets", "uuid", "os", "platform", "socket", "shutil", "getpass", "locale"}
UNWATCHED_MODULES |= {"importlib", "pkgutil", "ctypes", "dbm", "shelve", "zoneinfo", "pwd", "grp", "resource"}
UNWATCHED_MODULES |= {"multiprocessing", "concurrent", "threading", "asyncio", "subprocess", "sqlite3"}
# Calls that neither ask for anything unwatched nor leave anything behind, by the start of their names.
HARMLESS = ("pytest.", "time.sleep", "time.perf_counter", "time.monotonic", "time.process_time", "typing_extensions.")
WRITING_CALLS = ("os.mkdir", "os.makedirs", "os.rename", "os.symlink")
# Calls whose answers `ctsel_inputs` records, or that only compute.
WATCHED: tuple[str, ...] = ("os.path.", "os.environ.", "os.getenv", "os.listdir", "os.scandir", "os.walk", "os.fspath")
WATCHED += ("threading.local", "threading.Lock", "threading.RLock", "mock.", "attr.", "attrs.", "hypothesis.")
WATCHED += ("pytest_asyncio.", "importlib.metadata.version", *WRITING_CALLS)
# Effects that are watched as they happen, or that pytest undoes.
WATCHED_EFFECTS = ("sys.path.", "os.environ", "warnings.", *WRITING_CALLS)


def dotted(node: ast.AST) -> list[str]:
    """The names along an expression such as `a.b().c[0]`. The first is empty if it starts with something else."""
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Attribute):
        return [*dotted(node.value), node.attr]
    if isinstance(node, ast.Call):
        return dotted(node.func)
    return dotted(node.value) if isinstance(node, ast.Subscript) else [""]


class Executed:
    """One of the project's modules, and the part of it that has run so far."""

    def __init__(self, module: object, lines: dict[str, set[int]]) -> None:
        """`lines` has those that have run, by file."""
        file = source_of(module) or ""
        self.file = Path(file)
        self.package = namespace_of(module).get("__package__") or ""
        self.tree = parsed(file)
        # Without a record, as for a file outside the root, any line may have run.
        self.lines = lines.get(file, set())
        self.nodes = list(ast.walk(self.tree)) if self.tree else []
        self.imported = dict(self.imports())
        # What an imported thing returns may be shared too, as with `log = logging.getLogger()`.
        for statement in self.tree.body if self.tree else []:
            if isinstance(statement, ast.Assign) and (origin := self.full_name(statement.value)):
                self.imported.setdefault(ast.unparse(statement.targets[0]), origin)

    def imports(self) -> Iterator[tuple[str, str]]:
        """Each name that an import binds, and the full name of what it stands for."""
        for node in self.nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    yield (alias.asname, alias.name) if alias.asname else (top, top)
            elif isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (node.module or "")
                if self.package.count(".") + bool(self.package) >= node.level:
                    origin = importlib.util.resolve_name(origin, self.package)
                for alias in node.names:
                    yield alias.asname or alias.name, f"{origin}.{alias.name}"

    def full_name(self, node: ast.AST) -> str | None:
        """Of an expression that starts with something imported."""
        first, *rest = dotted(node)
        return ".".join([self.imported[first], *rest]) if first in self.imported else None

    def has_run(self, node: ast.expr | ast.stmt) -> bool:
        return not self.lines or not self.lines.isdisjoint(range(node.lineno, (node.end_lineno or node.lineno) + 1))

    def callees(self) -> Iterator[ast.expr]:
        """But for those in the conditions of marks, which make no tests."""
        calls = [node for node in self.nodes if isinstance(node, ast.Call)]
        conditions = {part for call in calls if dotted(call)[-1] in ("skipif", "xfail") for part in ast.walk(call)}
        decorators = [decorator for node in self.nodes for decorator in getattr(node, "decorator_list", [])]
        return (node for node in [*calls, *decorators] if node not in conditions and self.has_run(node))

    def has_asked_outside(self) -> bool:
        """Whether it called something whose answer may differ next time, though no recorded input does."""
        return self.tree is None or any(map(self.is_unwatched, self.callees()))

    def is_unwatched(self, callee: ast.expr) -> bool:
        name = self.full_name(callee)
        if (name or dotted(callee)[-1]).rpartition(".")[2] in UNWATCHED_NAMES:
            return True
        if name is None or name.startswith(HARMLESS + WATCHED):
            return False
        package = name.partition(".")[0]
        return package in UNWATCHED_MODULES or is_installed(package)

    def has_acted_outside(self) -> bool:
        """Whether it assigned into something that is not the project's, or called that just for the effect.

        `ctsel_state` sees what becomes of the project's own objects.
        """
        targets: list[ast.expr] = []
        for node in self.nodes:
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                is_setter = dotted(node.value) == ["setattr"] and node.value.args
                targets.append(node.value.args[0] if is_setter else node.value)
            elif isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
                targets.append(node)

        names = filter(None, map(self.full_name, filter(self.has_run, targets)))
        foreign = (name for name in names if not is_project_module(sys.modules.get(name.partition(".")[0])))
        return any(not name.startswith(HARMLESS + WATCHED_EFFECTS) for name in foreign)

    def names_used(self) -> set[str]:
        """The full names of the attributes of imported things, anywhere in its text."""
        attributes = (node for node in self.nodes if isinstance(node, ast.Attribute))
        return set(filter(None, map(self.full_name, attributes)))


def is_installed(package: str) -> bool:
    namespace = namespace_of(sys.modules.get(package))
    return is_installed_file(str(namespace.get("__file__") or namespace.get("__path__")))


def parsed(file: str) -> ast.Module | None:
    """`None` for a compiled module."""
    try:
        with Real.open(file, "rb") as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text: bytes = source.read()
            return ast.parse(text)
    except (OSError, SyntaxError, ValueError):
        return None
