"""Edits outside the bodies of functions. Each function here yields all the edits of its kind that a file allows."""

import re
from collections.abc import Iterator
from itertools import combinations, pairwise

from tree_sitter import Node

from breaking.languages import CPP, GO, JAVA, PYTHON, RUST, TRAIT_METHODS, C
from breaking.source import Edit, Source, append, around, below, child_text, parts, put, text
from breaking.statements import is_docstring, other_value, other_values, removal

PARAMETER_LISTS = "parameters formal_parameters parameter_list"
MACROS = "macro_definition preproc_def preproc_function_def"
MEMBERS = "enumerator enum_constant enum_variant const_spec enum_assignment"
FIELDS = "field_declaration public_field_definition field_definition"


def constant(source: Source) -> Iterator[Edit]:
    elsewhere = f"{source.language.functions} {MACROS} attribute_item inner_attribute_item preproc_if type"
    for node in source.nodes:
        if (new := other_value(node)) and not around(node, elsewhere):
            yield put(node, new)


def default(source: Source) -> Iterator[Edit]:
    for parameters in source.find(PARAMETER_LISTS):
        yield from other_values(parameters)
        for node in below(parameters):
            if node.type == "none" and node.prev_sibling and node.prev_sibling.type == "=":
                yield put(node, "1")


def signature(source: Source) -> Iterator[Edit]:
    for parameters in source.find(PARAMETER_LISTS):
        if not source.function_around(parameters):
            continue
        listed = [part for part in parts(parameters) if not re.match(r"self\b|cls\b|&|\*|/|\.\.\.", text(part))]
        for first, second in pairwise(listed):
            if source.language.compiled:
                # All but the name must be the same.
                fits = type_of(first) == type_of(second)
            else:
                fits = ("=" in text(first)) == ("=" in text(second))
            if fits:
                yield source.swap(first, second)
        for parameter in listed:
            # Go lists several names before one type.
            for first, second in pairwise(parameter.children_by_field_name("name")):
                yield source.swap(first, second)
        if source.language is PYTHON and listed and "=" not in text(listed[0]):
            yield Edit(listed[0].start_byte, listed[0].start_byte, "added, ")


def type_of(parameter: Node) -> str:
    return child_text(parameter, "type") + "".join(re.findall(r"[*&]", text(parameter)))


def field(source: Source) -> Iterator[Edit]:
    fields = source.find(FIELDS)
    for first, second in pairwise(fields):
        if first.parent == second.parent and "(" not in text(first) + text(second):
            yield source.swap(first, second)
    for node in fields:
        kind = node.child_by_field_name("type")
        if kind and text(kind) in source.language.narrower_types and "(" not in text(node):
            yield put(kind, source.language.narrower_types[text(kind)])
        if tag := node.child_by_field_name("tag"):
            yield put(tag, "")
        if source.language is JAVA and text(node).startswith("private final") and "=" not in text(node):
            yield put(node, text(node).replace("final", "static", 1))
    if source.language is PYTHON:
        for node in source.find("class_definition"):
            for member in members(node):
                if member.type == "expression_statement" and "=" in text(member) and not is_docstring(member):
                    yield removal(source, member)


def alias(source: Source) -> Iterator[Edit]:
    for node in source.find("type_definition type_item"):
        kind = node.child_by_field_name("type")
        if kind and text(kind) in source.language.narrower_types:
            yield put(kind, source.language.narrower_types[text(kind)])


def enum(source: Source) -> Iterator[Edit]:
    for first, second in pairwise(source.find(MEMBERS)):
        if first.parent == second.parent and "iota" not in text(first):
            yield source.swap(first, second)
    for node in source.find("class_definition"):
        if "Enum" in child_text(node, "superclasses"):
            for member in members(node):
                if member.type == "expression_statement":
                    yield from other_values(member)


def macro(source: Source) -> Iterator[Edit]:
    changes = {r"\b\d+\b": "1", r"(?<![<>=!])==": "!=", "!=": "==", r" - ": " + ", r" \+ ": " - ", r" >= ": " < "}
    changes |= {r'(?<=")\w': "x", r"\bif ": "if !", r"\btrue\b": "false", r"\bfalse\b": "true"}
    for node in source.find("preproc_arg macro_rule"):
        if around(node, MACROS):
            for pattern, new in changes.items():
                for match in re.finditer(pattern.encode(), node.text or b""):
                    if match[0] != new.encode():
                        yield Edit(node.start_byte + match.start(), node.start_byte + match.end(), new)


def members(holder: Node) -> list[Node]:
    body = holder.child_by_field_name("body")
    return parts(body) if body else []


