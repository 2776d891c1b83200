"""Runs broken code, which may loop, hang or fill the memory."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

POLL_SECONDS = 0.5
MOST_BYTES = 4e9
MOST_IDLE_SECONDS = 60


class Runaway(Exception):
    pass


def run(command: list[str], folder: Path, log: Path, cpu_seconds: float, variables: dict[str, str]) -> int:
    """Returns the exit status. The limits are not on the clock, so that a busy machine changes no outcome."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    idle_seconds = 0.0
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(POLL_SECONDS)
        top = psutil.Process(process.pid)
        family = [top, *top.children(recursive=True)]
        used_seconds, used_bytes, busy = 0.0, 0, False
        for member in family:
            with suppress(psutil.NoSuchProcess):
                used_seconds += sum(member.cpu_times()[:4])
                used_bytes += member.memory_info().rss
                busy |= member.status() == psutil.STATUS_RUNNING
        idle_seconds = 0 if busy else idle_seconds + POLL_SECONDS
        if used_seconds > cpu_seconds or used_bytes > MOST_BYTES or idle_seconds > MOST_IDLE_SECONDS:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()
            raise Runaway
