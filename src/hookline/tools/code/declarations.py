"""Tells which nodes of each language's syntax tree declare something, and what they name."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode


class Declaration(NamedTuple):
    """A node that declares something, the node of its name, and the word for its kind."""

    node: SgNode
    name: SgNode
    kind: str


def _suffixed(suffix: str, kinds: str) -> dict[str, str]:
    return {f"{kind}_{suffix}": kind for kind in kinds.split()}


_OF_JAVASCRIPT = _suffixed("declaration", "function class") | {
    "generator_function_declaration": "function",
    "method_definition": "method",
    "variable_declarator": "function",
}
_OF_TYPESCRIPT = _OF_JAVASCRIPT | {
    **_suffixed("declaration", "interface enum"),
    "abstract_class_declaration": "class",
    "type_alias_declaration": "type",
}
_OF_C = _suffixed("specifier", "struct union enum") | {
    "function_definition": "function",
    "declaration": "function",
    "type_definition": "type",
    "preproc_def": "macro",
    "preproc_function_def": "macro",
}
_KINDS = {
    "bash": {"function_definition": "function"},
    "c": _OF_C,
    "cpp": {
        **_OF_C,
        **_suffixed("definition", "namespace concept"),
        "class_specifier": "class",
        "field_declaration": "function",
        "alias_declaration": "type",
    },
    "csharp": {
        **_suffixed("declaration", "namespace class struct interface enum record delegate"),
        **_suffixed("declaration", "method constructor property"),
        "local_function_statement": "function",
    },
    "elixir": {"call": "function"},
    "go": _suffixed("declaration", "function method") | {"type_spec": "type"},
    "java": _suffixed("declaration", "class interface enum record method constructor"),
    "javascript": _OF_JAVASCRIPT,
    "kotlin": _suffixed("declaration", "class object function") | {"type_alias": "type"},
    "lua": dict.fromkeys(("function_declaration", "assignment_statement", "field"), "function"),
    "php": {
        **_suffixed("definition", "namespace function"),
        **_suffixed("declaration", "class interface trait enum method"),
    },
    "python": _suffixed("definition", "function class"),
    "ruby": {
        "module": "module",
        "class": "class",
        "method": "method",
        "singleton_method": "method",
    },
    "rust": {
        **_suffixed("item", "function struct enum trait impl mod type const"),
        "function_signature_item": "function",
        "macro_definition": "macro",
    },
    "scala": {
        **_suffixed("definition", "class object trait enum type function"),
        "function_declaration": "function",
    },
    "swift": {
        **_suffixed("declaration", "class protocol function"),
        "protocol_function_declaration": "function",
        "init_declaration": "constructor",
        "typealias_declaration": "type",
    },
    "tsx": _OF_TYPESCRIPT,
    "typescript": _OF_TYPESCRIPT,
}
"""For each language, the kinds of node that may be declarations, and the word shown for each."""
_CLASS_KEYWORDS = ("interface", "enum", "struct", "actor", "extension")
"""Kotlin and Swift parse all of these as a class."""
_ELIXIR_MACROS = {
    **dict.fromkeys(("def", "defp", "defdelegate"), "function"),
    **dict.fromkeys(("defmacro", "defmacrop", "defguard", "defguardp"), "macro"),
    "defmodule": "module",
    "defprotocol": "protocol",
    "defimpl": "impl",
}


def declarations(root: SgNode, language: str) -> Iterator[Declaration]:
    """Yield the declarations of a file in the order in which they start."""
    kinds, read = _KINDS[language], _READERS.get(language, _by_field)
    for node in root.find_all(any=[{"kind": kind} for kind in kinds]):
        if declaration := read(node, kinds[node.kind()]):
            yield declaration


def _by_field(node: SgNode, kind: str) -> Declaration | None:
    name = node.field("name") or node.field("type")  # Rust's `impl` has only a type.
    return Declaration(node, name, kind) if name else None


def _of_javascript(node: SgNode, kind: str) -> Declaration | None:
    """Read a declaration. A variable counts only if its value is a function."""
    value = node.field("value")
    if node.kind() == "variable_declarator" and not (value and "function" in value.kind()):
        return None
    return _by_field(node, kind)


def _of_lua(node: SgNode, kind: str) -> Declaration | None:
    """Read a declaration. A variable or a field counts only if its value is a function."""
    if node.kind() != "function_declaration":
        value = node.field("value")
        if not value or value.kind() != "function_definition":
            return None
    return _by_field(node, kind)


def _of_c(node: SgNode, kind: str) -> Declaration | None:
    """Read a declaration. A function's or a typedef's name is its innermost declarator."""
    if node.kind().endswith("_specifier") and not node.field("body"):
        return None  # `struct Cart *cart` only uses the type.
    if not (name := node.field("declarator")):
        return _by_field(node, kind) if node.field("name") else None
    around = ""
    while name.kind().endswith("_declarator") and name.named_children():
        around = around if name.kind() == "parenthesized_declarator" else name.kind()
        name = name.field("declarator") or name.named_children()[-1]
    # In a body, C++'s `Cart cart(items)` parses as a prototype too.
    is_variable = around != "function_declarator" or node.inside(kind="compound_statement")
    if node.kind().endswith("declaration") and is_variable:
        return None
    return Declaration(node, name, kind)


def _of_elixir(node: SgNode, _: str) -> Declaration | None:
    """Read a call of a macro such as `def`, whose first argument has the declared name."""
    macro, *rest = node.named_children()
    kind = _ELIXIR_MACROS.get(macro.text())
    if not kind or not rest or not (arguments := rest[0].named_children()):
        return None
    head = arguments[0]
    if (operator := head.field("operator")) and operator.text() == "when":
        head = head.named_children()[0]
    return Declaration(node, head.field("target") or head.field("operator") or head, kind)


def _of_kotlin_or_swift(node: SgNode, kind: str) -> Declaration | None:
    """Read a declaration, whose keyword tells its kind. Kotlin has no field for the name."""
    children = node.children()
    names = (child for child in children if child.kind().endswith("_identifier"))
    keywords = (child.kind() for child in children if child.kind() in _CLASS_KEYWORDS)
    name = node.field("name") or next(names, None)
    return Declaration(node, name, next(keywords, kind)) if name else None


_READERS: dict[str, Callable[[SgNode, str], Declaration | None]] = {
    **dict.fromkeys(("javascript", "typescript", "tsx"), _of_javascript),
    **dict.fromkeys(("c", "cpp"), _of_c),
    **dict.fromkeys(("kotlin", "swift"), _of_kotlin_or_swift),
    "elixir": _of_elixir,
    "lua": _of_lua,
}
