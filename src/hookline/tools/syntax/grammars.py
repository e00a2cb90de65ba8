"""Checks source code with ast-grep's grammars, allowing for the valid code that they reject."""

import re
from itertools import islice
from typing import TYPE_CHECKING

from hookline.tools.code import files
from hookline.tools.syntax import Fault

if TYPE_CHECKING:
    from ast_grep_py import SgNode

LANGUAGES = files.LANGUAGES | {
    ".css": "css",
    ".dart": "dart",
    ".hs": "haskell",
    ".hcl": "hcl",
    ".tf": "hcl",
    ".nix": "nix",
    ".sol": "solidity",
}
_EXACT = {"python", "javascript", "typescript", "tsx", "go", "rust", "java"}
_ROUGH = set(LANGUAGES.values()) - _EXACT
"""Grammars that macros or dialects may defeat. An error counts only if something is left open."""
_BLOCKS = {
    "bash": (r"\b(?:if|case|do)\b", r"\b(?:fi|esac|done)\b"),
    "elixir": (r"\b(?:do(?!:)|fn)\b", r"\bend\b"),
    "lua": (r"\b(?:function|if|do)\b", r"\bend\b"),
    "ruby": (r"(?m)^ *(?:def|class|module|if|unless|case|while|begin)\b|\bdo\b", r"\bend\b"),
}
_OF_JAVASCRIPT = (
    r"(?<=['\"]) +(?:with|assert) *\{[^{}]*\}",  # Import attributes.
    r"(?<=\bimport )(?:defer(?= \*)|source(?= \w+ from))",
    r"(?<=[^&\n])&(?=[ \w])(?![^<>\n]*;)(?=[^<>{}();]{0,200}<)",  # An ampersand in JSX text.
    r"&(?=\w+=[^\n\"]{0,200}\")",  # An ampersand in a JSX attribute.
)
_OF_TYPESCRIPT = (
    *_OF_JAVASCRIPT,
    r"(?<=\bexport )type(?= \*)",
    r"(?:(?<=[<,])|(?<=[<,] )|(?<=  ))(?:in out|in|out)(?= [A-Z]\w*\s*(?:[,>=]|extends))",
    r"\bimport\(['\"][^'\"\n]*['\"]\)\.(?=[A-Z])|(?<=typeof )import\((?=['\"])([^)\n]*)\)",
    r"(?m)^[ \t]+<(?:const )?[A-Z]\w*(?:(?:,| extends| =)[^\n]{0,200}?)?>(?=\()",  # Overloads.
    r"\baccessor(?= [#\w])",
)
_UNKNOWN_TO = {
    "javascript": _OF_JAVASCRIPT,
    "typescript": _OF_TYPESCRIPT,
    "tsx": _OF_TYPESCRIPT,
    "go": (r"\bnew(?=\()", r"(?<=\w)\[\w+ [^\n()]{1,200}\](?=\()"),
    "rust": (r"\b(?:safe|unsafe)(?= (?:fn|static)\b)",),
    "java": (r"(?<=\bimport )module(?= )",),
}
"""Valid syntax that a grammar lacks. The code is still valid when this is taken out."""
_MAX_CHARACTERS = 2**19  # Recovering from errors is slow, and cannot be interrupted.
_MOST_FAULTS = 50
_NOT_CODE = re.compile(
    r"""/\*(?s:.*?)(?:\*/|\Z) | (?://|\#[ ]|--[ ]).*  # Comments.
    | "(?:\\.|[^"\\\n])*+" | '(?:\\.|[^'\\\n])*+'
    """,
    re.VERBOSE,
)


def faults(language: str, text: str) -> list[Fault]:
    if len(text) > _MAX_CHARACTERS:
        return []
    if language in _ROUGH and any(
        _is_balanced(language, t) for t in (text, _NOT_CODE.sub("", text))
    ):
        return []
    if not (found := _faults(language, text)) or language in _ROUGH:
        return found
    for unknown in _UNKNOWN_TO.get(language, ()):
        text = re.sub(unknown, _stand_in, text)
    if language == "javascript" and ("@flow" in text or not _faults("tsx", text)):
        return []  # It has type annotations.
    return _faults(language, text)


def without_interpolation(python: str) -> str:
    """Put plain strings in the place of sound f-strings and t-strings, keeping the lines."""
    pieces, at = list[str](), 0
    if len(python) <= _MAX_CHARACTERS:
        for node in _parse("python", python).find_all(kind="string", regex="^(?i)r?[ft]"):
            if (span := node.range()).start.index >= at and not _errors(node):
                lines = "\n" * (span.end.line - span.start.line)
                pieces += (python[at : span.start.index], f'"""{lines}"""')
                at = span.end.index
    return "".join((*pieces, python[at:]))


def _stand_in(unknown: re.Match[str]) -> str:
    """Return a plain name where the grammar needs one, and otherwise only the line ends."""
    is_name = unknown[0] == "new" or unknown.lastindex
    return ("x" if is_name else "") + "\n" * unknown[0].count("\n")


def _is_balanced(language: str, text: str) -> bool:
    pairs = [(r"\(", r"\)"), (r"\[", r"\]"), (r"\{", r"\}"), *filter(None, [_BLOCKS.get(language)])]
    return len(re.findall(r'(?<!\\)"', text)) % 2 == 0 and all(
        len(re.findall(start, text)) == len(re.findall(end, text)) for start, end in pairs
    )


def _parse(language: str, text: str) -> "SgNode":
    from ast_grep_py import SgRoot  # The parsers are large.

    return SgRoot(text, language).root()


def _errors(node: "SgNode") -> list["SgNode"]:
    """Return what the parser skipped, and the empty tokens that it made up."""
    found = node.find_all(any=[{"kind": "ERROR"}, {"regex": "^$"}])
    return [
        one
        for one in found
        if one.kind() == "ERROR" or not one.is_named() or "identifier" in one.kind()
    ]


def _faults(language: str, text: str) -> list[Fault]:
    found = []
    for node in islice(_errors(_parse(language, text)), _MOST_FAULTS):
        if node.kind() != "ERROR":
            found.append(Fault(node.range().start.line + 1, f"missing '{node.kind()}'"))
        elif len(_errors(node)) == 1:  # One that holds another says less about the place.
            # The parser keeps the whole statements that come before the trouble.
            loose = (part for part in node.children() if not part.is_named())
            start = next(loose, node).range().start
            found.append(Fault(start.line + 1, "the code from here on cannot be parsed"))
    return found
