"""Starts coverage.py for `ctsel collect`, in pytest or in a process that a test started."""

import atexit
import os
from typing import Any

tracer: Any = None


def start(context: str) -> None:
    """Traces the project's files. Lines go to `context` until the tracer is switched."""
    global tracer
    if tracer is not None:
        tracer.switch_context(context)
        return
    import coverage

    tracer = coverage.Coverage(
        data_file=os.path.join(os.environ["CTSEL_COVERAGE"], ".coverage"),
        data_suffix=True,
        config_file=False,
        source=[os.environ["CTSEL_ROOT"]],
    )
    tracer.set_option("run:disable_warnings", ["no-data-collected", "already-imported", "trace-changed"])
    tracer.start()
    tracer.switch_context(context)
    atexit.register(stop)


def stop() -> None:
    global tracer
    if tracer is not None:
        # A switch writes what is pending, without the search for unused files that `save` makes.
        tracer.switch_context("")
        tracer.stop()
        tracer = None
