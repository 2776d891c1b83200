"""Charges each moment to one account: a test, a set-up that tests share, or ctsel's own work."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator


class Real:
    """Time as no test can change it.

    freezegun and mocks replace what modules hold, and never look inside a class. time-machine changes the functions
    themselves, but leaves these two alone.
    """

    now = staticmethod(time.perf_counter)
    sleep = staticmethod(time.sleep)


class Account:
    """Some work, and the other work that it relies on."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.seconds = 0.0
        self.uses: set[Account] = set()
        # The tests that it asked for while it ran.
        self.needs: set[str] = set()

    def all_used(self) -> set[Account]:
        """What it uses, directly or through others."""
        found: set[Account] = set()
        waiting = [self]
        while waiting:
            new = waiting.pop().uses - found
            found |= new
            waiting.extend(new)
        return found - {self}


# The account that is charged now. The first one is for pytest's own start and end.
current = Account()
charged_until = Real.now()


def switch_to(account: Account) -> None:
    global current, charged_until
    now = Real.now()
    current.seconds += now - charged_until
    current = account
    charged_until = now


@contextlib.contextmanager
def charging(account: Account) -> Iterator[None]:
    """Charges what runs inside to `account`, and not to the one around it."""
    outer = current
    switch_to(account)
    try:
        yield
    finally:
        switch_to(outer)
