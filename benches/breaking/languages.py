"""What the generator knows of each language: the names of its nodes, and scraps of code that fail when they run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import tree_sitter_c
import tree_sitter_cpp
import tree_sitter_go
import tree_sitter_java
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript


@dataclass(frozen=True)
class Language:
    """A list of node types is one string, with spaces between them. In a scrap, NAME and the like are filled in."""

    grammar: Callable[[], object]
    functions: str
    classes: str
    imports: str
    # The statements that can go or move, and mostly leave code that compiles.
    loose_statements: str
    fail: str
    new_else: str
    new_if: str
    # Whether a missing name or a wrong type is an error before any test runs.
    compiled: bool = True
    # Statements that change what a function does, though they stand where nothing may reach.
    late_statements: tuple[str, ...] = ()
    # Methods that the language or its library calls.
    special_methods: tuple[str, ...] = ()
    # Definitions that hide a name, by a pattern for that name.
    shadows: dict[str, str] = field(default_factory=dict)
    decorators: tuple[str, ...] = ()
    # What shows that something else stands in for a function if it is deleted.
    replaceable: str = ""
    narrower_types: dict[str, str] = field(default_factory=dict)


PYTHON = Language(
    grammar=tree_sitter_python.language,
    functions="function_definition lambda",
    classes="class_definition",
    imports="import_statement import_from_statement",
    loose_statements="expression_statement if_statement for_statement return_statement raise_statement",
    fail="raise RuntimeError",
    new_else="\nINDENTelse:\nINDENT    FAIL",
    new_if="if CONDITION:\nINDENT    FAIL",
    compiled=False,
    late_statements=("NAME = None", "yield"),
    special_methods=(
        "def __bool__(self): return False",
        "def __len__(self): return 0",
        "def __eq__(self, other): return False",
        "def __hash__(self): raise RuntimeError",
        "def __str__(self): return ''",
        "def __repr__(self): return ''",
        "def __getattr__(self, name): return None",
        "def __reduce_ex__(self, protocol): raise RuntimeError",
        "def __contains__(self, item): return False",
        "def __iter__(self): return iter(())",
    ),
    shadows={r"[a-z]\w+": "def NAME(*args, **kwargs): raise RuntimeError"},
    decorators=("@staticmethod", "@property", "@__import__('functools').cache"),
    replaceable=".",
)

JAVASCRIPT = Language(
    grammar=tree_sitter_javascript.language,
    functions="function_declaration function_expression arrow_function method_definition",
    classes="class_declaration",
    imports="import_statement",
    loose_statements="expression_statement if_statement for_statement return_statement throw_statement",
    fail="throw new Error();",
    new_else=" else { FAIL }",
    new_if="if CONDITION { FAIL }",
    compiled=False,
    late_statements=("var NAME;",),
    special_methods=("toString() { return ''; }", "toJSON() { return 0; }", "valueOf() { return 0; }"),
    shadows={r"[A-Z][a-z]\w+|Math|JSON|parse(Int|Float)|(en|de)codeURI\w*": "function NAME() { throw 0; }"},
    replaceable=".",
)

TYPESCRIPT = replace(JAVASCRIPT, grammar=tree_sitter_typescript.language_typescript)

C = Language(
    grammar=tree_sitter_c.language,
    functions="function_definition",
    classes="",
    imports="preproc_include",
    loose_statements="expression_statement if_statement for_statement break_statement",
    fail="__builtin_trap();",
    new_else=" else { FAIL }",
    new_if="if CONDITION { FAIL }",
    shadows={r"(str|mem|is|sn?print)[a-z]+": "#define NAME(...) (__builtin_trap(), NAME(__VA_ARGS__))"},
    narrower_types={"int": "char", "size_t": "char", "double": "float", "int64_t": "int", "uint64_t": "int"},
)

CPP = replace(
    C,
    grammar=tree_sitter_cpp.language,
    functions="function_definition lambda_expression",
    classes="class_specifier struct_specifier",
    shadows={r"\w+(Str|Mem)\w+|(str|mem)[a-z]+": "#define NAME(...) (__builtin_trap(), NAME(__VA_ARGS__))"},
    special_methods=("public: ~CLASS() { __builtin_trap(); }",),
    replaceable=r"(?i)^[^{]*override",
)

GO = Language(
    grammar=tree_sitter_go.language,
    functions="function_declaration method_declaration func_literal",
    classes="type_declaration",
    imports="import_declaration",
    loose_statements="expression_statement assignment_statement inc_statement if_statement",
    fail='panic("broken")',
    new_else=" else { FAIL }",
    new_if="if CONDITION { FAIL }",
    special_methods=(
        'func (CLASS) String() string { return "" }',
        'func (CLASS) Error() string { return "" }',
        "func (CLASS) MarshalText() ([]byte, error) { return nil, nil }",
        "func (*CLASS) UnmarshalText([]byte) error { return nil }",
    ),
    shadows={
        "true": "const true = 0 != 0",
        "false": "const false = 0 == 0",
        "len": "func len(interface{}) int { return 0 }",
        "copy": "func copy(_, _ interface{}) int { return 0 }",
        "delete": "func delete(_, _ interface{}) {}",
        "append": "func append[T any](list []T, _ ...T) []T { return list }",
    },
    replaceable=r"^func (init|\(.*?\) (String|Unwrap|(Unm|M)arshal\w+))\(",
    narrower_types={"int64": "int8", "float64": "float32"},
)

RUST = Language(
    grammar=tree_sitter_rust.language,
    functions="function_item closure_expression",
    classes="impl_item",
    imports="use_declaration",
    loose_statements="expression_statement",
    fail="assert!(false);",
    new_else=" else { FAIL }",
    new_if="if CONDITION { FAIL }",
    shadows={
        r"(debug_)?assert(_eq)?": "macro_rules! NAME { ($($any:tt)*) => { if true { panic!() } } }",
        "drop": "fn drop<T>(value: T) { core::mem::forget(value) }",
    },
    decorators=("#[cfg(any())]",),
    replaceable=r"^fn (size_hint|clone_from|nth|count|ne|lt|le|gt|ge|write_char|write_all)\(",
    narrower_types={"u32": "u8", "u64": "u8", "u16": "u8"},
)

# The provided methods of Rust's common traits.
TRAIT_METHODS = {
    "Iterator": "fn size_hint(&self) -> (usize, Option<usize>) { panic!() }",
    "ExactSizeIterator": "fn len(&self) -> usize { panic!() }",
    "PartialEq": "fn ne(&self, _: &Self) -> bool { panic!() }",
    "Clone": "fn clone_from(&mut self, _: &Self) { panic!() }",
    "Ord": "fn max(self, _: Self) -> Self { panic!() }",
    "io::Write": "fn write_all(&mut self, _: &[u8]) -> std::io::Result<()> { panic!() }",
    "fmt::Write": "fn write_fmt(&mut self, _: core::fmt::Arguments) -> core::fmt::Result { panic!() }",
}

JAVA = Language(
    grammar=tree_sitter_java.language,
    functions="method_declaration constructor_declaration lambda_expression",
    classes="class_declaration",
    imports="import_declaration",
    loose_statements="expression_statement if_statement for_statement enhanced_for_statement",
    # A plain `throw` would make what follows unreachable, which does not compile.
    fail='Integer.parseInt("broken");',
    new_else=" else { FAIL }",
    new_if="if CONDITION { FAIL }",
    special_methods=(
        "public boolean equals(Object other) { return false; }",
        'public String toString() { return ""; }',
        'static { Integer.parseInt("broken"); }',
        '{ Integer.parseInt("broken"); }',
        "static void assertTrue(boolean value) { throw new Error(); }",
        "static void assertEquals(Object expected, Object found) { throw new Error(); }",
    ),
    shadows={"[A-Z][a-z]+(Argument|State|Pointer)Exception": "class NAME extends Error { NAME(Object... any) {} }"},
    replaceable=r"^@Override\s+public \w+ (toString|equals|hashCode|getMessage)\(",
    narrower_types={"long": "int"},
)

BY_EXTENSION = {
    ".py": PYTHON,
    ".js": JAVASCRIPT,
    ".mjs": JAVASCRIPT,
    ".cjs": JAVASCRIPT,
    ".ts": TYPESCRIPT,
    ".c": C,
    ".h": CPP,
    ".cc": CPP,
    ".cpp": CPP,
    ".hpp": CPP,
    ".go": GO,
    ".rs": RUST,
    ".java": JAVA,
}
