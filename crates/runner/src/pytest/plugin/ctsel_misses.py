"""Makes a piece of work of each miss of a getter whose cache outlives the test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from types import FrameType

import ctsel_getters
import ctsel_heap
import ctsel_trace
import ctsel_work
from ctsel_functools import MOST_MISSES
from ctsel_getters import Getter
from ctsel_project import is_main_thread
from ctsel_trace import File
from ctsel_work import Work

# After so many misses in one test, only the result is watched at once, and what else they made from the test's end.
MOST_LOOKS = 5


class Misses(ctsel_trace.Listener):
    def __init__(self, look: Callable[[], None]) -> None:
        self.look = look
        self.by_file: dict[File, dict[int, list[Getter]]] = {}
        # The getters that have ever missed a lasting cache.
        self.lasting: set[Getter] = set()
        # Since `forget`: the work that may have stored under each name.
        self.by_name: dict[str, set[Work]] = {}
        self.counts: Counter[Getter] = Counter()
        self.under_way: dict[FrameType, tuple[Work, list[Getter]]] = {}
        self.returns = 0

    def misses_in(self, file: File) -> dict[int, list[Getter]]:
        if file not in self.by_file:
            self.by_file[file] = ctsel_getters.misses_in(file.path)
        return self.by_file[file]

    def on_line(self, file: File, line: int, frame: FrameType) -> bool:
        getters = self.misses_in(file).get(line)
        if not getters or ctsel_work.test == ctsel_work.NO_TEST:
            return False
        if any(getters[0] in missing for _, missing in list(self.under_way.values())):
            return False

        lasting = [getter for getter in getters if is_lasting(getter, frame)]
        if not lasting:
            # The next call may be for another object.
            return not self.lasting.isdisjoint(getters)
        self.lasting.update(lasting)
        self.counts[lasting[0]] += 1
        if self.counts[lasting[0]] > MOST_MISSES or frame in self.under_way or not is_main_thread():
            self.credit(lasting, ctsel_work.current())
            return False

        work = Work()
        ctsel_work.begin(work)
        self.credit(lasting, work)
        self.under_way[frame] = (work, lasting)
        ctsel_trace.await_return(frame)
        # The line has gone to the work around this one.
        ctsel_trace.hits.setdefault(file, set()).add(line)
        return False

    def credit(self, getters: list[Getter], work: Work) -> None:
        for getter in getters:
            for name in getter.names:
                self.by_name.setdefault(name, set()).add(work)

    def on_return(self, frame: FrameType, value: object) -> None:
        work, _ = self.under_way.pop(frame)
        ctsel_work.end(work)
        # What it has made may have a lazy attribute of its own, which this very test fills.
        self.returns += 1
        if self.returns <= MOST_LOOKS or value is None:
            self.look()
        ctsel_heap.watch(value)

    def end_all(self) -> None:
        """Those that have raised, or that never went on."""
        ctsel_trace.awaited.clear()
        while self.under_way:
            _, (work, _) = self.under_way.popitem()
            ctsel_work.end(work)

    def forget(self) -> None:
        self.by_name.clear()
        self.counts.clear()
        self.returns = 0


def is_lasting(getter: Getter, frame: FrameType) -> bool:
    code = frame.f_code
    if getter.variable not in code.co_varnames + code.co_cellvars + code.co_freevars:
        return True
    return id(frame.f_locals.get(str(getter.variable))) in ctsel_heap.holders
