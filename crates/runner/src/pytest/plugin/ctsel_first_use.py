"""Times what the first test to need it pays for all: an import inside a function, and the first miss of a cache.

A plan would otherwise leave that one test out as costly, and another would pay unforeseen.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import ctsel_clock
import ctsel_loading
from ctsel_clock import Account
from ctsel_functools import Cache
from ctsel_loading import NEGLIGIBLE, Import

# The set-up that stands for each import, with all that it loads.
import_setups: dict[Account, Account] = {}
# The caches whose first miss was slow.
slow_caches: dict[Any, Account] = {}
is_in_test = False


@contextlib.contextmanager
def timing_miss(cache: Cache) -> Iterator[None]:
    if cache.misses > 1 or not is_in_test or threading.current_thread() is not threading.main_thread():
        yield
        return

    function = cache.function
    miss = Account(f"first call of {function.__module__}.{getattr(function, '__name__', 'a function')}")
    try:
        with ctsel_clock.charging(miss):
            yield
    finally:
        ctsel_clock.current.uses.update(miss.uses)
        ctsel_clock.current.needs.update(miss.needs)
        if miss.seconds < NEGLIGIBLE:
            ctsel_clock.current.seconds += miss.seconds
        else:
            slow_caches[cache.wrapper()] = miss


@contextlib.contextmanager
def watching(test: Account, file: str, setups: list[Account]) -> Iterator[None]:
    """Around a test. Adds to `setups` those that it has used."""
    global is_in_test
    old_counts = {cache: cache.cache_info() for cache in slow_caches}
    old_imports = len(ctsel_loading.imports)
    is_in_test = True
    with ctsel_loading.timing_imports():
        yield
    is_in_test = False

    setups.extend(miss for cache, miss in slow_caches.items() if cache.cache_info() != old_counts.get(cache))

    with ctsel_clock.charging(Account()):
        unpaid = set(ctsel_loading.imports[old_imports:])
        for first in imports_by(test):
            loaded = ({first} | first.all_used()) - ctsel_loading.paid_with(file)
            seconds = sum(account.seconds for account in loaded)
            if seconds >= NEGLIGIBLE:
                setup = import_setups.setdefault(first, Account(f"{first.name} in a test"))
                setup.seconds = max(setup.seconds, seconds)
                setups.append(setup)
                unpaid -= loaded
        test.seconds += sum(account.seconds for account in unpaid)


def imports_by(test: Account) -> set[Account]:
    """The imports that a test and its fixtures name themselves."""
    found: set[Account] = set()
    waiting = [test]
    while waiting:
        new = waiting.pop().uses - found
        found |= new
        waiting.extend(account for account in new if not isinstance(account, Import))
    return {account for account in found if isinstance(account, Import)}
