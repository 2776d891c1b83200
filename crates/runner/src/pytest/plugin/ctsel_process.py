"""Starts recording in a Python process: pytest, or one that a test has started."""

from __future__ import annotations

import atexit
import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

import ctsel_children
import ctsel_functools
import ctsel_imports
import ctsel_reads
import ctsel_trace
import ctsel_work
from ctsel_project import is_main_thread
from ctsel_work import Work

# The work that started this process.
parent: Work | None = None
is_started = False


def on_assignment(_target: object, name: str, value: Any) -> None:
    if name == "__code__":
        ctsel_trace.follow(value)


def on_new_tracer() -> None:
    """Before the change. A child may never put ctsel's trace function back, and pytest always does."""
    is_losing_lines = not ctsel_trace.is_off() if ctsel_work.is_eager else ctsel_trace.is_off()
    if is_losing_lines and not ctsel_trace.monitoring and is_main_thread():
        ctsel_work.current().note("unseen_lines")


HANDLERS: dict[str, Callable[..., object]] = {
    "exec": ctsel_imports.on_exec,
    "function.__new__": ctsel_trace.follow,
    "object.__setattr__": on_assignment,
    "sys.settrace": on_new_tracer,
    "open": ctsel_reads.on_open,
    "os.listdir": ctsel_reads.on_list,
    "os.scandir": ctsel_reads.on_list,
    "sqlite3.connect": ctsel_reads.on_use,
    "ctypes.dlopen": ctsel_reads.on_use,
    "subprocess.Popen": lambda _program, words, _folder, variables: ctsel_children.on_start(words, variables),
    "os.posix_spawn": lambda _program, words, variables: ctsel_children.on_start(words, variables),
    "os.exec": lambda _program, words, variables: ctsel_children.on_start(words, variables),
    "os.spawn": lambda _mode, _program, words, variables: ctsel_children.on_start(words, variables),
    "os.system": lambda line: ctsel_children.on_start(["sh", line], None),
}
Listener = Callable[[str, tuple[Any, ...]], None]
listeners: dict[str, Listener] = {}
heeded = set(HANDLERS)


def on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    # Python calls this very often, and cannot take a hook away again. So the process has just this one.
    if event in heeded:
        if event in HANDLERS:
            HANDLERS[event](*arguments)
        if event in listeners:
            listeners[event](event, arguments)


def listen(events: Iterable[str], listener: Listener) -> None:
    listeners.update(dict.fromkeys(events, listener))
    heeded.update(listeners)


def stop_listening(events: Iterable[str]) -> None:
    for event in events:
        del listeners[event]


def after_fork() -> None:
    ctsel_work.start_process(ctsel_work.current())
    ctsel_children.leave_note()


def stop() -> None:
    """Before Python takes ctsel's modules apart."""
    heeded.clear()
    ctsel_trace.stop()


def start() -> None:
    global parent, is_started
    if is_started:
        return
    is_started = True

    if ctsel_work.PARENT_VARIABLE in os.environ:
        name, ctsel_work.test = json.loads(os.environ[ctsel_work.PARENT_VARIABLE])
        parent = Work(name)
    ctsel_work.start_process(parent)
    ctsel_children.leave_note()
    ctsel_children.start()
    ctsel_reads.start()
    ctsel_functools.start()
    ctsel_trace.start()
    ctsel_imports.start()
    sys.addaudithook(on_audit)
    atexit.register(stop)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=after_fork)
