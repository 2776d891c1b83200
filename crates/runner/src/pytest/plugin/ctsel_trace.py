"""Starts coverage.py for `ctsel collect`, in pytest or in a process that a test started."""

import atexit
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import ctsel_children

# Each switch of context writes to the database, so a cache is watched only for its first misses.
WATCHED_MISSES = 50
# A context is a test's name with one of these: for its own lines, and for those that serve other tests too.
OWN = "|run"
SHARED = "|shared"

tracer: Any = None


def start(context: str) -> None:
    """Traces the project's files. Lines go to `context` until the tracer is switched."""
    global tracer
    if tracer is not None:
        tracer.switch_context(context)
        return

    import coverage

    tracer = coverage.Coverage(
        data_file=os.path.join(os.environ["CTSEL_COVERAGE"], ".coverage"),
        data_suffix=True,
        config_file=False,
        source=[os.environ["CTSEL_ROOT"]],
    )
    tracer.set_option("run:disable_warnings", ["no-data-collected", "already-imported", "trace-changed"])
    tracer.start()
    tracer.switch_context(context)

    stop_at_exit()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=ctsel_children.open_note)


def enter(context: str) -> None:
    """Sends the lines of this process, and of those that it starts, to `context`."""
    os.environ["CTSEL_TEST"] = context
    start(context)


def stop_at_exit() -> None:
    atexit.register(stop)
    # A forked child, as of `multiprocessing`, leaves without running `atexit`.
    leave = os._exit

    def stop_and_leave(status: int) -> NoReturn:
        try:
            stop()
        finally:
            leave(status)

    os._exit = stop_and_leave


def stop() -> None:
    global tracer
    if tracer is None:
        return
    # A switch writes what is pending, without the search for unused files that `save` makes.
    tracer.switch_context("")
    tracer.stop()

    context = os.environ.get("CTSEL_TEST", "")
    if context.endswith(OWN) and ctsel_children.is_shared():
        copy_all_lines_to(as_shared(context))
    ctsel_children.close_note()
    tracer = None


def lines_so_far(file: str) -> set[int]:
    """The lines of a file that this process has run."""
    # `get_data` would also search for unused files.
    return set(tracer._data.lines(os.path.realpath(file)) or ())


def as_shared(context: str) -> str:
    return context.removesuffix(OWN) + SHARED


def copy_all_lines_to(context: str) -> None:
    data = tracer.get_data()
    lines = {file: data.lines(file) for file in data.measured_files()}
    data.set_context(context)
    data.add_lines(lines)


@contextlib.contextmanager
def shared() -> Iterator[None]:
    """Marks what runs inside as serving more tests than the one that happens to come first."""
    context = os.environ.get("CTSEL_TEST", "")
    is_in_test = tracer is not None and context.endswith(OWN)
    if not is_in_test or threading.current_thread() is not threading.main_thread():
        yield
        return

    enter(as_shared(context))
    try:
        yield
    finally:
        enter(context)


def watch_caches(around_first_miss: Callable[..., contextlib.AbstractContextManager[None]]) -> None:
    """Makes the misses of the project's own `functools.cache` and `lru_cache` functions count as shared.

    `around_first_miss` gets the cache and its function.
    """
    make_cache = getattr(functools, "_lru_cache_wrapper")  # noqa: B009
    root = os.environ["CTSEL_ROOT"]

    def make_watched_cache(function: Callable[..., object], *settings: object) -> object:
        misses = 0

        def on_miss(*args: object, **keywords: object) -> object:
            nonlocal misses
            misses += 1
            with shared() if misses <= WATCHED_MISSES else contextlib.nullcontext():
                if misses > 1:
                    return function(*args, **keywords)
                with around_first_miss(cache, function):
                    return function(*args, **keywords)

        code = getattr(function, "__code__", None)
        file = getattr(code, "co_filename", "")
        is_watched = file.startswith(root) and "site-packages" not in file
        cache = make_cache(on_miss if is_watched else function, *settings)
        return cache

    setattr(functools, "_lru_cache_wrapper", make_watched_cache)  # noqa: B010
