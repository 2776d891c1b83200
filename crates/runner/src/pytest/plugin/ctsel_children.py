"""Has the Python processes that tests start record themselves, and finds the tests that each one serves.

Each leaves a note that is named after pytest's process and its own. A test uses all that lived while it ran.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import re
import subprocess
from collections.abc import Mapping
from typing import Any

import ctsel_work
from ctsel_project import HOOK_FOLDER, Real
from ctsel_work import Work

# What a process needs in order to record itself.
settings = {
    name: os.environ.get(name, "") for name in ("CTSEL_ROOT", "CTSEL_RECORDS", "CTSEL_CHILDREN", "CTSEL_PYTEST")
}
FOLDER = settings["CTSEL_CHILDREN"]
# Holds the variables that ctsel has changed in an environment that a test made, as they were.
ORIGINALS_VARIABLE = "CTSEL_ORIGINALS"
PYTHON = re.compile(r"(^|[/\\])(python|pypy)[\d.]*[tw]?(\.exe)?$")
# With one of these, Python does not load ctsel's `sitecustomize`.
ISOLATING_OPTION = re.compile(r"-[bBdiOqsuvx]*[EIS]")
# The place of `env` among the arguments of `Popen._execute_child`, after the command.
ENVIRONMENT_PLACE = 5

# In pytest: the notes whose processes are gone.
ended: set[str] = set()


def words_of(command: Any) -> list[str]:
    words = command if isinstance(command, (list, tuple)) else [command]
    return [os.fsdecode(word) for word in words if isinstance(word, (str, bytes, os.PathLike))]


def is_python(words: list[str]) -> bool:
    return bool(words and PYTHON.search(words[0]))


def has_hook(environment: Mapping[Any, Any]) -> bool:
    return os.fsdecode(environment.get("PYTHONPATH", "")).startswith(HOOK_FOLDER)


def with_hook(environment: Mapping[Any, Any]) -> dict[str, Any]:
    """An environment in which Python records itself."""
    own = {os.fsdecode(name): value for name, value in environment.items()}
    added = {**settings, ctsel_work.PARENT_VARIABLE: ctsel_work.as_parent()}
    path = os.fsdecode(own.get("PYTHONPATH", ""))
    if not has_hook(own):
        added["PYTHONPATH"] = HOOK_FOLDER + os.pathsep + path if path else HOOK_FOLDER
    if "CTSEL_RECORDS" not in own or "PYTHONPATH" in added:
        originals = {name: os.fsdecode(own[name]) if name in own else None for name in added}
        added[ORIGINALS_VARIABLE] = ctsel_work.encode(originals)
    return {**own, **added}


def restore_environment() -> None:
    """In a child: makes its environment the one that the test gave it."""
    for name, value in json.loads(os.environ.pop(ORIGINALS_VARIABLE, "{}")).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def adding_hook(execute: Any) -> Any:
    @functools.wraps(execute)
    def execute_with_hook(popen: object, command: Any, *rest: Any) -> Any:
        __tracebackhide__ = True
        arguments = list(rest)
        given = arguments[ENVIRONMENT_PLACE]
        environment = os.environ if given is None else given
        records = environment.get("CTSEL_RECORDS")
        # An environment that was made for another program stays as it is, and so does that of another ctsel.
        is_wanted = records == settings["CTSEL_RECORDS"] or (records is None and is_python(words_of(command)))
        is_inherited = given is None and records and has_hook(environment)
        if is_wanted and not is_inherited:
            arguments[ENVIRONMENT_PLACE] = with_hook(environment)
        return execute(popen, command, *arguments)

    return execute_with_hook


def on_start(command: Any, environment: Mapping[Any, Any] | None) -> None:
    """Of any program."""
    words = words_of(command)
    is_isolated = any(map(ISOLATING_OPTION.match, words[1:3]))
    is_hooked = has_hook(os.environ if environment is None else environment) and not is_isolated
    if is_python(words) and is_hooked:
        return
    work = ctsel_work.current()
    work.note("spawned")
    if not is_hooked and any("python" in word for word in words):
        work.note("any_package")


def leave_note() -> None:
    """In a new process, be it started or forked."""
    note = f"{FOLDER}{os.sep}{settings['CTSEL_PYTEST']}.{ctsel_work.process}"
    with contextlib.suppress(OSError):
        Real.open(note, "a").close()
    # On Windows, asking whether a process lives would end it.
    if os.name != "posix":
        atexit.register(remove_note, note)


def remove_note(note: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(note)


def has_ended(process: int) -> bool:
    try:
        if os.name == "posix":
            Real.kill(process, 0)
    except OSError:
        return True
    return False


def adopt() -> None:
    """In pytest: the notes of the processes that start from now on are for this one."""
    settings["CTSEL_PYTEST"] = os.environ["CTSEL_PYTEST"] = str(ctsel_work.process)


def use_living(work: Work) -> None:
    """In pytest: lets `work` use the processes that have lived since the last call."""
    for note in Real.list_folder(FOLDER):
        owner, _, process = note.partition(".")
        if owner == settings["CTSEL_PYTEST"] and note not in ended:
            work.note("uses", process)
            if has_ended(int(process)):
                ended.add(note)


def start() -> None:
    restore_environment()
    popen: Any = subprocess.Popen
    popen._execute_child = adding_hook(popen._execute_child)
