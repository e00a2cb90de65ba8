"""Finds the symbols and the matches of a pattern in one source file, with ast-grep."""

import re
from collections.abc import Iterator
from typing import Any

from ast_grep_py import SgNode, SgRoot
from msgspec import Struct

from hookline.core.errors import ToolError

_OF_JAVASCRIPT = {
    "function_declaration": "function",
    "generator_function_declaration": "function",
    "class_declaration": "class",
    "method_definition": "method",
    "variable_declarator": "function",
}
_OF_TYPESCRIPT = _OF_JAVASCRIPT | {
    "abstract_class_declaration": "class",
    "interface_declaration": "interface",
    "type_alias_declaration": "type",
    "enum_declaration": "enum",
}
_DECLARATIONS = {
    "python": {"function_definition": "function", "class_definition": "class"},
    "javascript": _OF_JAVASCRIPT,
    "typescript": _OF_TYPESCRIPT,
    "tsx": _OF_TYPESCRIPT,
    "go": {"function_declaration": "function", "method_declaration": "method", "type_spec": "type"},
    "rust": {
        **{
            f"{kind}_item": kind
            for kind in ("function", "struct", "enum", "trait", "impl", "mod", "type", "const")
        },
        "function_signature_item": "function",
        "macro_definition": "macro",
    },
    "java": {
        f"{kind}_declaration": kind
        for kind in ("class", "interface", "enum", "record", "method", "constructor")
    },
}
_VARIABLE = re.compile(r"\$\$\$([A-Z_][A-Z0-9_]*)|\$([A-Z_][A-Z0-9_]*)")


class Symbol(Struct, frozen=True):
    """A declaration in a source file. `within` names the declarations around it."""

    name: str
    kind: str
    first_line: int
    last_line: int
    within: tuple[str, ...]
    signature: str


class Source:
    """The text of a source file and its syntax tree."""

    def __init__(self, text: str, language: str) -> None:
        self.text = text
        self._language = language
        self._tree = SgRoot(text, language)

    def symbols(self) -> Iterator[Symbol]:
        kinds = _DECLARATIONS[self._language]
        around: list[tuple[int, str]] = []
        for node in self._tree.root().find_all(any=[{"kind": kind} for kind in kinds]):
            name = node.field("name") or node.field("type")
            value = node.field("value")
            span = node.range()
            if not name or (
                node.kind() == "variable_declarator" and not (value and "function" in value.kind())
            ):
                continue
            around = [(end, outer) for end, outer in around if end > span.start.index]
            lines = (span.start.line + 1, span.end.line + 1)
            within = tuple(outer for _, outer in around)
            rest = self.text[name.range().start.index :][:200].partition("\n")[0]
            yield Symbol(name.text(), kinds[node.kind()], *lines, within, rest.rstrip(" {:\r"))
            around.append((span.end.index, name.text()))

    def matches(self, pattern: str) -> list[SgNode]:
        """Return the nodes that fit `pattern`. Raises `ToolError` if it is not valid code."""
        reading: Any = pattern
        if self._language == "go" and re.fullmatch(r"[\w.$]+\(.*\)", pattern, re.DOTALL):
            # Alone, Go reads a call as a conversion between types.
            reading = {"context": f"func _() {{ {pattern} }}", "selector": "call_expression"}
        try:
            return self._tree.root().find_all(any=[{"pattern": reading}])
        except RuntimeError:
            fix = "Write one whole expression, statement or declaration."
            raise ToolError(f"The pattern is not valid {self._language}. {fix}") from None

    def rewritten(self, matches: list[SgNode], pattern: str, replacement: str) -> tuple[str, int]:
        """Return the new text and the number of places. Of nested matches, the outer counts."""
        pieces, at = list[str](), 0
        start = re.match(r"\w*", pattern.lstrip())
        for node in matches:
            # A match may have more in front, such as `async`, which the replacement would drop.
            if (
                (span := node.range()).start.index >= at
                and start
                and node.text().startswith(start[0])
            ):
                pieces += (self.text[at : span.start.index], self._filled(replacement, node))
                at = span.end.index
        return "".join((*pieces, self.text[at:])), len(pieces) // 2

    def _filled(self, replacement: str, node: SgNode) -> str:
        margin = _margin(self.text, node.range().start.index)
        new_line = "\r\n" if "\r\n" in self.text else "\n"
        template = margin + re.sub("\r?\n", lambda _: new_line + margin, replacement)

        def captured(variable: re.Match[str]) -> str:
            many = node.get_multiple_matches(variable[1]) if variable[1] else []
            if not (
                nodes := many or list(filter(None, [node.get_match(variable[2] or variable[1])]))
            ):
                return ""
            text = self.text[(start := nodes[0].range().start.index) : nodes[-1].range().end.index]
            return _moved(text, _margin(self.text, start), _margin(template, variable.start()))

        return _VARIABLE.sub(captured, template)[len(margin) :]

    @property
    def errors(self) -> int:
        """The number of syntax errors, including the empty tokens that the parser made up."""
        count, waiting = 0, self._tree.root().children()
        while waiting:
            node = waiting.pop()
            span = node.range()
            count += node.kind() == "ERROR" or span.start.index == span.end.index
            waiting += node.children()
        return count


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _moved(code: str, old: str, new: str) -> str:
    """Return `code` with the indentation `new` in place of `old`, which Python depends on."""
    if old == new or "\n" not in code:
        return code
    if re.search(r"\"\"\"|'''|`", code):
        raise ToolError("That would indent a string of several lines anew, so nothing was changed.")
    return re.sub(rf"\n{old}(?=[ \t]*\S)", lambda _: f"\n{new}", code)


def require_captured(pattern: str, replacement: str) -> None:
    """Refuse a variable that the pattern does not capture, since it would delete code."""
    known = {match[0] for match in _VARIABLE.finditer(pattern) if "$_" not in match[0]}
    used = re.findall(r"\$+[A-Z_][A-Z0-9_]*|\$\$\$", replacement)
    if unknown := [name for name in used if name not in known]:
        fix = "Name it in both, as $A or $$$B."
        raise ToolError(f"The pattern does not capture the replacement's {unknown[0]}. {fix}")
