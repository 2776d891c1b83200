"""ctsel's pytest plugin for configuration: it logs who reads and sets parameters, and injects a settings object's."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

EVERY_TEST = "*"
LOG = os.environ.get("CTSEL_CONFIG_LOG")
SETTINGS = os.environ.get("CTSEL_CONFIG_SETTINGS")
VALUES: dict[str, str] = json.loads(os.environ.get("CTSEL_CONFIG_VALUES", "{}"))
ROOT = os.environ["CTSEL_ROOT"]

test = EVERY_TEST
logged: set[tuple[str, str, str]] = set()


def note(verb: str, name: object) -> None:
    """Logs a use that the project's own code led to. `setdefault` leaves an injected value, so it is no `set`."""
    if (
        not LOG
        or not isinstance(name, str)
        or name.startswith(("_", "PYTEST_", "CTSEL_"))
        or (verb, test, name) in logged
    ):
        return
    frame: Any = sys._getframe(2)
    if verb == "set" and frame.f_code.co_name == "setdefault":
        return
    while frame and not (frame.f_code.co_filename.startswith(ROOT) and "site-packages" not in frame.f_code.co_filename):
        # Further up is only what started pytest, or the test whose output pytest is handling.
        frame = None if frame.f_globals.get("__name__", "").startswith("pluggy") else frame.f_back
    if frame:
        logged.add((verb, test, name))
        with open(LOG, "a", encoding="utf-8") as log:
            log.write(f"{verb}\t{test}\t{name}\n")


def noting(verb: str, method: Any) -> Any:
    def noted(self: object, name: object, *rest: object) -> object:
        if verb == "set":
            note(verb, name)
            return method(self, name, *rest)
        value = None
        try:
            value = method(self, name, *rest)
            return value
        finally:
            if not callable(value):
                note(verb, name)

    return noted


def watching(base: type, reads: list[str], writes: list[str]) -> dict[str, Any]:
    return {name: noting("get" if name in reads else "set", getattr(base, name)) for name in reads + writes}


def typed_like(usual: object, text: str) -> object:
    with contextlib.suppress(ValueError, KeyError):
        if isinstance(usual, bool):
            return {"true": True, "false": False}[text.lower()]
        if isinstance(usual, (int, float)):
            return type(usual)(text)
    return text


def take_over_settings(address: str) -> None:
    """Injects into, and watches, `module` or `module:name`."""
    module_name, _, name = address.partition(":")
    module = importlib.import_module(module_name)
    settings: Any = getattr(module, name) if name else module
    if isinstance(settings, dict):
        settings.update({key: typed_like(settings.get(key), text) for key, text in VALUES.items()})
        if LOG:
            methods = watching(dict, ["__getitem__", "get", "__contains__"], ["__setitem__", "__delitem__"])
            setattr(module, name, type("Watched", (type(settings),), methods)(settings))
        return
    for key, text in VALUES.items():
        if hasattr(settings, key):
            object.__setattr__(settings, key, typed_like(getattr(settings, key), text))
    if LOG:
        base = type(settings)
        methods = watching(base, ["__getattribute__"], ["__setattr__", "__delattr__"])
        object.__dict__["__class__"].__set__(settings, type(base.__name__, (base,), {"__slots__": (), **methods}))


if LOG:
    for method_name, watched in watching(type(os.environ), ["__getitem__"], ["__setitem__", "__delitem__"]).items():
        setattr(type(os.environ), method_name, watched)


def pytest_sessionstart() -> None:
    if SETTINGS:
        take_over_settings(SETTINGS)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    global test
    test = item.nodeid
    yield
    test = EVERY_TEST
