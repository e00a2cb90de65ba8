"""Tells whether a command only reads, and if so, what it reads."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from hookline.core.globs import expand_braces
from hookline.policy.shell import scripts
from hookline.policy.shell.getopt import Arguments, split_options
from hookline.policy.shell.git_queries import GitQuery, git_query, is_commit_id, paths_named
from hookline.policy.shell.read_only_commands import READ_ONLY_COMMANDS
from hookline.policy.shell.searches import FindSearch, GrepSearch, RipgrepSearch, Search
from hookline.policy.shell.syntax import Word

_ONLY_PRINTS = {
    "sed": scripts.sed_only_prints,
    "awk": scripts.awk_only_prints,
    "jq": scripts.jq_only_prints,
}
_FILTER_WITH_BRACES = re.compile(r"--(include|exclude|exclude-dir)=[\w.*-]*\{[\w.*,-]+\}")
_RUNS_GPG = re.compile(r"%[-+ ]?G|(%\(|^-?(v(ersion)?:)?)\*?signature")
_TAIL_FOLLOWS = re.compile(r"[-+][0-9]*[bcl]?f")
"""The obsolete forms of `tail -f`, such as `-cf` and `+5f`. They count only as the first word."""
_FIND_TESTS = ("-print", "-print0", "-prune", "-empty", "-quit", "-depth", "-executable", "-not")
_FIND_OPERATORS = ("-o", "-or", "-a", "-and", "!", "(", ")")
_FIND_WITH_VALUE = (
    *("-name", "-iname", "-path", "-ipath", "-regex", "-iregex", "-type", "-size", "-perm"),
    *("-maxdepth", "-mindepth", "-mtime", "-mmin", "-newer", "-user", "-printf"),
)
_HERE = Word.plain(".")


class FilesRead(Struct, frozen=True):
    """What a read-only command reads."""

    paths: list[Word]
    search: Search | None = None
    """What the command reaches under a folder, or None if it is not recursive."""
    git: GitQuery | None = None
    """What the command asks of a repository, if it is git."""


def files_read_by(words: Sequence[Word], home: Path | None = None) -> FilesRead | None:
    """Return what the command reads, or None if it may do more than read.

    Pass `home` only if ripgrep has no configuration file, which could widen its search.
    """
    if words[0].literal in ("echo", "printf"):
        return FilesRead([])
    if words[0].literal == "find":
        return _find(words[1:])
    if words[0].literal == "git":
        return _git(words[1:])
    if words[0].literal == "tail" and words[1:] and _TAIL_FOLLOWS.fullmatch(words[1].text):
        return None
    usage = _usage([part for word in words for part in _with_filters_expanded(word)])
    if not usage:
        return None
    name, arguments = usage
    if READ_ONLY_COMMANDS[name].operands == "script":
        return _script(name, words[1:], arguments)
    paths = _paths(name, arguments)
    if paths is None:
        return None
    search = _search(name, arguments, home)
    if search and not all(word.is_known or _has_filters(word) for word in words):
        search = Search(follows_links=search.follows_links)  # A filter could be anything.
    return FilesRead(paths or ([_HERE] if search or name == "ls" else []), search)


def _usage(words: Sequence[Word]) -> tuple[str, Arguments] | None:
    """Return the command's name in the list and its arguments, if they are all safe."""
    for length in (3, 2, 1):
        name = " ".join(str(word.literal).replace(" ", "\0") for word in words[:length])
        if name in READ_ONLY_COMMANDS and len(words) >= length:
            split = split_options(words[length:], READ_ONLY_COMMANDS[name].options)
            is_safe = split and _has_safe_operands(name, split.options, split.operands)
            return (name, split) if split and is_safe else None
    return None


def _has_filters(word: Word) -> bool:
    return bool(word.splits and _FILTER_WITH_BRACES.fullmatch(word.bare)) and len(word.text) < 200


def _with_filters_expanded(word: Word) -> list[Word]:
    """Expand `--include=*.{c,h}` as bash would. Any other word stays as it is."""
    return list(map(Word.plain, expand_braces(word.text))) if _has_filters(word) else [word]


def _paths(name: str, arguments: Arguments) -> list[Word] | None:
    """Return the operands that are paths, or None if that cannot be told."""
    operands = arguments.operands
    match READ_ONLY_COMMANDS[name].operands:
        case "none" | "text":
            return []
        case "search" if arguments.options.keys().isdisjoint({"-e", "--regexp", "--files"}):
            if operands and (operands[0].is_glob or operands[0].splits):
                return None  # It could become a pattern and some files.
            operands = operands[1:]
    return [word for word in operands if word.text != "-"]


