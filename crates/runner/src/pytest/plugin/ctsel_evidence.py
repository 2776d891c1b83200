"""For `ctsel collect`: makes work of pytest's tests, files, conftests and wide fixtures. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import ctsel_caches
import ctsel_children
import ctsel_functools
import ctsel_heap
import ctsel_imports
import ctsel_libraries
import ctsel_loading
import ctsel_process
import ctsel_state
import ctsel_trace
import ctsel_work
import pytest
from ctsel_clock import Account
from ctsel_log import file_of, name_of
from ctsel_project import is_in_checkout
from ctsel_work import Work

# In the order in which pytest tries them in each folder.
SETTINGS_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
# These say how the project is installed, whichever file has pytest's settings.
MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
# pytest calls these hooks of a conftest only for the tests below it.
LOCAL_HOOKS = {"pytest_runtest_setup", "pytest_runtest_call", "pytest_runtest_teardown", "pytest_runtest_makereport"}
LOCAL_HOOKS |= {"pytest_generate_tests", "pytest_pyfunc_call"}

ctsel_process.start()
# All that pytest does outside files and tests. Every test uses it.
session = ctsel_work.under_way[0]
# The loading of each file of tests, and of the conftest in each folder.
files: dict[str, Work] = {}
conftests: dict[Path, Work] = {}
# Each life of a wide fixture, and the value that it keeps.
fixtures: dict[Account, Work] = {}
values: dict[Account, ctsel_heap.Holder] = {}
# The accounts under which `ctsel_loading` has watched the conftests load.
conftest_accounts: dict[Account, Work] = {}


def start() -> None:
    ctsel_work.book_lines()
    ctsel_work.is_eager = False
    ctsel_trace.listener = ctsel_trace.Listener()
    ctsel_children.adopt()
    session.note("session")
    # A worker of xdist depends on what the main process has done.
    if ctsel_process.parent:
        session.use(ctsel_process.parent)
    ctsel_functools.on_result = ctsel_caches.watch_result
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=ctsel_caches.use_all_caches)
    manager: Any = pytest.PytestPluginManager
    manager._importconftest = loading_apart(manager._importconftest)


@contextlib.contextmanager
def watching_imports() -> Iterator[None]:
    """A conftest may import a module, and then fill its cache for the tests of other folders too."""
    ctsel_imports.observers.append(ctsel_state.watch_module)
    try:
        yield
    finally:
        ctsel_imports.observers.remove(ctsel_state.watch_module)


def loading_apart(load: Callable[..., object]) -> Callable[..., object]:
    def load_apart(manager: object, path: Path, *rest: object, **keywords: object) -> object:
        __tracebackhide__ = True
        folder = Path(path).parent
        if folder in conftests:
            return load(manager, path, *rest, **keywords)

        work = conftests[folder] = Work()
        account = Account()
        conftest_accounts[account] = work
        with ctsel_work.doing(work, is_used=False), ctsel_loading.watching_state(account), watching_imports():
            conftest = load(manager, path, *rest, **keywords)
        # Its other hooks, and the plugins that it names, act on the whole session.
        hooks = {name for name in vars(conftest) if name.startswith(("pytest_", "collect_ignore"))}
        if not LOCAL_HOOKS.issuperset(hooks):
            session.use(work)
        return conftest

    return load_apart


def loading(collector: pytest.Collector) -> contextlib.AbstractContextManager[None]:
    return ctsel_work.doing(files.setdefault(file_of(collector), Work()), is_used=False)


def share_effects(accounts: Iterable[Account], modules: Iterable[str]) -> None:
    """Lets every test use the loading that has changed what tests share."""
    acting = set(accounts)
    works = [files.get(file) for file, account in ctsel_loading.files.items() if account in acting]
    works += [work for account, work in conftest_accounts.items() if account in acting]
    names = [*modules, *(name for name, account in ctsel_loading.loaders.items() if account in acting)]
    for work in filter(None, works + [ctsel_imports.load_of(name) for name in names]):
        session.use(work)


def share_all_loading() -> None:
    """For a run in which the effects of loading were not looked for."""
    for work in [*files.values(), *conftests.values()]:
        session.use(work)


def lend(lender: str, borrowers: list[str]) -> None:
    """These files rely on a module that only another file imports."""
    for borrower in borrowers:
        files[borrower].use(files[lender])


def settings_files(config: pytest.Config) -> Iterator[Path]:
    """Those that pytest has read or looked for."""
    chosen = config.inipath
    folders = {config.invocation_params.dir, config.rootpath}
    for folder in folders:
        yield from (folder / name for name in MANIFESTS)
    if chosen:
        yield chosen
    # pytest falls back on a `pyproject.toml` that says nothing, after it has tried all others.
    is_final = chosen is not None and (chosen.name != "pyproject.toml" or b"[tool.pytest" in chosen.read_bytes())

    given = [config.invocation_params.dir / word.partition("::")[0] for word in config.invocation_params.args]
    for start in folders | {path for path in given if os.path.isdir(path)}:
        for path in (folder / name for folder in [start, *start.parents] for name in SETTINGS_FILES):
            if path == chosen and is_final:
                break
            yield path


def pytest_collection_finish(session: pytest.Session) -> None:
    for path in map(str, settings_files(session.config)):
        if is_in_checkout(path):
            ctsel_work.under_way[0].note("settings", path)
    ctsel_imports.note_path()
    ctsel_work.write()


@functools.cache
def surroundings_of(folder: Path) -> Work:
    """The conftests in and above a folder, and the files whose coming would change how its tests are loaded."""
    work = Work()
    if folder in conftests:
        work.use(conftests[folder])
    if is_in_checkout(str(folder)):
        work.note("sought", str(folder / "conftest.py"))
        work.note("sought", str(folder / "__init__.py"))
    work.use(session if folder.parent == folder else surroundings_of(folder.parent))
    return work


def begin_test(item: pytest.Item) -> Work:
    if not ctsel_caches.is_started:
        ctsel_caches.start()
    test = Work()
    test.use(surroundings_of(item.path.parent))
    file = files.get(file_of(item))
    if file:
        test.use(file)

    ctsel_work.begin(test, is_used=False)
    ctsel_work.test = name_of(item)
    os.environ[ctsel_work.PARENT_VARIABLE] = ctsel_work.as_parent()
    ctsel_caches.begin_test(test)
    if isinstance(item, pytest.Function):
        test.note("source", str(item.path))
    else:
        # A doctest and its like are made from the file's text, and nothing shows what their code names.
        test.note("read", str(item.path))
        ctsel_caches.use_all_caches()
    return test


def end_test(test: Work) -> None:
    if ctsel_trace.is_off():
        test.note("unseen_lines")
        ctsel_trace.start()
    ctsel_caches.end_test()
    ctsel_children.use_living(test)
    test.note("test", ctsel_work.test)
    ctsel_work.end(test)
    ctsel_work.test = ctsel_work.NO_TEST
    ctsel_work.write()


@contextlib.contextmanager
def running_fixture(setup: Account) -> Iterator[None]:
    """Around both its set-up and its teardown."""
    is_teardown = setup in fixtures
    work = fixtures.setdefault(setup, Work())
    try:
        with ctsel_caches.apart(work), ctsel_work.doing(work, is_used=not is_teardown):
            yield
    finally:
        if setup in values and is_teardown:
            ctsel_heap.release(values.pop(setup), work)


def use_fixture(setup: Account, fixture: Any = None) -> None:
    work = fixtures[setup]
    ctsel_work.current().use(work)
    result = getattr(fixture, "cached_result", None)
    if result and setup not in values and (holder := ctsel_heap.watch(result[0], work)):
        values[setup] = holder


@pytest.hookimpl(hookwrapper=True)
def pytest_sessionfinish() -> Generator[None, Any, None]:
    # xdist's main process may end a worker once it hears that the session is over.
    finish()
    yield


def pytest_unconfigure() -> None:
    finish()


def finish() -> None:
    if ctsel_caches.unsettled:
        ctsel_caches.settle()
    ctsel_libraries.finish()
    ctsel_work.book_lines()
    ctsel_work.write()
