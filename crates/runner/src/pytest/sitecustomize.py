"""Books what a Python process runs to the test that started it, and then loads any other `sitecustomize`."""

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

hidden = importlib.machinery.PathFinder.find_spec(__name__, [p for p in sys.path if p != os.path.dirname(__file__)])
if hidden and hidden.loader:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
