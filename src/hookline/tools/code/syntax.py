"""Finds the symbols and the matches of a pattern in one source file, with ast-grep."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ast_grep_py import SgNode, SgRoot
from msgspec import Struct

from hookline.core.errors import ToolError
from hookline.tools.code.declarations import declarations

_IN_A_FUNCTION = {"go": "func _() {{ {} }}", "c": "void _() {{ return {}; }}"}
"""Outside a function, Go reads a call as a conversion between types, and C reads it as a type."""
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
        around: list[tuple[int, str]] = []
        for node, name, kind in declarations(self._tree.root(), self._language):
            span = node.range()
            around = [(end, outer) for end, outer in around if end > span.start.index]
            # A C macro's node ends after its line break.
            lines = (span.start.line + 1, span.end.line + bool(span.end.column))
            within = tuple(outer for _, outer in around)
            rest = self.text[name.range().start.index :][:200].partition("\n")[0]
            yield Symbol(name.text(), kind, *lines, within, rest.rstrip(" {:\r"))
            around.append((span.end.index, name.text()))

    def matches(self, pattern: str) -> list[SgNode]:
        """Return the nodes that fit `pattern`. Raises `ToolError` if it is not valid code."""
        reading: Any = pattern
        if self._language in _IN_A_FUNCTION and _is_one_call(pattern):
            context = _IN_A_FUNCTION[self._language].format(pattern)
            reading = {"context": context, "selector": "call_expression"}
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


def _is_one_call(pattern: str) -> bool:
    """Tell whether the pattern is like `f(g(x))`, and not like `f(x) + g(x)`."""
    call = re.fullmatch(r"(?!sizeof\b)[\w.$]+(\(.*)\)", pattern, re.DOTALL)
    return bool(call and all(accumulate((char == "(") - (char == ")") for char in call[1])))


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
