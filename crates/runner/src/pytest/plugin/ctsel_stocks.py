"""Keeps, for each slot of a lasting object, the work that made what is in it now, for work that gets at it."""

from __future__ import annotations

import ctsel_access
from ctsel_access import Key, Ways
from ctsel_heap import Slot
from ctsel_trace import File
from ctsel_work import Work


class Stock:
    def __init__(self) -> None:
        self.roots: set[Work] = set()
        # The makers of each value, by its identity.
        self.makers: dict[int, set[Work]] = {}
        # Those that count whatever becomes of the values.
        self.lasting_makers: set[Work] = set()
        # Uses all of these, on behalf of tests that use one of the roots. It is made anew after each change.
        self.work: Work | None = None
        self.is_outdated = False

    def open(self, ways: Ways) -> None:
        self.roots |= ways.roots | ways.open_roots
        for key in ways.keys:
            by_key.setdefault(key, set()).add(self)
        for root in ways.open_roots:
            open_roots.setdefault(self, set()).add(root)

    def add(self, makers: set[Work], value: int | None = None) -> None:
        """Without a value, they count for good."""
        known = self.lasting_makers if value is None else self.makers.setdefault(value, set())
        known.update(makers)
        if not self.is_outdated:
            self.work = within(self.roots, makers | ({self.work} if self.work else set()))

    def remove(self, value: int) -> None:
        if self.makers.pop(value, None):
            self.is_outdated = True

    def current(self) -> Work | None:
        if self.is_outdated:
            self.is_outdated = False
            self.work = within(self.roots, self.lasting_makers.union(*self.makers.values()))
        return self.work


stocks: dict[Slot, Stock] = {}
by_key: dict[Key, set[Stock]] = {}
# The stocks that these roots hand over without a key.
open_roots: dict[Stock, set[Work]] = {}
# Since `forget`: the lines that each piece of work has run, and the work whose code cannot be seen.
lines: dict[Work, list[dict[File, set[int]]]] = {}
unseen: set[Work] = set()


def within(roots: set[Work], used: set[Work]) -> Work | None:
    if not roots or not used:
        return None
    work = Work()
    for root in roots:
        work.note("within", root.name)
    for each in used:
        work.use(each)
    return work


def stock_in(slot: Slot, ways: Ways) -> Stock:
    if slot not in stocks:
        stocks[slot] = Stock()
    stocks[slot].open(ways)
    return stocks[slot]


def offer(slot: Slot, maker: Work) -> None:
    """Lets all that gets at a library's object use `maker`."""
    stock_in(slot, ctsel_access.ways_to(slot, is_through_libraries=True)).add({maker})


def note_lines(work: Work, hits: dict[File, set[int]]) -> None:
    if hits:
        lines.setdefault(work, []).append(hits)


def named_by(work: Work) -> set[Stock]:
    if work in unseen:
        return set(stocks.values())
    found: set[Stock] = set()
    for hits in lines.get(work, ()) if by_key else ():
        for key in ctsel_access.keys_run(hits, by_key.keys()):
            found |= by_key[key]
    return found


def supply(work: Work, ignored: set[Stock]) -> None:
    """Lets work use what is in the slots that its code names."""
    for stock in named_by(work) - ignored:
        if current := stock.current():
            work.use(current)


def supply_test(test: Work, ignored: set[Stock]) -> None:
    """The same, and what it may have been handed."""
    supply(test, ignored)
    for stock in open_roots.keys() - ignored:
        current = stock.current()
        if current and (handed := within(open_roots[stock], {current})):
            test.use(handed)


def forget() -> None:
    """Also the stocks of objects that have gone."""
    lines.clear()
    unseen.clear()
    gone = {stocks.pop(slot) for slot in list(stocks) if not slot.holder.shelf}
    for stock in gone:
        open_roots.pop(stock, None)
    for its_stocks in by_key.values() if gone else ():
        its_stocks -= gone
