"""Books all that a process does to pieces of work, and logs it for `evidence.rs`.

A test is a piece of work, and so is whatever runs once for many: an import, a wide fixture, the miss of a cache. A test
depends on the lines and inputs of all the work that it uses, directly or not.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import ctsel_trace
from ctsel_project import Real
from ctsel_trace import File

FOLDER = os.environ["CTSEL_RECORDS"]
# Tells a child process the work that started it, and the test.
PARENT_VARIABLE = "CTSEL_WORK"
# Looking for a path that starts so tells ctsel's watcher of system calls whose they are.
MARK = "/.ctsel-mark/process/"
# A program that closes all its descriptors will not get this one again for a file of its own.
HIGH_DESCRIPTOR = 200
# Owns the lines that run outside any test.
NO_TEST = ""

numbers = itertools.count()
encode = json.JSONEncoder(separators=(",", ":")).encode


class Work:
    def __init__(self, name: str = "") -> None:
        self.name = name or f"{process}.{next(numbers)}"
        self.facts: set[tuple[str, str]] = set()

    def note(self, kind: str, value: str = "") -> None:
        """`evidence.rs` has the kinds of facts."""
        if (kind, value) not in self.facts:
            self.facts.add((kind, value))
            # A name that is not Unicode would spoil the log.
            facts.append((self.name, kind, value if value.isascii() else value.encode(errors="replace").decode()))
            if is_eager:
                write()

    def use(self, other: Work) -> None:
        if other is not self:
            self.note("uses", other.name)


process = Real.process_id()
# The work that is under way, innermost last. Each uses the next, so a thread's lines are never lost to its own work.
under_way: list[Work] = [Work(str(process))]
test = NO_TEST
# Whether everything is written at once, as in a process that may be killed.
is_eager = True
# Each is told of the lines that some work has just run, to find what else that work has used.
observers: list[Callable[[Work, dict[File, set[int]]], None]] = []
# What is yet to be written.
facts: list[tuple[str, str, str]] = []
runs: list[dict[str, Any]] = []
log: Any = None


def current() -> Work:
    return under_way[-1]


def open_log() -> Any:
    file = Real.open(f"{FOLDER}{os.sep}{process}", "ab", buffering=0)
    if sys.platform == "win32":
        return file
    import fcntl

    with file:
        descriptor = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    return Real.open(descriptor, "ab", buffering=0, closefd=False)


def write() -> None:
    global facts, runs, log
    entry = {"facts": facts, "runs": runs}
    facts, runs = [], []
    line = encode(entry).encode() + b"\n"
    try:
        log.write(line)
    except (AttributeError, OSError):
        # A process may outlive ctsel's folder.
        with contextlib.suppress(OSError):
            log = open_log()
            log.write(line)


def add_lines(work: Work, lines: dict[str, list[int]], owner: str | None) -> None:
    """`owner` is the test in whose coverage they belong. It is `None` for lines that Python itself never ran."""
    runs.append({"work": work.name, "owner": owner, "lines": lines})


def book_lines() -> None:
    """Gives the lines that have run to the current work."""
    hits = ctsel_trace.take()
    work = current()
    if hits and not is_eager:
        add_lines(work, {file.path: list(lines) for file, lines in hits.items()}, test)
    for observe in observers:
        observe(work, hits)


class EagerListener(ctsel_trace.Listener):
    def on_line(self, file: File, line: int, _frame: object) -> bool:
        add_lines(current(), {file.path: [line]}, test)
        write()
        return False


def as_parent() -> str:
    return encode([current().name, test])


def announce() -> None:
    """Tells the watcher, and processes yet to start, which work is under way."""
    Real.access(MARK + current().name, os.F_OK)
    Real.set_variable(PARENT_VARIABLE, as_parent())


def begin(work: Work, *, is_used: bool = True) -> None:
    book_lines()
    if is_used:
        current().use(work)
    under_way.append(work)
    announce()


def end(work: Work) -> None:
    if work in under_way:
        book_lines()
        under_way.remove(work)
        announce()


@contextlib.contextmanager
def doing(work: Work, *, is_used: bool = True) -> Iterator[None]:
    begin(work, is_used=is_used)
    try:
        yield
    finally:
        end(work)


def start_process(parent: Work | None) -> None:
    """In a new process, be it started or forked."""
    global process, is_eager, log, facts, runs
    process = Real.process_id()
    is_eager = True
    log, facts, runs = None, [], []
    ctsel_trace.take()
    ctsel_trace.listener = EagerListener()
    under_way[:] = [Work(str(process))]
    if parent:
        parent.use(current())
    announce()
