"""Checks Python with the interpreter's own parser, allowing for syntax that is newer than it."""

import ast
import re
import warnings

from hookline.tools.syntax import Fault, grammars

_NAME = "<edited file>"
_PARAMETERS = r"\[(?:[^][]|\[(?:[^][]|\[(?:[^][]|\[[^][]*+\])*+\])*+\])++\]"
_OLDER_FORMS = (
    (rf"\b((?:def|class|type) +\w+) *{_PARAMETERS}", r"\1"),  # Type parameters.
    (r"(?m)((?:^|[:;]) *|^\t+)type +(?=\w+[ \\\n]*=)", r"\1"),  # Type aliases.
    (r"(?m)^([ \t]*except\*? +)([\w.]+(?: *, *[\w.]+)+,?) *:", r"\1(\2):"),
    (r"(?m)^([ \t]*)lazy +(?=import |from )", r"\1"),
    (r"([\[({]\s*)\*(?=[^\n,]{1,200} for )", r"\1"),  # Unpacking in comprehensions.
    (r"(\{\s*)\*\*(?=[^\n,]{1,200} for )", r"\1"),
)


def faults(text: str) -> list[Fault]:
    return _parse(text) and _parse(_in_older_syntax(text))


def _parse(text: str) -> list[Fault]:
    # A bad escape in a string is a warning, which would be printed on the user's terminal.
    warnings.filterwarnings("ignore", module=_NAME)
    try:
        ast.parse(text.removeprefix("\ufeff"), _NAME)
    except SyntaxError as error:
        return [Fault(error.lineno or 1, error.msg)]
    except (ValueError, RecursionError, MemoryError):  # It has a NUL, or is nested too deeply.
        pass
    return []


def _in_older_syntax(text: str) -> str:
    """Rewrite what Python has gained since 3.11. Every line keeps its number."""
    text = grammars.without_interpolation(text)
    for new, old in _OLDER_FORMS:

        def rewritten(match: re.Match[str], old: str = old) -> str:
            kept = match.expand(old)
            return kept + "\\\n" * (match[0].count("\n") - kept.count("\n"))

        text = re.sub(new, rewritten, text)
    return text