def _search(name: str, arguments: Arguments, home: Path | None) -> Search | None:
    """Return what the command reaches under a folder, or None if it is not recursive."""
    given = arguments.options.keys()
    if name.endswith("grep"):
        follows_links = bool(given & {"-R", "--dereference-recursive"})
        if follows_links or given & {"-r", "--recursive"}:
            return GrepSearch(arguments.in_order, follows_links=follows_links)
    if name == "rg" and home:
        return RipgrepSearch(arguments.in_order, home)
    if name in ("rg", "diff"):
        return Search(follows_links=name == "diff" or bool(given & {"-L", "--follow"}))
    return Search() if name in ("du", "tree") or (name == "ls" and "-R" in given) else None


def _script(name: str, words: Sequence[Word], arguments: Arguments) -> FilesRead | None:
    """Return the files of a sed, awk or jq whose scripts only print."""
    # Some versions take an option after an operand for a file, and then find another script.
    in_front = split_options(words, READ_ONLY_COMMANDS[name].options, in_front=True)
    if not in_front or in_front.in_order != arguments.in_order:
        return None
    if not all(word.is_known for word in words):
        return None
    files = arguments.operands
    texts: list[str | None] = [
        value for option, value in arguments.in_order if option in ("-e", "--expression")
    ]
    if name != "sed" or not texts:
        texts, files = [files[0].literal if files else None], files[1:]
    if not all(text is not None and _ONLY_PRINTS[name](text) for text in texts):
        return None
    if any(word.is_glob for word in words if word.text.startswith("-")):
        return None
    if any(word.text.startswith("/inet") for word in files):  # To gawk, this is a socket.
        return None
    return FilesRead([word for word in files if word.text != "-"])


def _git(words: Sequence[Word]) -> FilesRead | None:
    """Return what git reads, given the words after its name."""
    folder = ""
    while words and words[0].literal in ("-C", "-P", "--no-pager", "--no-optional-locks"):
        if words[0].literal == "-C":
            if len(words) < 2 or not _is_plain_path(words[1]):
                return None
            folder, words = os.path.join(folder, words[1].text), words[1:]
        words = words[1:]
    commits = {word: Word.plain("HEAD") for word in words if is_commit_id(word)}
    words = [commits.get(word, word) for word in words]
    usage = _usage([Word.plain("git"), *words])
    if not usage:
        return None
    name, arguments = usage
    # An option would take the next word as its value if the substitution printed nothing.
    if not set(commits.values()) <= set(arguments.operands):
        return None
    # Git may take for an option what looks like a value here.
    if any(_RUNS_GPG.search(value) or value.startswith("--") for _, value in arguments.in_order):
        return None
    # `git blame -- FILE REVISION` reads options in the revision's place, even after the dashes.
    later = arguments.operands[1:] if name == "git blame" else []
    if any(word.known_start[:1] in ("", "-") for word in later):
        return None
    operands = _paths(name, arguments)
    if operands is None:
        return None
    paths = paths_named(operands)
    if folder:
        if not all(map(_is_plain_path, paths)):
            return None
        texts = (folder, *(os.path.join(folder, word.text) for word in paths))
        paths = list(map(Word.plain, texts))
    return FilesRead(paths, git=git_query(name, folder, words, arguments.options, operands))


def _is_plain_path(word: Word) -> bool:
    return bool(word.literal) and not word.bare.startswith("~")


def _has_safe_operands(name: str, options: dict[str, str], operands: list[Word]) -> bool:
    kind = READ_ONLY_COMMANDS[name].operands
    texts = " ".join(word.text for word in operands).lower()
    if name in ("git branch", "git tag") and options.keys() & {"-l", "--list"}:
        kind = "text"
    if name == "date":  # Any other operand sets the clock.
        return all(word.known_start.startswith("+") for word in operands)
    if name.startswith(("kubectl", "npm", "git remote")) and _may_leak(texts, options):
        return False
    if kind in ("none", "one file"):
        return len(operands) <= (kind == "one file") and not any(w.is_glob for w in operands)
    if kind == "text":
        return all(word.literal is not None for word in operands) or " " not in name
    return True


def _may_leak(operands: str, options: dict[str, str]) -> bool:
    """Tell whether the arguments name a secret, a remote address or a template file."""
    output = options.get("-o", "") + options.get("--output", "")
    return "secret" in operands or ":" in operands or "file" in output


def _find(arguments: Sequence[Word]) -> FilesRead | None:
    paths, names, words = [], [], iter(arguments)
    # A `-name` limits what is printed unless it is negated, or an action comes before it.
    previous, has_printed = "", False
    for word in words:
        if word.literal in _FIND_WITH_VALUE:
            value = next(words, None)
            if value is None or value.splits or value.is_glob:
                return None
            limits = value.is_known and previous not in ("!", "-not") and not has_printed
            if word.text in ("-name", "-iname") and limits:
                names.append(value.text)
        elif word.literal not in (*_FIND_TESTS, *_FIND_OPERATORS):
            if word.splits or word.known_start[:1] in ("", "-"):
                return None
            paths.append(word)
        previous = word.text
        has_printed |= previous.startswith("-print")
    has_alternatives = any(word.text in ("-o", "-or", "(", ",") for word in arguments)
    return FilesRead(paths or [_HERE], FindSearch([] if has_alternatives else names))
