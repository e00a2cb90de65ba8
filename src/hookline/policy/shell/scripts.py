"""Tells whether a script for sed, awk or jq does no more than print what it is given."""

import re


def _regex(end: str) -> str:
    """Return a pattern for a regular expression of sed that stops at the delimiter `end`.

    Versions of sed disagree about a delimiter in a bracket expression, so that is not accepted.
    """
    member = rf"\[:[a-z]+:\]|\\(?!{end})[^\[\]\n]|(?!{end})[^\[\]\\\n]"
    return rf"(?:\\[^\n]|\[\^?+\]?+(?:{member})*+\]|(?!{end})[^\[\\\n])*+{end}"


_ADDRESS = rf"(?:[0-9]+(?:~[0-9]+)?|\$|/{_regex('/')}[IM]*)"
_RANGE = rf"{_ADDRESS}(?: *, *(?:{_ADDRESS}|[+~][0-9]+))?"
_SUBSTITUTION = (
    rf"s(?P<end>[/|#,:@!%_]){_regex('(?P=end)')}"
    r"(?:\\[^\n]|(?!(?P=end))[^\\\n])*+(?P=end)[gpiImM0-9]*+"
)
# This leaves out the commands that write (w, W), run (e) or read another file (r, R), and those
# whose argument is free text (a, i, c and labels), since versions of sed end that differently.
_SED_COMMAND = re.compile(
    rf"(?:{_RANGE})? *+!? *+"
    rf"(?:\{{|(?:[=dDgGhHnNpPxz}}]|[lqQ] *+[0-9]*+|{_SUBSTITUTION}) *+(?=[;\n}}]|\Z))[; \t\n]*+"
)
_AWK_MAY_RUN_OR_OPEN = re.compile(r"system|getline|extension|ARG[CV]|SYMTAB|@|\\\r?\n")
_JQ_LOADS_A_FILE = re.compile(r"\b(import|include|modulemeta)\b")


def sed_only_prints(script: str) -> bool:
    """Tell whether each command of the script is one that is known to touch no file."""
    position = len(script) - len(script.lstrip("; \t\n"))
    while position < len(script):
        command = _SED_COMMAND.match(script, position)
        if not command:
            return False
        position = command.end()
    return True


def awk_only_prints(script: str) -> bool:
    """Tell whether the script names no way to run a program or to open another file.

    A `>` or a `|` redirects only after `print` or `printf`. The test is on the bare text, strings
    and regular expressions included, so that no way of quoting can hide anything from it.
    """
    after_print = script.partition("print")[2]
    return not (_AWK_MAY_RUN_OR_OPEN.search(script) or ">" in after_print or "|" in after_print)


def jq_only_prints(script: str) -> bool:
    """Tell whether the filter loads no module, which is the only way in which it opens a file."""
    return not _JQ_LOADS_A_FILE.search(script)
