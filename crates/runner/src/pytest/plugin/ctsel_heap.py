"""Watches the objects that outlive a test: all that the project's modules and wide fixtures hold.

The garbage collector says what each one refers to, which runs none of the project's code, and any assignment,
registration or removal shows in that list.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import operator
import sys
import threading
from collections import deque
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any, NamedTuple, TypeVar, cast

from ctsel_project import is_module, is_project_file, is_project_name, namespace_of
from ctsel_work import Work

# Objects of these packages change when they are merely used.
RESTLESS = {"_abc", "_io", "_pytest", "logging", "os", "pathlib", "pluggy", "typing", "importlib", "re"}
RESTLESS |= {"_frozen_importlib", "_frozen_importlib_external", "ctsel_functools"}
# Python and pytest fill these in.
RESTLESS_NAMES = {"__builtins__", "__warningregistry__", "__slotnames__", "__annotations__", "__annotations_cache__"}
RESTLESS_NAMES |= {"__annotate_func__", "pytestmark"}
# These hold nothing to watch. `ctsel_functools` knows what the caches of `functools` hold.
LEAVES: set[type] = {str, bytes, int, float, bool, type(None), CodeType, FrameType}
LEAVES |= {type(functools.cache(len)), BuiltinFunctionType, GetSetDescriptorType, MemberDescriptorType}
CONTAINERS = (dict, list, set, frozenset, tuple, deque)
# Of a container with more items, only the length is watched, and the project's own objects in it.
MOST_ITEMS = 5000
# How many steps to go from one of the project's objects through those of libraries.
MOST_STEPS = 8
# Objects are compared in bulk, so many at a time.
SHELF_SIZE = 64

AnyFunction = TypeVar("AnyFunction", bound=Callable[..., Any])


class Slot(NamedTuple):
    """A place in an object: an attribute or variable with its name, or an item."""

    holder: Holder
    name: str | None


class Change(NamedTuple):
    slot: Slot
    old: object
    new: object


# Stands for the value of a slot that is not there.
ABSENT = object()


class Holder:
    """A watched object."""

    __slots__ = ("value", "namespace", "steps", "owners", "roots", "contents", "shelf", "length", "is_large")

    def __init__(self, value: Any, steps: int) -> None:
        self.value = value
        self.namespace = attributes_of(value)
        # How far it is from one of the project's own objects.
        self.steps = 0 if is_own(value) else steps
        # The slots that hold it, and the work that keeps it for tests: the import of a module, or a fixture.
        self.owners: list[Slot] = []
        self.roots: list[Work] = []
        self.length = length_of(value)
        self.is_large = self.length > MOST_ITEMS
        # Attributes by name, and items by their identity.
        self.contents: dict[str | int, object] = {}
        self.shelf: Shelf | None = None

    def parts(self) -> list[object]:
        """The objects whose references show a change to this one."""
        parts: list[object] = [] if self.namespace is None else [self.namespace]
        kind = type(self.value)
        if kind is FunctionType:
            parts.extend(self.value.__closure__ or ())
        elif not self.is_large and not issubclass(kind, type) and not is_module(self.value):
            parts.append(self.value)
        return parts

    def read(self) -> dict[str | int, object]:
        value = self.value
        named = list(self.namespace.items()) if self.namespace else []
        contents: dict[str | int, object] = {
            name: each for name, each in named if type(name) is str and name not in RESTLESS_NAMES
        }
        if type(value) is FunctionType:
            contents.update(variables_of(value))
        elif issubclass(type(value), type):
            contents.update((id(base), base) for base in bases_of(value)[1:])
        elif not is_module(value):
            items = gc.get_referents(value)
            if self.is_large:
                items = [item for item in items if type(item) not in LEAVES and is_own(item)]
            # Python may list the attributes too, or their dictionary.
            known = {id(self.namespace), *(id(each) for _, each in named)}
            contents.update(zip(map(id, items), items))
            for identity in known:
                contents.pop(identity, None)
        return contents


class Shelf:
    """Some holders, and all that they referred to at the last look."""

    def __init__(self) -> None:
        self.holders: list[Holder] = []
        self.parts: list[object] = []
        self.references: list[object] = []
        # Where each holder's references end.
        self.ends: list[int] = []

    def add(self, holder: Holder) -> None:
        parts = holder.parts()
        holder.shelf = self
        self.holders.append(holder)
        self.parts.extend(parts)
        self.references.extend(gc.get_referents(*parts))
        self.ends.append(len(self.references))

    def take_changed(self) -> list[Holder]:
        if are_same(self.references, gc.get_referents(*self.parts)):
            return []
        spans = zip(self.holders, [0, *self.ends], self.ends)
        changed = [
            holder
            for holder, start, end in spans
            if not are_same(self.references[start:end], gc.get_referents(*holder.parts()))
        ]
        self.refill()
        return changed

    def refill(self) -> None:
        holders = [holder for holder in self.holders if holder.shelf is self]
        self.holders, self.parts, self.references, self.ends = [], [], [], []
        for holder in holders:
            self.add(holder)


# Any thread may import a module or fill a cache.
lock = threading.RLock()
holders: dict[int, Holder] = {}
shelves = [Shelf()]
large_holders: set[Holder] = set()
# Those that have lost an owner since `forget_unowned`.
loosened: list[Holder] = []
# Changes that were found out of turn.
found: list[Change] = []


def locked(function: AnyFunction) -> AnyFunction:
    def call(*arguments: object) -> object:
        with lock:
            return function(*arguments)

    return cast(AnyFunction, call)


def are_same(old: list[object], new: list[object]) -> bool:
    return len(old) == len(new) and all(map(operator.is_, old, new))


def length_of(value: Any) -> int:
    """Without calling any `__len__` of the project."""
    kind = type(value)
    if not issubclass(kind, CONTAINERS):
        return 0
    base: Any = next(base for base in CONTAINERS if issubclass(kind, base))
    return int(base.__len__(value))


def module_of(kind: type) -> str:
    return str(type.__getattribute__(kind, "__module__"))


def bases_of(kind: type) -> tuple[type, ...]:
    """With the class itself first."""
    return type.__dict__["__mro__"].__get__(kind)  # type: ignore[no-any-return]


def is_own(value: Any) -> bool:
    """Whether it is a module, function or class of the project, or an instance of such a class."""
    kind = type(value)
    if kind is FunctionType:
        return is_project_file(value.__code__.co_filename)
    return is_module(value) or is_project_name(module_of(value if issubclass(kind, type) else kind))


def attributes_of(value: Any) -> dict[Any, Any] | None:
    kind = type(value)
    if kind in CONTAINERS:
        return None
    if is_module(value):
        return namespace_of(value)
    if issubclass(kind, type):
        # A class shows only a view of its dictionary.
        return gc.get_referents(type.__dict__["__dict__"].__get__(value))[0]  # type: ignore[no-any-return]
    # A proxy may make `__dict__` a property.
    for base in bases_of(kind):
        descriptor = vars(base).get("__dict__")
        if type(descriptor) in (GetSetDescriptorType, MemberDescriptorType):
            with contextlib.suppress(AttributeError, TypeError):
                namespace = descriptor.__get__(value)  # type: ignore[union-attr]
                return namespace if type(namespace) is dict else None
    return None


def variables_of(function: FunctionType) -> dict[str, object]:
    """Those of its closure, and its parameters' defaults."""
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount]
    variables = dict(zip(reversed(parameters), reversed(function.__defaults__ or ())))
    variables.update(function.__kwdefaults__ or {})
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):
            variables[name] = cell.cell_contents
    return variables


