"""Knows the risky options of some programs, and which of their operands name files."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hookline.core.tool import Capability
from hookline.policy.shell.getopt import options_in
from hookline.policy.shell.syntax import Word
from hookline.policy.shell.usages import GLOBAL_OPTIONS

# These options make a program run another, delete files or write anywhere. Kiro adds grep's -P.
_RISKY = {
    "find": re.compile(r"-(delete|exec|execdir|ok|okdir|fls|fprint0?|fprintf)$"),
    "git": re.compile(r"--(output|exec|exec-path|config-env|upload-pack|receive-pack)(?==|$)"),
    "grep": re.compile(r"-[a-zA-Z]*P|--perl"),
    "rg": re.compile(r"--(pre|hostname-bin)(?![\w-])"),
    "sort": re.compile(r"--compress"),
    "tar": re.compile(r"-[a-zA-Z]*[IF]|--(to-c|use-c|checkpoint-a|rsh-c|info-s|new-v)"),
}
_FIND_WITH_VALUE = re.compile(r"-(i?name|i?path|i?regex|newer|type|maxdepth|mindepth|user|size)")

_READERS = (
    *("cat", "head", "tail", "less", "more", "nl", "tac", "od", "xxd", "hexdump", "strings"),
    *("base64", "sort", "uniq", "cut", "diff", "cmp", "wc", "source", "."),
)
_READERS_AFTER_A_SCRIPT = ("grep", "egrep", "fgrep", "rg", "sed", "awk", "jq")


def risky_option(program: str, arguments: Sequence[Word]) -> str | None:
    """Return the first option that may make the program run code, delete or write files."""
    pattern = _RISKY.get(program)
    if program == "git":
        leading = arguments[: len(arguments) - len(without_git_options(arguments))]
        if any(word.text == "-c" for word in leading):
            return "-c"
    for before, word in pairwise([Word.plain(""), *arguments]):
        if pattern and (match := pattern.match(word.text)):
            return match[0]
        is_value = _FIND_WITH_VALUE.fullmatch(before.text) and not word.splits
        if program == "find" and not word.is_known and not is_value:
            return word.source  # It could turn out to be -delete.
    return None


def without_git_options(arguments: Sequence[Word]) -> Sequence[Word]:
    """Return git's arguments from its subcommand onwards."""
    at = 0
    while at < len(arguments) and arguments[at].known_start[:1] == "-" and not arguments[at].splits:
        takes_value = arguments[at].text in options_in(GLOBAL_OPTIONS["git"])
        if takes_value and any(word.splits for word in arguments[at + 1 : at + 2]):
            return arguments[at + 1 :]
        at += 1 + takes_value
    return arguments[at:]


def named_files(
    program: str, arguments: Sequence[Word], known_reads: list[Word] | None
) -> Iterator[tuple[Capability, Word]]:
    """Yield the files that the command probably reads or writes.

    This is a best effort that serves only denies and asks. No allow ever depends on it.
    """
    operands = [word for word in arguments if not word.text.startswith("-")]
    edits = program == "sed" and any(re.match("-[a-zA-Z]*i|--in-p", w.text) for w in arguments)
    if program in _READERS_AFTER_A_SCRIPT:
        operands = operands[1:]
    if known_reads is not None and program in (*_READERS, *_READERS_AFTER_A_SCRIPT, "git"):
        operands = known_reads
    if program in (*_READERS, *_READERS_AFTER_A_SCRIPT) or (program == "git" and known_reads):
        yield from (("fs_read", word) for word in operands)
    if edits:
        yield from (("fs_write", word) for word in operands)
