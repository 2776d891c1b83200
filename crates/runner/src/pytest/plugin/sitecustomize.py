"""Counts what a Python process runs for the test that started it, and then loads any other `sitecustomize`."""

import contextlib
import importlib.machinery
import importlib.util
import os
import sys

if "CTSEL_TEST" in os.environ:
    # The process may be another Python, without coverage.py.
    with contextlib.suppress(ImportError):
        import ctsel_children
        import ctsel_trace

        ctsel_trace.start(os.environ["CTSEL_TEST"])
        ctsel_children.open_note()

other_folders = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
hidden = importlib.machinery.PathFinder.find_spec(__name__, other_folders)
if hidden and hidden.loader:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
