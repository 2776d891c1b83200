"""Makes each miss of the project's `functools` caches a piece of work, which all who hit that cache use.

No look at objects can do that, as these caches keep their contents to themselves.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import ctsel_work
from ctsel_project import is_in_checkout
from ctsel_work import Work

# Each piece of work takes time to start. After so many misses in one test, the whole test stands for the rest.
MOST_MISSES = 200

make_cache = getattr(functools, "_lru_cache_wrapper")  # noqa: B009


class Cache(Work):
    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__()
        self.function = function
        self.wrapper: Callable[[], Any] = lambda: None
        self.hits = 0
        self.misses = 0
        # The latest test to miss it, and how often it has.
        self.test = ctsel_work.NO_TEST
        self.misses_in_test = 0
        self.is_missing = False

    def miss(self, *args: object, **keywords: object) -> object:
        __tracebackhide__ = True
        if self.test != ctsel_work.test:
            self.test, self.misses_in_test = ctsel_work.test, 0
        self.misses += 1
        self.misses_in_test += 1
        filled.add(self)
        if self.is_missing or self.misses_in_test > MOST_MISSES or ctsel_work.is_eager:
            self.use(ctsel_work.current())
            return self.function(*args, **keywords)

        with self.missing(), around_miss(self):
            result = self.function(*args, **keywords)
        on_result(self, result)
        return result

    @contextlib.contextmanager
    def missing(self) -> Iterator[None]:
        work = Work()
        self.use(work)
        self.is_missing = True
        try:
            with ctsel_work.doing(work):
                yield
        finally:
            self.is_missing = False


# The caches that have had a miss.
filled: set[Cache] = set()
# pytest's plugin puts in its own.
around_miss: Callable[[Cache], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
on_result: Callable[[Cache, object], None] = lambda _cache, _result: None  # noqa: E731


def use_hit_caches(work: Work, _lines: object) -> None:
    for cache in list(filled):
        wrapper = cache.wrapper()
        if wrapper is None:
            filled.discard(cache)
            continue
        old_hits, cache.hits = cache.hits, wrapper.cache_info().hits
        if cache.hits and cache.hits != old_hits:
            work.use(cache)


def is_of_project(function: object) -> bool:
    """Whether the function is the project's, or the project has it cached."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals is vars(functools):
        frame = frame.f_back
    codes = [frame.f_code, getattr(function, "__code__", frame.f_code)]
    return any(is_in_checkout(code.co_filename) for code in codes)


def make_watched_cache(function: Callable[..., object], *settings: object) -> object:
    if not is_of_project(function):
        return make_cache(function, *settings)
    cache = Cache(function)
    wrapper = make_cache(cache.miss, *settings)
    cache.wrapper = weakref.ref(wrapper)
    return wrapper


def start() -> None:
    setattr(functools, "_lru_cache_wrapper", make_watched_cache)  # noqa: B010
    ctsel_work.observers.append(use_hit_caches)
