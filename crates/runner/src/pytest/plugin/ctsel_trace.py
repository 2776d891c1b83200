"""Sees which lines of the project's Python files run.

From Python 3.12 on, a line reports once and is then off until the next `take`. Before that, a trace function is needed.
Neither keeps a stack of its own, so greenlets cannot confuse them.
"""

from __future__ import annotations

import dis
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from ctsel_project import absolute, is_in_checkout

monitoring: Any = getattr(sys, "monitoring", None)
# Python names no use for these two.
FREE_TOOLS = (4, 3)
# Of generators and coroutines, whose frames are left and entered again.
RESUMABLE_FLAGS = 0x20 | 0x80 | 0x200


class File:
    """A Python file of the project."""

    def __init__(self, path: str) -> None:
        self.path = path
        # The lines that have run since the last `take`.
        self.lines: set[int] = set()
        # Its code as a whole, each time that it was executed.
        self.modules: list[CodeType] = []
        self.trace = line_tracer(self)

    def all_code(self) -> Iterator[CodeType]:
        for module in self.modules:
            yield from with_inner_code(module)


class Listener:
    """Hears of lines as they run. Other modules put in their own."""

    def on_line(self, file: File, line: int, frame: FrameType) -> bool:
        """At a line's first run since the last `take`. Returns whether to be told of its next run too."""
        return False

    def on_return(self, frame: FrameType, value: object) -> None:
        """Of a frame that was given to `await_return`."""


listener = Listener()
# By the name that code objects have for them. `None` stands for a file that is not the project's source.
files: dict[str, File | None] = {}
# The lines that have run since the last `take`, by file.
hits: dict[File, set[int]] = {}
# The `__file__` of modules that are not traced.
foreign_modules: set[object] = set()
awaited: set[FrameType] = set()
tool = 0


def with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner_code(constant)


def lines_of(code: CodeType) -> set[int]:
    return {line for _, line in dis.findlinestarts(code) if line}


def file_named(name: str) -> File | None:
    if name not in files:
        path = absolute(name)
        # A template's compiler gives the template's name to code whose lines are not the template's.
        files[name] = File(path) if name.endswith(".py") and is_in_checkout(path) else None
    return files[name]


def hit(file: File, line: int, frame: FrameType) -> bool:
    """Returns whether the line is to report again."""
    # Python gives some code that it adds itself no line, or line 0.
    if not line:
        return False
    hits.setdefault(file, set()).add(line)
    return listener.on_line(file, line, frame)


def take() -> dict[File, set[int]]:
    """The lines that have run since the last call."""
    global hits
    if not hits:
        return {}
    taken, hits = hits, {}
    if monitoring:
        monitoring.restart_events()
    else:
        for file in list(taken):
            file.lines.clear()
    # Another thread may be about to add a line.
    return {file: lines.copy() for file, lines in list(taken.items())}


def follow(code: CodeType) -> File | None:
    """Must hear of all code before it runs. Returns its file, if that is traced."""
    file = file_named(code.co_filename)
    if file and monitoring and not monitoring.get_local_events(tool, code):
        for part in with_inner_code(code):
            monitoring.set_local_events(tool, part, monitoring.events.LINE)
    return file


def follow_loaded_code() -> None:
    for value in gc.get_objects():
        if type(value) is FunctionType:
            follow(value.__code__)


def await_return(frame: FrameType) -> None:
    """The listener may never hear of a frame that raises or that is suspended."""
    if monitoring:
        awaited.add(frame)
        monitoring.set_local_events(tool, frame.f_code, monitoring.events.LINE | monitoring.events.PY_RETURN)
    elif not frame.f_code.co_flags & RESUMABLE_FLAGS:
        awaited.add(frame)


def returned(frame: FrameType, value: object) -> None:
    if frame in awaited:
        awaited.discard(frame)
        listener.on_return(frame, value)


def on_monitored_line(code: CodeType, line: int) -> object:
    file = files[code.co_filename]
    is_wanted_again = file and hit(file, line, sys._getframe(1))
    return None if is_wanted_again else monitoring.DISABLE


def on_monitored_return(_code: CodeType, _offset: int, value: object) -> object:
    if not awaited:
        return monitoring.DISABLE
    returned(sys._getframe(1), value)
    return None


def line_tracer(file: File) -> Callable[[FrameType, str, Any], Any]:
    lines = file.lines

    def trace(frame: FrameType, event: str, value: object) -> Any:
        if event == "line":
            line = frame.f_lineno
            if line not in lines:
                lines.add(line)
                if hit(file, line, frame):
                    lines.discard(line)
        elif awaited and event == "return":
            returned(frame, value)
        return trace

    return trace


def trace_call(frame: FrameType, _event: str, _value: object) -> Any:
    # Asking a frame for its code calls every audit hook, so most frames are turned away by their module.
    module = frame.f_globals.get("__file__")
    if module in foreign_modules:
        return None
    name = frame.f_code.co_filename
    file = files.get(name) or file_named(name)
    if file:
        return file.trace
    if module == name:
        foreign_modules.add(module)
    return None


def start() -> None:
    global tool
    if not monitoring:
        threading.settrace(trace_call)
        sys.settrace(trace_call)
        return
    tool = next(number for number in FREE_TOOLS if monitoring.get_tool(number) is None)
    monitoring.use_tool_id(tool, "ctsel")
    monitoring.register_callback(tool, monitoring.events.LINE, on_monitored_line)
    monitoring.register_callback(tool, monitoring.events.PY_RETURN, on_monitored_return)


def stop() -> None:
    if monitoring:
        monitoring.register_callback(tool, monitoring.events.LINE, None)
        monitoring.register_callback(tool, monitoring.events.PY_RETURN, None)
    else:
        sys.settrace(None)


def is_off() -> bool:
    """Before Python 3.12, a debugger or an overflow of the stack takes the trace function away."""
    return not monitoring and sys.gettrace() is not trace_call
