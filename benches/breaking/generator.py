"""Makes seeded changes to a checkout: edits of code, changes of files, and real fixes undone."""

import random
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import PurePosixPath

from checkout import Checkout

from breaking import declarations, statements
from breaking.languages import BY_EXTENSION
from breaking.source import Edit, Source, child_text, is_test_path, text

Editor = Callable[[Source], Iterator[Edit]]

STATEMENT_EDITORS: dict[str, Editor] = {
    "statement replaced": statements.replace,
    "statement inserted": statements.insert,
    "statement deleted": statements.delete,
    "statements swapped": statements.reorder,
    "new branch": statements.branch,
    "new local or yield": statements.late,
}
DECLARATION_EDITORS: dict[str, Editor] = {
    "constant": declarations.constant,
    "default": declarations.default,
    "signature": declarations.signature,
    "field": declarations.field,
    "type alias": declarations.alias,
    "enum member": declarations.enum,
    "macro": declarations.macro,
    "new override": declarations.override,
    "shadowing name": declarations.shadow,
    "function deleted": declarations.deleted_function,
    "decorator": declarations.decorator,
    "docstring": declarations.docstring,
    "statement at load": declarations.top_statement,
    "import": declarations.imports,
}
COMMITS_SEARCHED = 400


def is_in_test(source: Source, edit: Edit) -> bool:
    """Whether an edit to a test file lies in a test, and not in something that tests use."""
    node = source.root.descendant_for_byte_range(edit.start, edit.start)
    while node:
        if node.type in source.language.functions.split():
            head = text(node.prev_named_sibling)[-40:] + text(node)[:40]
            if re.match(r"(?i)test|example", child_text(node, "name")) or re.search(r"\[test\]|@\w*Test|TEST\(", head):
                return True
        if re.match(r"(it|test)\b", child_text(node, "function")):
            return True
        node = node.parent
    return False


