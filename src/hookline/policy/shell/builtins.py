"""Tells which of bash's builtins and variables are harmless, and which can run text as code."""

import re
from collections.abc import Container, Sequence
from itertools import pairwise

from hookline.policy.shell.getopt import split_options
from hookline.policy.shell.syntax import VARIABLE_NAME, UnsupportedError, Word

_HARMLESS_VARIABLES = re.compile(
    "CI|DEBUG|VERBOSE|TZ|LANG|LC_ALL|LC_COLLATE|TERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|CLICOLOR"
    "|NODE_ENV|RAILS_ENV|RUST_LOG|RUST_BACKTRACE|CGO_ENABLED|GOOS|GOARCH|LOG_LEVEL"
    "|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|PYTHONHASHSEED|PYTHONUTF8|CARGO_TERM_COLOR"
)
_HARMLESS_SETTINGS = ("PAGER=cat", "GIT_PAGER=cat", "PAGER=", "GIT_PAGER=", "GIT_EDITOR=true")
# Bash expands these, or evaluates them as arithmetic, and either can run a command.
_CODE_VARIABLES = re.compile(
    "BASH.*|ENV|PS4|SHELLOPTS|POSIXLY_CORRECT|OPTIND|S?RANDOM|SECONDS|HISTCMD|LINENO|MAILCHECK"
)
_SHELL_VARIABLES = re.compile("PATH|IFS|HOME|CDPATH|(OLD)?PWD|GLOBIGNORE|EXECIGNORE|TMPDIR|LC_.*")
MOVES_PATHS = ("HOME", "CDPATH", "PWD", "OLDPWD", "GLOBIGNORE")

_ALWAYS_HARMLESS = (":", "true", "false", "exit", "return", "break", "continue", "shift")
_CAN_RUN_TEXT = (
    *("alias", "bind", "compgen", "complete", "declare", "enable", "fc", "getopts", "hash", "let"),
    *("local", "mapfile", "readarray", "readonly", "shopt", "typeset", "history"),
)
_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")
_BINARY_TESTS = (*_COMPARISONS, "=", "==", "!=", "<", ">", "-nt", "-ot", "-ef", "-a", "-o", "]")


def name_in(word: Word) -> str:
    """Return the variable that `NAME` or `NAME=value` sets.

    Raises `UnsupportedError` if the name is invalid, or if setting it could run a command.
    """
    name = word.text.partition("=")[0].removesuffix("+")
    if not VARIABLE_NAME.fullmatch(name) or _CODE_VARIABLES.fullmatch(name):
        raise UnsupportedError(f"setting {name}")
    return name


def is_harmless_export(word: Word) -> bool:
    """Tell whether an assignment is on the list of those that are safe to pass to a program."""
    is_path = "/" in word.text or not word.is_known
    listed = _HARMLESS_VARIABLES.fullmatch(name_in(word)) and not is_path
    return bool(listed) or word.text in _HARMLESS_SETTINGS


def is_private(name: str, environ: Container[str]) -> bool:
    """Tell whether setting `name` without `export` affects neither the shell nor any program."""
    return name not in environ and not _SHELL_VARIABLES.fullmatch(name)


def is_harmless(program: str, arguments: Sequence[Word], environ: Container[str]) -> bool:
    """Tell whether the command is a builtin that needs no allow rule.

    Raises `UnsupportedError` if it could run another command that the analysis cannot see.
    """
    texts = [word.literal for word in arguments]
    if program in _CAN_RUN_TEXT or (program in ("wait", "jobs") and _may_have_options(arguments)):
        raise UnsupportedError(f"what {program} does")
    match program:
        case "test" | "[" | "[[":
            if any(word.text in ("-v", "-R") for word in arguments):
                raise UnsupportedError("a test of a variable's name, which bash evaluates,")
        case "printf":
            form = next((text for text in texts if text != "--"), "")
            if form is None or re.search(r"^-v|%[^%a-zA-Z]*[hjlLtz]*n", form):
                raise UnsupportedError("a printf that may set a variable")
            return False
        case "set":
            if not re.fullmatch(r"( [-+][eux]*(o pipefail)?)+", "".join(f" {t}" for t in texts)):
                raise UnsupportedError("these options of set")
        case "export":
            return set(map(is_harmless_export, arguments)) == {True}
        case "read" | "unset":
            split = split_options(arguments, "-r -s -n= -d= -t= -p=" if program == "read" else "-v")
            if not split:
                raise UnsupportedError(f"these arguments of {program}")
            names = [name_in(word) for word in split.operands]
            return all(is_private(name, environ) for name in names)
        case _:
            return program in (*_ALWAYS_HARMLESS, "wait")
    return True


def _may_have_options(arguments: Sequence[Word]) -> bool:
    return any(not _is_number(w) and w.known_start[:1] in ("", "-") for w in arguments)


def _is_number(word: Word) -> bool:
    return all(piece.kind == "number" or piece.text.isdigit() for piece in word.pieces)


def evaluated_operands(program: str, arguments: Sequence[Word]) -> list[Word]:
    """Return the operands of a test that could run a command, unless they are numbers.

    `[[` compares by arithmetic, and in `[` an expansion could turn into `-v 'a[$(x)]'`.
    """
    found = []
    for word, following in pairwise([*arguments, Word.plain("]")]):
        if program == "[[":
            found += [following] if word.text in _COMPARISONS else []
            found += [word] if following.text in _COMPARISONS else []
        elif program in ("[", "test") and word.literal is None:
            is_value = not (word.splits or word.is_glob) and following.literal in _BINARY_TESTS
            found += [] if is_value else [word]
    return found
