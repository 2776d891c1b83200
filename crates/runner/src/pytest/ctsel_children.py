"""Keeps track of the Python processes that tests start.

Each has a note, which it removes once it has written its lines. pytest adds each test that ends while the process
lives. So a process can tell that it served several tests, and a note that is left names the tests that lost lines.
"""

import contextlib
import json
import os
import sys

FOLDER = os.environ.get("CTSEL_CHILDREN", "")
# These live as long as pytest, and run none of the project's code themselves.
HELPERS = ("multiprocessing.resource_tracker", "multiprocessing.forkserver")

note = ""
has_shared_parent = False
ended: set[str] = set()


def open_note() -> None:
    """Called in a new process, whether started or forked."""
    global note, has_shared_parent
    is_helper = not note and any(helper in word for word in getattr(sys, "orig_argv", []) for helper in HELPERS)
    has_shared_parent, note = has_shared_parent or is_shared(), ""
    if is_helper and not has_shared_parent:
        has_shared_parent = True
        return
    with contextlib.suppress(OSError):
        path = os.path.join(FOLDER, f"{os.environ.get('CTSEL_PYTEST')}.{os.getpid()}")
        open(path, "a").close()
        note = path


def is_shared() -> bool:
    """Whether this process, or the one that it was forked from, has outlived a test."""
    with contextlib.suppress(OSError):
        return has_shared_parent or os.path.getsize(note) > 0
    return has_shared_parent


def close_note() -> None:
    with contextlib.suppress(OSError):
        os.remove(note)


def is_alive(process: int) -> bool:
    # On Windows, any signal would end the process.
    if os.name == "posix":
        with contextlib.suppress(OSError):
            os.kill(process, 0)
            return True
    return False


def note_test(test: str) -> None:
    """Called in pytest, after each test."""
    for name in os.listdir(FOLDER):
        owner, _, process = name.partition(".")
        if owner == str(os.getpid()) and name not in ended:
            with contextlib.suppress(FileNotFoundError), open(os.path.join(FOLDER, name), "r+") as file:
                file.seek(0, os.SEEK_END)
                file.write(json.dumps(test) + "\n")
            if not is_alive(int(process)):
                ended.add(name)
