"""Starts ctsel's recording in a Python process, and then loads any other `sitecustomize`."""

import importlib.machinery
import importlib.util
import os
import sys

# A test may start an older Python, which then counts as any other program.
if "CTSEL_RECORDS" in os.environ and sys.hexversion >= 0x03090000:
    import ctsel_process

    ctsel_process.start()

other_folders = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
hidden = importlib.machinery.PathFinder.find_spec(__name__, other_folders)
if hidden and hidden.loader:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