def is_worth_watching(value: Any) -> bool:
    kind = type(value)
    if kind in LEAVES or is_module(value):
        return False
    if kind is tuple or kind is frozenset:
        return not LEAVES.issuperset(map(type, value))
    if kind is dict:
        # A module's namespace is watched as that module, if at all.
        return "__spec__" not in value and value is not sys.modules
    if issubclass(kind, type):
        return is_own(value)
    if kind is FunctionType:
        package = str(value.__globals__.get("__name__")).partition(".")[0]
        return is_own(value) or (value.__closure__ is not None and package not in RESTLESS and package != "functools")
    return module_of(kind).partition(".")[0] not in RESTLESS


@locked
def watch(value: object, root: Work | None = None) -> Holder | None:
    """Without a root, it is watched only until `forget_unowned`, unless a watched object comes to hold it."""
    if not is_worth_watching(value) and not (root and is_module(value)):
        return None
    waiting: deque[Holder] = deque()
    holder = holders.get(id(value)) or add(value, 1, waiting)
    if root is None:
        loosened.append(holder)
    elif root not in holder.roots:
        holder.roots.append(root)
    spread(waiting)
    return holder


def add(value: object, steps: int, waiting: deque[Holder]) -> Holder:
    holder = holders[id(value)] = Holder(value, steps)
    if len(shelves[-1].holders) >= SHELF_SIZE:
        shelves.append(Shelf())
    holder.contents = holder.read()
    shelves[-1].add(holder)
    if holder.is_large:
        large_holders.add(holder)
    waiting.append(holder)
    return holder