def override(source: Source) -> Iterator[Edit]:
    language = source.language
    for node in source.find(language.classes):
        # Headers are read as C++, but a struct in one may be C's.
        if source.function_around(node) or (language is CPP and "public" not in text(node)):
            continue
        if language is GO:
            name = child_text(parts(node)[0], "name")
            if "interface" not in text(node):
                for scrap in language.special_methods:
                    method = re.findall(r"\) (\w+)\(", scrap)[0]
                    if f"{name}) {method}(".encode() not in source.data:
                        yield append(node, "\n\n" + scrap.replace("CLASS", name))
        elif language is RUST:
            scrap = TRAIT_METHODS.get(child_text(node, "trait"), "")
            if scrap.split("(")[0] not in text(node):
                yield Edit(node.end_byte - 1, node.end_byte - 1, f"    {scrap}\n")
        elif members(node):
            for scrap in [*language.special_methods, *inherited_methods(source, node)]:
                scrap = scrap.replace("CLASS", child_text(node, "name"))
                if re.split(r"[({]", scrap)[0] + "(" not in text(node):
                    yield source.line_after(members(node)[-1], scrap)


def inherited_methods(source: Source, node: Node) -> Iterator[str]:
    """Failing overrides of what a Python class inherits from others in its file."""
    bases = re.findall(r"\w+", child_text(node, "superclasses"))
    for base in source.find("class_definition"):
        if child_text(base, "name") in bases:
            for member in members(base):
                if member.type == "function_definition":
                    yield f"def {child_text(member, 'name')}(self, *args, **kwargs): raise RuntimeError"


def shadow(source: Source) -> Iterator[Edit]:
    language = source.language
    used = {text(node) for node in source.find("identifier type_identifier true false") if source.function_around(node)}
    if language is PYTHON:
        used = {child_text(call, "function") for call in source.find("call") if source.function_around(call)}
    if not language.compiled and language is not PYTHON:
        # JavaScript refuses a second declaration of a name.
        used -= {text(node) for node in source.find("identifier") if not source.function_around(node)}
    imports = [node for node in source.find(language.imports) if not source.function_around(node)]
    for name in sorted(used):
        for pattern, scrap in language.shadows.items():
            if re.fullmatch(pattern, name):
                new = "\n" + scrap.replace("NAME", name) + "\n"
                if not scrap.startswith(("#define", "macro_rules")):
                    yield append(source.root, new)
                elif imports:
                    # A macro counts only from its place on.
                    yield append(imports[-1], new)


def deleted_function(source: Source) -> Iterator[Edit]:
    if not source.language.replaceable:
        return
    for node in source.find(source.language.functions):
        is_named = child_text(node, "name") or child_text(node, "declarator")
        if is_named and re.search(source.language.replaceable, text(node)):
            is_wrapped = node.parent and node.parent.type in ("decorated_definition", "export_statement")
            yield removal(source, node.parent if node.parent and is_wrapped else node)


def decorator(source: Source) -> Iterator[Edit]:
    for node in source.find("decorator attribute_item marker_annotation annotation"):
        if not re.search(r"overload|inline|Override|\[(test|cfg|derive|doc|allow|track)|@\w*Test|Depre", text(node)):
            yield removal(source, node)
    for node in source.find("function_definition function_item"):
        if not source.language.compiled or re.search(source.language.replaceable or "$^", text(node)):
            for scrap in source.language.decorators:
                yield source.line_before(node, scrap)


def docstring(source: Source) -> Iterator[Edit]:
    for node in source.find("expression_statement"):
        # Decorators are what reads docstrings most.
        if source.language is PYTHON and is_docstring(node) and around(node, "decorated_definition"):
            yield put(node, '"""Changed."""')
    for node in source.find("comment"):
        # Go runs an example, and compares what it prints with this comment.
        if source.language is GO and text(node).startswith("// Output:"):
            yield append(node, " changed")


def top_statement(source: Source) -> Iterator[Edit]:
    """Deletes a statement that runs when the file loads."""
    if source.language.compiled:
        return
    for node in parts(source.root):
        if node.type in ("expression_statement", "if_statement", "for_statement") and not is_docstring(node):
            yield removal(source, node)


def imports(source: Source) -> Iterator[Edit]:
    # Of the compiled languages, only C goes on without a declaration.
    if source.language.compiled and source.language is not C:
        return
    for node in source.find(f"{source.language.imports} lexical_declaration export_statement"):
        is_import = node.type in source.language.imports.split() or re.match(r".*(= require\(|\* from)", text(node))
        if not is_import or "TYPE_CHECKING" in text(around(node, "if_statement")):
            continue
        yield removal(source, node)
        listed = [part for part in below(node) if part.type == "import_specifier"]
        listed += node.children_by_field_name("name") if node.type == "import_from_statement" else []
        for first, second in combinations([part for part in listed if text(part).isidentifier()][:3], 2):
            yield put(first, f"{text(second)} as {text(first)}")
        if node.type == "import_statement" and text(node.child_by_field_name("name")).isidentifier():
            yield put(node, f"import string as {child_text(node, 'name')}")
