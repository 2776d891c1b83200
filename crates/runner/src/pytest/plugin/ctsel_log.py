"""The log that ctsel reads, and the names that tests have in it."""

from __future__ import annotations

import json
import os

import pytest

# A file object goes on working while a test fakes the `os` module.
log = open(os.path.join(os.environ["CTSEL_EVENTS"], str(os.getpid())), "ab", buffering=0)  # noqa: SIM115


def as_line(event: dict[str, object]) -> bytes:
    return json.dumps(event).encode() + b"\n"


def tell(**event: object) -> None:
    log.write(as_line(event))


def without_group(node_id: str) -> str:
    """Takes off the `@group` that xdist adds under `--dist loadgroup`, by the rule with which xdist finds it."""
    start = node_id.rfind("@")
    return node_id[:start] if start > max(node_id.rfind("]"), node_id.find("::")) else node_id


def name_of(item: pytest.Item) -> str:
    """A test's node id, the same with and without xdist."""
    has_suffix = getattr(item.config.option, "loadgroup", False) and item.get_closest_marker("xdist_group")
    return without_group(item.nodeid) if has_suffix else item.nodeid


def file_of(node: pytest.Item | pytest.Collector) -> str:
    """A file as node ids name it."""
    return node.nodeid.partition("::")[0]
