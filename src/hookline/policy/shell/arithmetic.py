"""Finds the variables whose content bash could run as code, in arithmetic or in a test.

With `x='a[$(cmd)]'`, both `$((x))` and `[[ $x -eq 1 ]]` run cmd. They are harmless if the line
gives `x` nothing but numbers, as it does with a counter.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator

from hookline.policy.shell.builtins import evaluated_operands
from hookline.policy.shell.effects import Command
from hookline.policy.shell.syntax import VARIABLE_NAME, Script, SimpleCommand, Word

_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-[0-9]+)?\}", re.A)
_LENGTH = re.compile(r"\$\{#\w+\}")
_NUMBER = re.compile(r"-?[0-9]*|\{-?[0-9]+(\.\.-?[0-9]+){1,2}\}")
_PRINTS_NUMBERS = re.compile(
    r"wc -[lcwm]|nproc|date \+%s(%N)?|id -[ug]|stat -c ?%[sY] [\w.][\w./-]*"
    r"""|grep -[EFivwx]*c[EFivwx]* (\w+|'[^'-][^']*'|"[^"$`\\-][^"$`\\]*")( [\w.][\w./-]*)?"""
)
_ALWAYS_NUMBERS = ("RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "LINENO", "UID", "EUID", "PPID")
_SET_BY_BASH = re.compile(
    "_|BASH.*|COMP.*|COPROC.*|DIRSTACK|FUNCNAME|HIST.*|HOST.*|MACHTYPE|MAPFILE|OPT(ARG|IND)|OSTYPE"
    "|PS[0-9]|REPLY|SHELL.*|TERM|PATH|IFS|HOME|CDPATH|(OLD)?PWD|(GLOB|EXEC)IGNORE|TMPDIR|LC_.*"
    "|ENV|POSIXLY_CORRECT|MAILCHECK"
)


def variables_behind(word: Word) -> set[str] | None:
    """Return the variables that must be numbers for `word` to be one, or None if it may be text.

    A plain name counts as a variable, because arithmetic looks it up.
    """
    if word.literal is not None and VARIABLE_NAME.fullmatch(word.text):
        return {word.text}
    if all(piece.kind in ("bare", "quoted") for piece in word.pieces):
        return set() if _NUMBER.fullmatch(word.text) else None
    if len(word.pieces) > 1:
        return set() if all(p.kind == "number" or p.text.isdigit() for p in word.pieces) else None
    if word.pieces[0].kind == "number" or _LENGTH.fullmatch(word.text):
        return set()
    if variable := _VARIABLE.fullmatch(word.text):
        name = variable[1] or variable[2]
        return {name} if VARIABLE_NAME.fullmatch(name) else None
    is_output = word.text.startswith(("$(", "`")) and len(word.scripts) == 1
    return _variables_printed(word.scripts[0]) if is_output else None


def _variables_printed(script: Script) -> set[str] | None:
    """Return the variables that must be numbers for `script` to print only numbers, or None."""
    if len(script) != 1 or len(script[0].pipelines) != 1:
        return None
    last = script[0].pipelines[0].stages[-1]
    if not isinstance(last, SimpleCommand) or last.assignments:
        return None
    if any(redirect.operator != "<" for redirect in last.redirects):
        return None
    if last.words and last.words[0].source == "seq":
        bounds = list(map(variables_behind, last.words[1:]))
        return None if None in bounds else set().union(*filter(None, bounds))
    return set() if _PRINTS_NUMBERS.fullmatch(" ".join(w.source for w in last.words)) else None


class Variables:
    """Tracks what one command line puts into its variables, anywhere and in any order."""

    def __init__(self, environ: Container[str], *, is_new_shell: bool) -> None:
        self._environ = environ
        self._is_new_shell = is_new_shell
        self._texts: set[str] = set()
        self._copies: defaultdict[str, set[str]] = defaultdict(set)
        self._evaluated: dict[str, Word] = {}
        self._verdicts: dict[str, bool] = {}

    def visit(self, command: Command) -> None:
        """Record the variables that a simple command sets, and the operands that it evaluates."""
        arguments = command.words[1:]
        for word in (*command.assignments, *(arguments if command.program == "export" else ())):
            name = word.text.partition("=")[0]
            is_appended = name.endswith("+")
            self.assign(name.rstrip("+"), None if is_appended else word.after(len(name) + 1))
        if command.program == "read":
            self._texts.update(word.text for word in arguments)
        for word in evaluated_operands(command.program, arguments):
            self.evaluate(word)

    def evaluate(self, word: Word) -> None:
        """Record an operand that is harmless only if it is a number."""
        self._evaluated[word.source] = word

    def doubts(self) -> Iterator[Command]:
        """Yield an unknown command for an operand that may be text, once the line is visited."""
        for word in self._evaluated.values():
            names = variables_behind(word)
            if names is None or not all(map(self._is_number, names)):
                what = (
                    "a value that may not be a number, in arithmetic or in a test "
                    '(`[ "$x" -eq 1 ]`, with quotes, is fine),'
                )
                yield Command([Word.plain(word.source)], unknown=what)
                return

    def assign(self, name: str, value: Word | None) -> None:
        """Record that `name` gets `value`, or any text if that is None."""
        sources = variables_behind(value) if value else None
        if sources is None:
            self._texts.add(name)
        else:
            self._copies[name] |= sources

    def _is_number(self, name: str) -> bool:
        """Tell whether a variable is always unset or a number."""
        if name not in self._verdicts:
            seen, pending = {name}, [name]
            while pending and not self._may_be_text(pending[-1]):
                new = self._copies[pending.pop()] - seen
                seen |= new
                pending += new
            self._verdicts |= dict.fromkeys([name] if pending else seen, not pending)
        return self._verdicts[name]

    def _may_be_text(self, name: str) -> bool:
        if name in self._texts or name in self._environ or _SET_BY_BASH.fullmatch(name):
            return True
        return not self._is_new_shell and name not in _ALWAYS_NUMBERS
