"""Finds caches of any make by what a test leaves in objects that outlive it.

Later work that can get at such a slot uses the miss that filled it, or the whole test if no miss was seen.
"""

from __future__ import annotations

import contextlib
import gc
import sys
from collections import deque
from collections.abc import Iterator

import ctsel_access
import ctsel_compiled
import ctsel_functools
import ctsel_heap
import ctsel_imports
import ctsel_libraries
import ctsel_reads
import ctsel_state
import ctsel_stocks
import ctsel_trace
import ctsel_work
from ctsel_heap import ABSENT, Change, Slot
from ctsel_misses import Misses
from ctsel_project import is_module, is_project_module, namespace_of
from ctsel_work import Work

# With more references to compare than this, several tests share a look, and so all that it finds.
REFERENCES_A_TEST = 200_000
# The first results of a `functools` cache are watched, as they may be singletons.
WATCHED_RESULTS = 20
# Containers in which nothing is looked up.
LOGS = (list, set, deque)

# The values that slots have got since the last `settle`, by identity, each with the work that was under way.
filled: dict[Slot, dict[int, set[Work]]] = {}
# The tests that have run since then.
unsettled: list[Work] = []
is_started = False


def is_filling(change: Change) -> bool:
    """A removal leaves nothing to use, and neither does a reset or a counter's step."""
    is_reset = change.new is None and type(change.old) is not object
    is_count = type(change.old) is int and type(change.new) is int and change.old > 0
    return change.new is not ABSENT and not is_reset and not is_count


def look(makers: list[Work]) -> None:
    for change in ctsel_heap.look():
        new_values = filled.setdefault(change.slot, {})
        new_values.pop(id(change.old), None)
        if stock := ctsel_stocks.stocks.get(change.slot):
            stock.remove(id(change.old))

        is_submodule = is_module(change.slot.holder.value) and is_module(change.new)
        load = ctsel_imports.load_of(str(namespace_of(change.new).get("__name__"))) if is_submodule else None
        if is_filling(change):
            new_values[id(change.new)] = {load} if load else set(makers)


misses = Misses(lambda: look(unsettled))


def settle() -> None:
    """Lets the work since the last call use what it has found, and keeps what it has left for later work."""
    look(unsettled)
    # A test that has replaced a value has made its own. One that adds to a list has no use for the items of others.
    grown = [slot for slot, values in filled.items() if values and issubclass(type(slot.holder.value), LOGS)]
    logs = {stock for stock in map(ctsel_stocks.stocks.get, grown) if stock and not stock.lasting_makers}
    for test in unsettled:
        ctsel_stocks.supply_test(test, logs)

    for slot, new_values in filled.items():
        if new_values:
            stock_up(slot, new_values)
    ctsel_libraries.settle()

    # These may have used what was stored since the last call.
    for test in unsettled[1:]:
        ctsel_stocks.supply_test(test, set())
    for work in (ctsel_stocks.lines.keys() | ctsel_stocks.unseen).difference(unsettled):
        ctsel_stocks.supply(work, set())

    filled.clear()
    unsettled.clear()
    misses.forget()
    ctsel_heap.forget_unowned()
    ctsel_stocks.forget()


def stock_up(slot: Slot, new_values: dict[int, set[Work]]) -> None:
    ways = ctsel_access.ways_to(slot, is_through_libraries=False)
    if not ways.roots and not ways.open_roots:
        return
    stock = ctsel_stocks.stock_in(slot, ways)
    seen_misses = {work for name in ways.names for work in misses.by_name.get(name, ())}
    if seen_misses:
        stock.add(seen_misses)
        return
    for value, makers in new_values.items():
        stock.add(makers, value)


def watch_module(module: object) -> None:
    if not ctsel_work.is_eager:
        ctsel_state.watch_module(module)
        ctsel_compiled.offer_those_of(module)


def use_all_caches() -> None:
    """For code whose use of them cannot be seen, as that of a forked process."""
    ctsel_stocks.unseen.add(ctsel_work.current())
    for cache in list(ctsel_functools.filled):
        ctsel_work.current().use(cache)


def watch_result(cache: ctsel_functools.Cache, result: object) -> None:
    is_lasting = "<locals>" not in getattr(cache.function, "__qualname__", "<locals>")
    if is_lasting and cache.misses <= WATCHED_RESULTS:
        ctsel_heap.watch(result, cache)


def watch_other_objects() -> None:
    """The project's objects that only pytest or a library holds, such as the parameters of tests."""
    classes = set(ctsel_state.classes)
    for value in gc.get_objects():
        if type(value) in classes and id(value) not in ctsel_heap.holders:
            ctsel_heap.watch(value, ctsel_work.under_way[0])


def start() -> None:
    """Once the tests are collected. `ctsel_state` has watched until then."""
    global is_started
    is_started = True
    ctsel_state.current_file = ""
    for module in filter(is_project_module, list(sys.modules.values())):
        watch_module(module)
    watch_other_objects()
    ctsel_heap.look()
    ctsel_heap.forget_unowned()
    # Otherwise the first test to run each file would pay for this.
    for file in filter(None, list(ctsel_trace.files.values())):
        misses.misses_in(file)

    ctsel_trace.listener = misses
    ctsel_work.observers.append(ctsel_stocks.note_lines)
    ctsel_imports.observers.extend([watch_module, ctsel_libraries.on_import])
    ctsel_reads.observers.append(ctsel_libraries.on_read)


def begin_test(test: Work) -> None:
    unsettled.append(test)


def end_test() -> None:
    misses.end_all()
    ctsel_work.book_lines()
    if len(unsettled) * REFERENCES_A_TEST >= ctsel_heap.size():
        settle()


@contextlib.contextmanager
def apart(fixture: Work) -> Iterator[None]:
    """Puts what is stored inside down to a wide fixture, and not to the test that happens to come first."""
    if len(unsettled) != 1 or ctsel_heap.size() > REFERENCES_A_TEST:
        yield
        return
    look(unsettled)
    try:
        yield
    finally:
        look([fixture])
