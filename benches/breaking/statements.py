"""Edits inside functions. Each function here yields all the edits of its kind that a file allows."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from breaking.languages import PYTHON
from breaking.source import Edit, Source, append, around, below, child_text, parts, put, text

BLOCKS = "block statement_block compound_statement statement_list constructor_body"
OPERATIONS = "binary_expression binary_operator boolean_operator comparison_operator"
NUMBERS = "integer number number_literal int_literal integer_literal decimal_integer_literal"
STRING_CONTENTS = "string_content string_fragment interpreted_string_literal_content raw_string_literal_content"
OPERATORS = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<"}
OPERATORS |= {"&&": "||", "||": "&&", "and": "or", "or": "and", "is": "is not", "in": "not in", "-": "+", "*": "+"}
WORDS = {"true": "false", "false": "true", "True": "False", "False": "True"}


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and node.children[0].type == "string"


def other_value(node: Node) -> str | None:
    """Something else of the same type, for a literal or an operator."""
    if node.type == "regex_pattern":
        return text(node) + "x"
    if node.child_count:
        return None
    old = text(node)
    if node.type in NUMBERS.split() and old.isdecimal():
        return str(int(old) + 1)
    if node.type in STRING_CONTENTS.split():
        statement = around(node, "expression_statement import_statement export_statement preproc_include import_spec")
        if statement and (is_docstring(statement) or statement.type in ("preproc_include", "import_spec")):
            return None
        return None if statement and statement.child_by_field_name("source") else "x" + old
    if node.parent and node.parent.type in OPERATIONS.split():
        return OPERATORS.get(old)
    return WORDS.get(old)


def other_values(node: Node) -> Iterator[Edit]:
    for inner in below(node):
        if new := other_value(inner):
            yield put(inner, new)


def blocks(source: Source) -> Iterator[list[Node]]:
    """The statements of each block in a function."""
    for block in source.find(BLOCKS):
        found = [part for part in parts(block) if not is_docstring(part) and part.type != "statement_list"]
        if found and source.function_around(block):
            yield found


def removal(source: Source, node: Node) -> Edit:
    """Takes a node away, with its lines if it has them to itself."""
    if source.language is PYTHON and node.parent and len(parts(node.parent)) == 1:
        return put(node, "pass")
    start = node.start_byte - len(source.indent(node))
    if source.data[start - 1 : start] == b"\n" and source.data[node.end_byte :].startswith(b"\n"):
        return Edit(start, node.end_byte + 1, "")
    return put(node, "")


def replace(source: Source) -> Iterator[Edit]:
    for node in source.nodes:
        if (new := other_value(node)) and around(node, BLOCKS) and source.function_around(node):
            yield put(node, new)


def insert(source: Source) -> Iterator[Edit]:
    for block in blocks(source):
        for statement in block:
            if not re.match(r"case\b|default\b|(this|super)\(", text(statement)):
                yield source.line_before(statement, source.language.fail)
        if block[-1].type in source.language.loose_statements.split():
            yield source.line_after(block[-1], source.language.fail)


def delete(source: Source) -> Iterator[Edit]:
    for block in blocks(source):
        for statement in block:
            if statement.type in source.language.loose_statements.split():
                yield removal(source, statement)


def reorder(source: Source) -> Iterator[Edit]:
    loose = source.language.loose_statements.split()
    for block in blocks(source):
        for first, second in pairwise(block):
            # A swap matters mostly where both use one name.
            if first.type in loose and second.type in loose and names(first) & names(second):
                yield source.swap(first, second)


def branch(source: Source) -> Iterator[Edit]:
    language = source.language
    for node in source.find("if_statement if_expression"):
        if not source.function_around(node) or not node.parent:
            continue
        fail, indent = language.fail, source.indent(node)
        if not node.child_by_field_name("alternative"):
            yield append(node, language.new_else.replace("INDENT", indent).replace("FAIL", fail))
        if node.parent.type in [*BLOCKS.split(), "expression_statement"] and not child_text(node, "initializer"):
            scrap = language.new_if.replace("INDENT", indent).replace("FAIL", fail)
            yield source.line_before(node, scrap.replace("CONDITION", child_text(node, "condition")))


def names(node: Node) -> set[str]:
    return {text(inner) for inner in below(node) if inner.type == "identifier"} - {"self"}


def called_names(node: Node) -> list[str]:
    calls = (inner for inner in below(node) if inner.type in ("call", "call_expression"))
    return sorted({name for call in calls if (name := child_text(call, "function")).isidentifier()})


def late(source: Source) -> Iterator[Edit]:
    """A last statement that makes a name local, or the function a generator."""
    for function in source.find(source.language.functions):
        body = function.child_by_field_name("body")
        if body and body.type in BLOCKS.split() and parts(body):
            for scrap in source.language.late_statements:
                for name in called_names(body)[:2]:
                    yield source.line_after(parts(body)[-1], scrap.replace("NAME", name))
