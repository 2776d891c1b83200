"""A git checkout that a benchmark changes and puts back, and ctsel at work in it."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DIFF_OPTIONS = ["--binary", "--no-renames", "--no-ext-diff", "--no-color"]


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        if self.git("status", "--porcelain"):
            raise SystemExit(f"{root} has changes, which would be lost. Commit or ignore them.")

    def git(self, *arguments: str, given: str = "") -> str:
        """Bytes pass both ways unchanged, since a diff may hold any encoding and any line ending."""
        data = given.encode(errors="surrogateescape")
        ran = subprocess.run(["git", *arguments], cwd=self.root, input=data, capture_output=True, check=True)
        return ran.stdout.decode(errors="surrogateescape")

    def head(self) -> str:
        return self.git("rev-parse", "HEAD").strip()

    def switch(self, commit: str) -> None:
        touched = self.git("diff", "-z", "--name-only", commit).split("\0")[:-1]
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.forget_bytecode(touched)

    def diff(self, old: str, new: str, *paths: str) -> str:
        return self.git("diff", *DIFF_OPTIONS, old, new, "--", *paths)

    def restore(self) -> None:
        self.git("reset", "--hard", "--quiet")
        self.git("clean", "-d", "--force", "--quiet")

    def take_diff(self) -> str:
        """Returns all that differs from the commit, new files too, and undoes it."""
        self.git("add", "--all")
        diff = self.git("diff", "--cached", *DIFF_OPTIONS)
        self.restore()
        return diff

    def try_apply(self, diff: str, *options: str) -> bool:
        try:
            self.git("apply", "--whitespace=nowarn", *options, given=diff)
        except subprocess.CalledProcessError:
            self.restore()
            return False
        return True

    @contextmanager
    def changed(self, diff: str) -> Iterator[None]:
        self.git("apply", "--whitespace=nowarn", given=diff)
        touched = self.git("ls-files", "-z", "--modified", "--others", "--exclude-standard").split("\0")[:-1]
        self.forget_bytecode(touched)
        try:
            yield
        finally:
            self.restore()
            self.forget_bytecode(touched)

    def forget_bytecode(self, files: list[str]) -> None:
        """Python trusts its bytecode after an edit that keeps the size and falls in the same second."""
        for file in (self.root / name for name in files if name.endswith(".py")):
            for bytecode in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
                bytecode.unlink()


@dataclass
class Ctsel:
    """One ctsel program, with one runner and one index."""

    program: Path
    root: Path
    runner: str
    arguments: list[str]
    index: Path

    def call(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command: list[str | Path] = [self.program, "--quiet", *arguments]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, errors="replace")

    def output(self, *arguments: str | Path) -> str:
        ran = self.call(*arguments)
        if ran.returncode:
            raise CtselFailed(f"`ctsel {arguments[0]}` ended with status {ran.returncode}:\n{ran.stderr[-2000:]}")
        return ran.stdout

    def collect(self) -> None:
        self.index.unlink(missing_ok=True)
        self.output("collect", self.runner, "-o", self.index, "--", *self.arguments)

    def seconds(self) -> float:
        """The time of all tests, with the estimates that a plan has for those without one."""
        return float(json.loads(self.output("rank", self.index, "--format", "json"))["seconds"])

    def select(self, since: str) -> Any:
        return json.loads(self.output("select", self.index, "--since", since, "--format", "json"))


class CtselFailed(Exception):
    pass


def parse_with_runner_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """What follows `--` becomes `arguments`."""
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:end], argparse.Namespace(arguments=words[end + 1 :]))
