"""ctsel's pytest plugin for configuration: it logs who reads and sets parameters, and injects a settings object's."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
from collections.abc import Generator
from types import FrameType
from typing import Any

import pytest
from ctsel_log import name_of

EVERY_TEST = "*"
LOG = os.environ.get("CTSEL_CONFIG_LOG")
SETTINGS = os.environ.get("CTSEL_CONFIG_SETTINGS")
VALUES: dict[str, str] = json.loads(os.environ.get("CTSEL_CONFIG_VALUES", "{}"))
ROOT = os.environ["CTSEL_ROOT"]

test = EVERY_TEST
logged: set[tuple[str, str, object]] = set()


def is_parameter(name: object) -> bool:
    return isinstance(name, str) and not name.startswith(("_", "PYTEST_", "CTSEL_"))


def is_reached_from_project(frame: FrameType | None) -> bool:
    """Whether this frame, or one that called it, is in the project's own code."""
    while frame:
        file = frame.f_code.co_filename
        if file.startswith(ROOT) and "site-packages" not in file:
            return True
        # Further up is only what started pytest, or the test whose output pytest is handling.
        if frame.f_globals.get("__name__", "").startswith("pluggy"):
            return False
        frame = frame.f_back
    return False


def note(verb: str, name: object) -> None:
    """Logs a use that the project's own code led to. Only the wrappers below may call it, as it counts frames."""
    if not LOG or not is_parameter(name) or (verb, test, name) in logged:
        return
    caller = sys._getframe(2)
    # `setdefault` leaves an injected value, so it is no `set`.
    if verb == "set" and caller.f_code.co_name == "setdefault":
        return
    if is_reached_from_project(caller):
        logged.add((verb, test, name))
        with open(LOG, "a", encoding="utf-8") as log:
            log.write(f"{verb}\t{test}\t{name}\n")


def noting_reads(method: Any) -> Any:
    def read(self: object, name: object, *rest: object) -> object:
        value = None
        try:
            value = method(self, name, *rest)
            return value
        finally:
            # A parameter that is absent was still asked for. A method is no parameter.
            if not callable(value):
                note("get", name)

    return read


def noting_writes(method: Any) -> Any:
    def write(self: object, name: object, *rest: object) -> object:
        note("set", name)
        return method(self, name, *rest)

    return write


def watching(base: type, reads: list[str], writes: list[str]) -> dict[str, Any]:
    """Versions of these methods of `base` that log each use, by name."""
    methods = {}
    for name in reads:
        methods[name] = noting_reads(getattr(base, name))
    for name in writes:
        methods[name] = noting_writes(getattr(base, name))
    return methods


def typed_like(usual: object, text: str) -> object:
    """An injected value in the type of the one that it replaces, if it can be read as that."""
    with contextlib.suppress(ValueError, KeyError):
        if isinstance(usual, bool):
            return {"true": True, "false": False}[text.lower()]
        if isinstance(usual, (int, float)):
            return type(usual)(text)
    return text


def inject_items(settings: dict[str, object]) -> None:
    settings.update({key: typed_like(settings.get(key), text) for key, text in VALUES.items()})


def inject_attributes(settings: object) -> None:
    for key, text in VALUES.items():
        if hasattr(settings, key):
            # Through `object`, so that a frozen class takes it too.
            object.__setattr__(settings, key, typed_like(getattr(settings, key), text))


def watched_copy(settings: dict[str, object]) -> object:
    """A dict's class cannot be changed, so a copy of a class that logs takes its place."""
    methods = watching(dict, ["__getitem__", "get", "__contains__"], ["__setitem__", "__delitem__"])
    watched_class = type("Watched", (type(settings),), methods)
    return watched_class(settings)


def watch_attributes(settings: object) -> None:
    """Changes the object's class to one that logs, so that all who hold the object are watched."""
    base = type(settings)
    methods = watching(base, ["__getattribute__"], ["__setattr__", "__delattr__"])
    watched_class = type(base.__name__, (base,), {"__slots__": (), **methods})
    object.__dict__["__class__"].__set__(settings, watched_class)


def take_over_settings(address: str) -> None:
    """Injects into, and watches, `module` or `module:name`."""
    module_name, _, name = address.partition(":")
    module = importlib.import_module(module_name)
    settings = getattr(module, name) if name else module

    if isinstance(settings, dict):
        inject_items(settings)
        if LOG:
            setattr(module, name, watched_copy(settings))
    else:
        inject_attributes(settings)
        if LOG:
            watch_attributes(settings)


def watch_environment() -> None:
    environ_class = type(os.environ)
    methods = watching(environ_class, ["__getitem__"], ["__setitem__", "__delitem__"])
    for name, method in methods.items():
        setattr(environ_class, name, method)


if LOG:
    watch_environment()


def pytest_sessionstart() -> None:
    if SETTINGS:
        take_over_settings(SETTINGS)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    global test
    test = name_of(item)
    yield
    test = EVERY_TEST
