"""Finds the inner command of a wrapper, which is a program that runs another, such as `sudo`."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from hookline.policy.shell.getopt import split_options
from hookline.policy.shell.places import is_special_file
from hookline.policy.shell.runners import RUNNERS, runs_of
from hookline.policy.shell.syntax import Piece, UnsupportedError, Word

Role = Literal["harmless", "powerful", "runner"]
"""Which commands need an allow rule.

For `harmless` only the inner command does, for `powerful` both do, and for `runner` only the
wrapper does.
"""


class Wrapper(Struct, frozen=True):
    """The role of a wrapper, and the arguments that it takes before the inner command."""

    role: Role
    options: str = ""
    operands: int = 0
    """The number of operands that come before the inner command."""


WRAPPERS = {
    "command": Wrapper("harmless"),
    "env": Wrapper("harmless"),
    "nice": Wrapper("harmless", "-n= -#"),
    "nohup": Wrapper("harmless"),
    "stdbuf": Wrapper("harmless", "-i= -o= -e="),
    "time": Wrapper("harmless", "-p -v"),
    "timeout": Wrapper("harmless", "-k= -s= --kill-after= --signal= --preserve-status", 1),
    "builtin": Wrapper("powerful"),
    "busybox": Wrapper("powerful"),
    "chroot": Wrapper("powerful", "", 1),
    "doas": Wrapper("powerful", "-n -u="),
    "exec": Wrapper("powerful", "-c -l -a="),
    "flock": Wrapper("powerful", "-n -s -x -w=", 1),
    "ionice": Wrapper("powerful", "-c= -n= -t"),
    "setsid": Wrapper("powerful", "-f -w -c"),
    "strace": Wrapper("powerful", "-f -c -e="),
    "sudo": Wrapper("powerful", "-n -E -H -S -k -u= -g= --user= --preserve-env?"),
    "taskset": Wrapper("powerful", "-c", 1),
    "xargs": Wrapper("powerful", "-0 -r -t -x -n= -L= -P= -d= -s= -I= --null --no-run-if-empty"),
    **dict.fromkeys(RUNNERS, Wrapper("runner")),
}
SHELLS = ("bash", "sh", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh")
RUN_TEXT_AS_CODE = ("watch", "parallel", "su", "script")

_CHANGES_ENVIRONMENT = Wrapper("powerful", "-i -u= --unset= --ignore-environment")
_SHELL_OPTIONS = "-c -e -u -x -l -n -o= --login --norc --noprofile --version --help"
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_ARGUMENTS = "ARGUMENTS..."


class InnerCommand(Struct, frozen=True):
    """A command that a wrapper runs."""

    role: Role
    words: list[Word]
    assignments: list[Word] = []
    elsewhere: bool = False
    """Whether the command runs in a working directory that cannot be known."""
    folder: Word | None = None
    """The working directory that an option of the wrapper names."""
    is_script: bool = False
    """Whether the one word is text for a shell."""


def inner_commands(program: str, arguments: Sequence[Word]) -> list[InnerCommand]:
    """Return the commands that `program` would run, if it is a wrapper.

    Raises `UnsupportedError` if it runs a command that cannot be identified.
    """
    if program == "find":
        return list(_of_find(arguments))
    if runs := runs_of(program, arguments):
        return [InnerCommand("runner", r.words, [], False, r.folder, r.is_script) for r in runs]
    wrapper = WRAPPERS.get(program)
    first = arguments[0].text if arguments else "--help"
    if (
        not wrapper
        or wrapper.role == "runner"
        or first in ("--help", "--version")
        or (program, first.lower()) == ("command", "-v")
    ):
        return []
    if program == "env" and first.startswith("-") and first != "--":
        wrapper = _CHANGES_ENVIRONMENT
    split = split_options(arguments, wrapper.options, in_front=True)
    if not split or any(word.splits or word.is_glob for word in split.operands[: wrapper.operands]):
        raise UnsupportedError(f"these options of {program}")
    words, assignments = split.operands[wrapper.operands :], []
    if program in ("env", "sudo"):
        assignments = list(takewhile(lambda word: "=" in word.known_start, words))
        words = words[len(assignments) :]
    if any(word.splits for word in assignments) or (words and words[0].text.startswith("-")):
        raise UnsupportedError(f"these arguments of {program}")
    if program == "xargs":
        words = words or [Word.plain("echo")]
        marker = split.options.get("-I")
        words = _filled_in(words, marker) if marker else [*words, Word.computed(_ARGUMENTS)]
    return [InnerCommand(wrapper.role, words, assignments, program == "chroot")] if words else []


def _of_find(arguments: Sequence[Word]) -> Iterator[InnerCommand]:
    operands = takewhile(lambda word: word.text[:1] not in "-(!", arguments)
    starts = list(operands) or [Word.plain(".")]
    start = starts[0].literal if len(starts) == 1 else None
    found = Word("{}", [Piece("quoted", start or ""), Piece("fields", "{}")], [])
    words = iter(arguments)
    for word in words:
        if word.text in _FIND_ACTIONS:
            inner: list[Word] = []
            for item in words:
                if item.text == ";" or (item.text == "+" and inner and inner[-1].text == "{}"):
                    break
                inner.append(item)
            if inner:
                filled = [found if w.text == "{}" else w for w in _filled_in(inner, "{}")]
                yield InnerCommand("powerful", filled, [], word.text.endswith("dir"))


def _filled_in(words: list[Word], marker: str) -> list[Word]:
    """Return the words, with each one that contains the placeholder marked as unknown."""
    return [Word.computed(word.source) if marker in word.text else word for word in words]


def shell_script(program: str, arguments: Sequence[Word]) -> str | None:
    """Return the script that follows a shell's `-c`, or None if it runs a file or prints help.

    Raises `UnsupportedError` if what the shell would run cannot be known.
    """
    split = split_options(arguments, _SHELL_OPTIONS, in_front=True)
    if split and split.options.keys() & {"--version", "--help"}:
        return None
    first = split.operands[0].literal if split and split.operands else None
    if not split or first is None or split.options.get("-o", "pipefail") != "pipefail":
        raise UnsupportedError(f"what {program} would run")
    if first.startswith(("-", "+")) or ("-c" not in split.options and is_special_file(first)):
        raise UnsupportedError(f"what {program} would run")
    return first if "-c" in split.options else None


def script_file(arguments: Sequence[Word]) -> list[Word]:
    """Return the file that a shell without `-c` runs, with its arguments, or else nothing."""
    split = split_options(arguments, _SHELL_OPTIONS, in_front=True)
    runs = split and split.options.keys().isdisjoint({"-n", "--version", "--help"})
    return split.operands if split and runs else []
