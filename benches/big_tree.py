"""A Python project of 50,000 source files in git, with its coverage, and changes to it."""

import random
import subprocess
from pathlib import Path

MODULES = 50_000
MODULES_IN_A_PACKAGE = 100
# A test calls the last module of a chain, and each module calls the one before it.
MODULES_IN_A_CHAIN = 10
DOCUMENTS = 1_000

MODULE = '''"""Fees of kind {number}."""

{imported}

RATE_{number} = {number}


def fee_{number}(cents):
    # The rate comes on top.
    total = {earlier} + RATE_{number}
    return total


def refund_{number}(cents):
    return cents - 1
'''
LINES_THAT_TESTS_RUN = [10, 11]


def module_name(number: int) -> str:
    return f"shop.part_{number // MODULES_IN_A_PACKAGE}.fees_{number}"


def module_path(number: int) -> str:
    return module_name(number).replace(".", "/") + ".py"


def test_path(number: int) -> str:
    return f"tests/test_part_{number // MODULES_IN_A_PACKAGE}.py"


def import_of(number: int) -> str:
    return f"from {module_name(number)} import fee_{number}"


def chain_ends(first: int, count: int) -> range:
    return range(first + MODULES_IN_A_CHAIN - 1, first + count, MODULES_IN_A_CHAIN)


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def generate(root: Path) -> None:
    """Does nothing if the tree is there already."""
    if (root / ".git").exists():
        return
    for number in range(MODULES):
        if number % MODULES_IN_A_CHAIN:
            text = MODULE.format(number=number, imported=import_of(number - 1), earlier=f"fee_{number - 1}(cents)")
        else:
            text = MODULE.format(number=number, imported="import math", earlier="math.floor(cents)")
        write(root / module_path(number), text)
    for first in range(0, MODULES, MODULES_IN_A_PACKAGE):
        ends = chain_ends(first, MODULES_IN_A_PACKAGE)
        tests = [f"\n\ndef test_{end}():\n    assert fee_{end}(1) > 0" for end in ends]
        write(root / test_path(first), "\n".join([*map(import_of, ends), *tests]) + "\n")
        write((root / module_path(first)).with_name("__init__.py"), "")
    for number in range(DOCUMENTS):
        write(root / f"docs/page_{number}.md", f"# Page {number}\n")
    write(root / "shop/__init__.py", "")
    write(root / "pytest.ini", "[pytest]\npythonpath = .\ntestpaths = tests\n")
    write(root / ".gitignore", "__pycache__\n.pytest_cache\n")
    commit = "git -c gc.auto=0 -c user.name=a -c user.email=a@example.com commit -qm start"
    subprocess.run(f"git init -q && git add -A && {commit}", shell=True, cwd=root, check=True)


def write_lcov(coverage: Path, times: Path) -> None:
    hits = "".join(f"DA:{line},1\n" for line in LINES_THAT_TESTS_RUN)
    with coverage.open("w") as sections, times.open("w") as rows:
        rows.write("test,seconds\n")
        for end in chain_ends(0, MODULES):
            name = f"{test_path(end)}::test_{end}"
            rows.write(f"{name},0.1\n")
            for number in range(end - MODULES_IN_A_CHAIN + 1, end + 1):
                sections.write(f"TN:{name}\nSF:{module_path(number)}\n{hits}end_of_record\n")


def change(root: Path, count: int) -> None:
    """Changes `count` files: in equal parts a body, a constant, a new function and a document."""
    chance = random.Random(1)
    for number in chance.sample(range(DOCUMENTS), count // 4):
        write(root / f"docs/page_{number}.md", "# Changed\n")
    for turn, number in enumerate(chance.sample(range(MODULES), count - count // 4)):
        file = root / module_path(number)
        old, new = [
            ("return total", "return total + 1"),
            (f"RATE_{number} = ", f"RATE_{number} = 1 + "),
            ("def refund", f"def tip_{number}(cents):\n    return cents // 10\n\n\ndef refund"),
        ][turn % 3]
        file.write_text(file.read_text().replace(old, new))
