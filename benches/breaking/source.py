"""A parsed source file, and an edit to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter
from tree_sitter import Node

from breaking.languages import Language


@dataclass
class Edit:
    """Replaces a range of bytes."""

    start: int
    end: int
    new: str


def is_test_path(path: str) -> bool:
    return bool(re.search(r"(^|[/_.])(tests?|testdata|__tests__|spec)([/_.]|$)", path))


def text(node: Node | None) -> str:
    return node.text.decode(errors="surrogateescape") if node and node.text else ""


def child_text(node: Node, field: str) -> str:
    return text(node.child_by_field_name(field))


def parts(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if "comment" not in child.type]


def below(node: Node) -> Iterator[Node]:
    """A node and all within it, in the order of the text."""
    waiting = [node]
    while waiting:
        found = waiting.pop()
        yield found
        waiting += reversed(found.children)


def around(node: Node, types: str) -> Node | None:
    """The nearest node of one of these types that holds this one."""
    wanted, parent = types.split(), node.parent
    while parent and parent.type not in wanted:
        parent = parent.parent
    return parent


def put(node: Node, new: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, new)


def append(node: Node, new: str) -> Edit:
    return Edit(node.end_byte, node.end_byte, new)


class Source:
    def __init__(self, path: str, data: bytes, language: Language) -> None:
        self.path = path
        self.data = data
        self.language = language
        self.root = tree_sitter.Parser(tree_sitter.Language(language.grammar())).parse(data).root_node
        self.nodes = list(below(self.root))

    def find(self, types: str) -> list[Node]:
        wanted = set(types.split())
        return [node for node in self.nodes if node.type in wanted and node.is_named]

    def function_around(self, node: Node) -> Node | None:
        return around(node, self.language.functions)

    def indent(self, node: Node) -> str:
        line = self.data[self.data.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
        return line[: len(line) - len(line.lstrip())].decode()

    def line_before(self, node: Node, new: str) -> Edit:
        return Edit(node.start_byte, node.start_byte, f"{new}\n{self.indent(node)}")

    def line_after(self, node: Node, new: str) -> Edit:
        return append(node, f"\n{self.indent(node)}{new}")

    def swap(self, first: Node, second: Node) -> Edit:
        between = self.data[first.end_byte : second.start_byte].decode(errors="surrogateescape")
        return Edit(first.start_byte, second.end_byte, text(second) + between + text(first))

    def edited(self, edit: Edit) -> bytes:
        return self.data[: edit.start] + edit.new.encode(errors="surrogateescape") + self.data[edit.end :]