class Generator:
    """Each of `kinds` changes the checkout, or returns false if it found no way to."""

    def __init__(self, checkout: Checkout, within: list[str]) -> None:
        self.checkout = checkout
        self.root = checkout.root
        listed = checkout.git("ls-files", "-z", "--", *within).split("\0")[:-1]
        files = [file for file in listed if (self.root / file).is_file() and not (self.root / file).is_symlink()]
        self.sources = [
            Source(file, (self.root / file).read_bytes(), BY_EXTENSION[suffix])
            for file in files
            if (suffix := PurePosixPath(file).suffix) in BY_EXTENSION
        ]
        self.data = [
            file
            for file in files
            if "/" in file and "/." not in f"/{file}" and PurePosixPath(file).suffix not in BY_EXTENSION
        ]
        self.edits: dict[str, list[tuple[Source, list[Edit]]]] = {}
        self.kinds: dict[str, Callable[[random.Random], bool]] = {
            kind: partial(self.edit_code, kind)
            for kind in [*STATEMENT_EDITORS, *DECLARATION_EDITORS, "test edited", "test helper"]
        }
        self.kinds |= {
            "data edited": self.edit_data,
            "file emptied": self.empty_file,
            "file deleted": self.delete_file,
            "file renamed": self.rename_file,
            "file added": self.add_file,
            "fix undone": self.undo_fix,
        }

    def possible_edits(self, kind: str, source: Source) -> list[Edit]:
        editors = STATEMENT_EDITORS | DECLARATION_EDITORS
        if kind in editors:
            # Tests declare types and override methods as the product does, but their statements are another kind.
            is_left_out = is_test_path(source.path) and kind in [*STATEMENT_EDITORS, "function deleted"]
            return [] if is_left_out else list(editors[kind](source))
        if not is_test_path(source.path):
            return []
        edits = [*statements.replace(source), *statements.insert(source), *statements.late(source)]
        return [edit for edit in edits if is_in_test(source, edit) == (kind == "test edited")]

    def edit_code(self, kind: str, chance: random.Random) -> bool:
        if kind not in self.edits:
            found = [(source, self.possible_edits(kind, source)) for source in self.sources]
            self.edits[kind] = [(source, edits) for source, edits in found if edits]
        if not self.edits[kind]:
            return False
        # Small files get more than their share, and tests less.
        weights = [len(edits) ** 0.5 / (4 if is_test_path(source.path) else 1) for source, edits in self.edits[kind]]
        source, edits = chance.choices(self.edits[kind], weights)[0]
        (self.root / source.path).write_bytes(source.edited(chance.choice(edits)))
        return True

    def pick_data(self, chance: random.Random) -> str:
        """By folder first, so that one large corpus does not take every turn."""
        folder = chance.choice(sorted({PurePosixPath(file).parts[:-1][:3] for file in self.data}))
        return chance.choice([file for file in self.data if PurePosixPath(file).parts[:-1][:3] == folder])

    def pick_file(self, chance: random.Random) -> str:
        # A compiled language seldom builds without one of its sources.
        scripts = [source.path for source in self.sources if not source.language.compiled]
        if scripts and (not self.data or chance.random() < 0.3):
            return chance.choice(scripts)
        return self.pick_data(chance) if self.data else ""

    def altered(self, file: str, chance: random.Random) -> bytes:
        data = (self.root / file).read_bytes()
        words = list(re.finditer(rb"\d+|[A-Za-z]+", data))
        if not words:
            return data + b"x"
        word = chance.choice(words)
        new = b"%d" % (int(word[0][:9]) + 1) if word[0].isdigit() else b"x" + word[0]
        return data[: word.start()] + new + data[word.end() :]

    def edit_data(self, chance: random.Random) -> bool:
        if self.data:
            file = self.pick_data(chance)
            (self.root / file).write_bytes(self.altered(file, chance))
        return bool(self.data)

    def empty_file(self, chance: random.Random) -> bool:
        if file := self.pick_file(chance):
            (self.root / file).write_bytes(b"")
        return bool(file)

    def delete_file(self, chance: random.Random) -> bool:
        if file := self.pick_file(chance):
            (self.root / file).unlink()
        return bool(file)

    def rename_file(self, chance: random.Random) -> bool:
        if file := self.pick_file(chance):
            old = self.root / file
            old.rename(old.with_stem(old.stem + "_moved"))
        return bool(file)

    def add_file(self, chance: random.Random) -> bool:
        """A data file among others, or a module that is found before the one that an import means."""
        rivals = [rival for source in self.sources for rival in rival_modules(source)]
        if rivals and (not self.data or chance.random() < 0.6):
            new, content = self.root / chance.choice(rivals), b"\n"
        elif self.data:
            file = self.pick_data(chance)
            new, content = (self.root / file).with_stem("added"), self.altered(file, chance)
        else:
            return False
        new.parent.mkdir(exist_ok=True)
        new.write_bytes(content)
        return True

    @cached_property
    def fixes(self) -> list[str]:
        """The diffs, without their tests, of the commits that change both code and tests and can still be undone."""
        product = {source.path for source in self.sources if not is_test_path(source.path)}
        options = ["--first-parent", "--diff-merges=first-parent", "--name-only", "--format=%x00%H"]
        diffs = []
        for entry in self.checkout.git("log", f"-{COMMITS_SEARCHED}", *options).split("\0")[1:]:
            commit, *files = entry.split()
            code = [file for file in files if file in product]
            if 0 < len(code) <= 4 and any(map(is_test_path, files)):
                diff = self.checkout.git("show", "--format=", "--diff-merges=first-parent", commit, "--", *code)
                if "\nnew file mode" not in diff and self.checkout.try_apply(diff, "--reverse", "-C1", "--check"):
                    diffs.append(diff)
        return diffs

    def undo_fix(self, chance: random.Random) -> bool:
        return bool(self.fixes) and self.checkout.try_apply(chance.choice(self.fixes), "--reverse", "-C1")


def rival_modules(source: Source) -> Iterator[str]:
    path = PurePosixPath(source.path)
    if path.suffix == ".ts" and not is_test_path(source.path):
        yield str(path.with_suffix(".js"))
    if path.suffix == ".js" and not is_test_path(source.path):
        yield str(path.with_suffix(""))
    if path.suffix == ".py" and not path.stem.startswith(("__", "test", "conftest")):
        yield str(path.with_suffix("") / "__init__.py")
    if path.suffix == ".py":
        # A module that a function imports may not be loaded yet.
        for node in source.find("import_statement"):
            if source.function_around(node) and (name := child_text(node, "name")).isidentifier():
                yield f"{name}.py"