def link(slot: Slot, value: object, waiting: deque[Holder]) -> None:
    if type(value) in LEAVES or is_module(value):
        return
    held = holders.get(id(value))
    if held is None and is_worth_watching(value) and (slot.holder.steps < MOST_STEPS or is_own(value)):
        held = add(value, slot.holder.steps + 1, waiting)
    if held:
        held.owners.append(slot)


def unlink(slot: Slot, value: object) -> None:
    held = holders.get(id(value))
    if held and slot in held.owners:
        held.owners.remove(slot)
        loosened.append(held)


def slot_of(holder: Holder, key: str | int) -> Slot:
    return Slot(holder, key if isinstance(key, str) else None)


def spread(waiting: deque[Holder]) -> None:
    """Watches all that these new holders hold."""
    while waiting:
        holder = waiting.popleft()
        for key, value in holder.contents.items():
            if type(value) not in LEAVES:
                link(slot_of(holder, key), value, waiting)


def compare(holder: Holder) -> list[Change]:
    """Reads a holder whose references have changed."""
    old, new = holder.contents, holder.read()
    holder.contents = new
    changes = []
    waiting: deque[Holder] = deque()
    for key in old.keys() | new.keys():
        change = Change(slot_of(holder, key), old.get(key, ABSENT), new.get(key, ABSENT))
        if change.old is not change.new:
            changes.append(change)
            unlink(change.slot, change.old)
            if change.new is not ABSENT:
                link(change.slot, change.new, waiting)
    spread(waiting)
    # An item that it held already may have come again, as the value of another key.
    old_length, holder.length = holder.length, length_of(holder.value)
    if holder.length > old_length and not changes:
        changes.append(Change(Slot(holder, None), ABSENT, None))
    return changes


@locked
def look() -> list[Change]:
    """What has changed since the last look."""
    changed = [holder for shelf in shelves for holder in shelf.take_changed()]
    changed.extend(holder for holder in large_holders if holder.length != length_of(holder.value))
    changes = found + [change for holder in changed for change in compare(holder)]
    found.clear()
    return changes


def size() -> int:
    return sum(len(shelf.references) for shelf in shelves)


def release(holder: Holder, root: Work) -> None:
    if root in holder.roots:
        holder.roots.remove(root)
        loosened.append(holder)


def unowned_with(start: Holder, owned: set[Holder]) -> set[Holder]:
    """`start` and all that hold it, unless a root is among them."""
    seen = {start}
    waiting = deque([start])
    while waiting:
        holder = waiting.popleft()
        if holder.roots or holder in owned:
            owned.add(start)
            return set()
        new = {slot.holder for slot in holder.owners} - seen
        seen |= new
        waiting.extend(new)
    return seen


@locked
def forget_unowned() -> None:
    """Lets go of the objects that no root holds any more, so that they can die. Must come right after a look."""
    owned: set[Holder] = set()
    emptied: set[Shelf] = set()
    while loosened:
        start = loosened.pop()
        for holder in unowned_with(start, owned) if start.shelf else ():
            if holder.shelf:
                emptied.add(holder.shelf)
                holder.shelf = None
                del holders[id(holder.value)]
                large_holders.discard(holder)
                for key, value in holder.contents.items():
                    unlink(slot_of(holder, key), value)
    for shelf in emptied:
        for holder in shelf.take_changed():
            if holder.shelf:
                found.extend(compare(holder))
        shelf.refill()
    if emptied:
        shelves[:-1] = [shelf for shelf in shelves[:-1] if shelf.holders]
