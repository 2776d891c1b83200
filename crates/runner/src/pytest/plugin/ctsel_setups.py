"""Times fixtures that are wider than a function apart from the tests that use them. PYTEST_DONT_REWRITE

unittest's `setUpClass` and `setUpModule` are such fixtures to pytest.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from typing import Any

import ctsel_clock
import pytest
from _pytest.fixtures import FixtureDef
from ctsel_clock import Account

PLAIN_VALUES = (str, int, float, bool, type(None))
LONGEST_PARAMETER = 60

# The fixtures and packages that are set up now.
live: dict[object, Setup] = {}
times_named: Counter[str] = Counter()


class Setup(Account):
    """One life of a fixture, from its set-up to its teardown."""

    # What `collect` does around both ends of it.
    watch: Callable[[Setup], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    parameter = ""

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with Setup.watch(self), ctsel_clock.charging(self):
            yield

    def settle_name(self, base: str) -> None:
        """A fixture is set up anew for each parameter of its own or of one that it uses, and sometimes for more."""
        parameters = sorted(used.parameter for used in [self, *self.all_used()] if isinstance(used, Setup))
        name = base + "".join(parameters)
        times_named[name] += 1
        self.name = name if times_named[name] == 1 else f"{name} #{times_named[name]}"


def parameter_of(request: Any) -> str:
    if not hasattr(request, "param"):
        return ""
    is_plain = type(request.param) in PLAIN_VALUES and len(repr(request.param)) <= LONGEST_PARAMETER
    return f"[{request.fixturename}={request.param!r}]" if is_plain else f"[{request.fixturename}{request.param_index}]"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_fixture_setup(fixturedef: FixtureDef[object], request: Any) -> Generator[None, Any, None]:
    # Outside a class, a class's fixture lasts for one test too.
    if isinstance(request.node, pytest.Item):
        yield
        return

    setup = live[fixturedef] = Setup()
    setup.parameter = parameter_of(request)
    with setup.running():
        yield
        home = fixturedef.baseid or "the root"
        setup.settle_name(f"fixture {fixturedef.argname} of {home} for {request.node.nodeid or 'the session'}")


def timing_teardown(finish: Callable[..., None]) -> Callable[..., None]:
    def timed_finish(fixturedef: FixtureDef[object], *args: object, **keywords: object) -> None:
        __tracebackhide__ = True
        setup = live.pop(fixturedef, None)
        with setup.running() if setup else contextlib.nullcontext():
            finish(fixturedef, *args, **keywords)

    return timed_finish


def timing_package(set_up: Callable[[pytest.Package], None]) -> Callable[[pytest.Package], None]:
    """For `setup_module` and `teardown_module` in an `__init__.py`, which are no fixtures."""

    def timed_set_up(package: pytest.Package) -> None:
        __tracebackhide__ = True
        setup = live[package] = Setup(f"package {package.nodeid}")
        # Finalizers run last to first, so these two enclose the package's own.
        teardown = contextlib.ExitStack()
        package.addfinalizer(teardown.close)
        with setup.running():
            set_up(package)
        package.addfinalizer(lambda: teardown.enter_context(setup.running()))

    return timed_set_up


# No hook is called before a teardown, or around a package's set-up.
setattr(FixtureDef, "finish", timing_teardown(FixtureDef.finish))  # noqa: B010
setattr(pytest.Package, "setup", timing_package(pytest.Package.setup))  # noqa: B010
