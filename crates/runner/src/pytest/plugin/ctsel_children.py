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

# The path of this process's note. Its name is the id of pytest's process, a dot, and this one's id.
note = ""
has_shared_parent = False
# In pytest: the notes whose processes are gone.
ended: set[str] = set()


def is_helper() -> bool:
    """Whether this process was started as one of `multiprocessing`'s own."""
    command_line = getattr(sys, "orig_argv", [])
    return any(helper in word for word in command_line for helper in HELPERS)


def open_note() -> None:
    """Called in a new process, whether started or forked."""
    global note, has_shared_parent
    # A forked process still has the note of its parent here.
    is_new_helper = not note and is_helper()
    has_shared_parent = has_shared_parent or is_shared()
    note = ""

    # A helper needs no note. What is forked from it inherits the flag, and gets one.
    if is_new_helper and not has_shared_parent:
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
        if owner != str(os.getpid()) or name in ended:
            continue
        # Opened for reading too, so that a note which was just removed is not made again.
        with contextlib.suppress(FileNotFoundError), open(os.path.join(FOLDER, name), "r+") as file:
            file.seek(0, os.SEEK_END)
            file.write(json.dumps(test) + "\n")
        if not is_alive(int(process)):
            ended.add(name)
