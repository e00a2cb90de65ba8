"""Lists the read-only commands, each with the options that are known to keep it read-only."""

import os
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from hookline.policy.shell.options import split_options
from hookline.policy.shell.syntax import Word

Operands = Literal["none", "text", "names", "files", "one file", "search", "revisions"]
"""What a command's operands are.

`names` are paths whose content is not shown. `search` is a pattern that is followed by files.
"""


class ReadOnlyUsage(Struct, frozen=True):
    """The operands and options with which a command is read-only."""

    operands: Operands
    options: str = ""
    """The permitted options, in the notation of `split_options`."""


class FilesRead(Struct, frozen=True):
    """The paths that a read-only command reads."""

    paths: list[Word]
    deep: bool = False
    """Whether the command also reads or lists what is under a folder."""


def _letters(letters: str) -> str:
    return " ".join(f"-{letter}" for letter in letters)


_GREP = f"{_letters('EFGHILabchilnoqrsvwxz')} -e= -m= -A= -B= -C= -# --color? --include= "
_GREP += "--exclude= --exclude-dir= --line-number --ignore-case --count --files-with-matches"
_RG = f"{_letters('FHINSUclinoqsvwx')} -e= -g= -t= -T= -m= -A= -B= -C= --color= --glob= --type= "
_RG += "--files --hidden --no-ignore --no-heading --line-number --count --json --files-with-matches"
_DIFF = "-p -s -w -b -z -M? -U? --patch --stat? --numstat --shortstat --summary --name-only "
_DIFF += "--name-status --color? --no-color --no-ext-diff --word-diff? --unified= --diff-filter= "
_LOG = f"{_DIFF} -# -i -n= -S= -G= --max-count= --skip= --oneline --graph --decorate? --all "
_LOG += "--pretty? --format? --date= --since= --until= --after= --before= --author= --grep= "
_LOG += "--reverse --merges --no-merges --first-parent --follow --abbrev-commit --left-right "
_REFS = "--sort= --format= --contains? --merged? --no-merged? --points-at= --color? -l --list"
_KUBECTL = "-A -n= -l= -o= -c= --all-namespaces --namespace= --selector= --output= --tail= --since="
_NPM = "-g -l --json --long --all --global --depth= --omit="

READ_ONLY_COMMANDS: dict[str, ReadOnlyUsage] = {
    **dict.fromkeys(("pwd", "whoami", "groups", "tty", "uptime", "nproc"), ReadOnlyUsage("none")),
    **dict.fromkeys(("basename", "dirname", "sleep", "seq", "cal"), ReadOnlyUsage("text")),
    **dict.fromkeys(("which", "type"), ReadOnlyUsage("text", "-a")),
    "command -v": ReadOnlyUsage("text"),
    "date": ReadOnlyUsage("text", "-u -R -I? --iso-8601? --utc"),
    "df": ReadOnlyUsage("names", _letters("hikT")),
    "free": ReadOnlyUsage("none", _letters("bghkm")),
    "id": ReadOnlyUsage("text", _letters("Ggnu")),
    "lsb_release": ReadOnlyUsage("none", _letters("acdirs")),
    "uname": ReadOnlyUsage("none", _letters("amnoprsv")),
    "cat": ReadOnlyUsage("files", _letters("AETbenstv")),
    "cmp": ReadOnlyUsage("files", "-l -s"),
    "cut": ReadOnlyUsage("files", "-s -b= -c= -d= -f="),
    "diff": ReadOnlyUsage("files", f"{_letters('Nbiqruwy')} -U= --brief --color?"),
    "du": ReadOnlyUsage("names", f"{_letters('achkms')} -d= --max-depth="),
    "file": ReadOnlyUsage("files", "-b -i --mime-type"),
    "grep": ReadOnlyUsage("search", _GREP),  # -R is left out, since it follows links.
    "head": ReadOnlyUsage("files", "-q -n= -c= -#"),
    "ls": ReadOnlyUsage("names", f"{_letters('1AFRSadghilnoprstu')} --color?"),
    "nl": ReadOnlyUsage("files", "-b= -w="),
    "realpath": ReadOnlyUsage("names"),
    "readlink": ReadOnlyUsage("names", "-f"),
    "rg": ReadOnlyUsage("search", _RG),
    "sort": ReadOnlyUsage("files", f"{_letters('Vbfghnrsu')} -k= -t="),
    "stat": ReadOnlyUsage("names", "-c= --format="),
    "tail": ReadOnlyUsage("files", "-q -n= -c= -#"),
    "tr": ReadOnlyUsage("text", "-c -d -s"),
    "tree": ReadOnlyUsage("names", "-a -d -f -L= -I= -P= --dirsfirst"),
    "uniq": ReadOnlyUsage("one file", "-c -d -i -u"),  # It would write to a second file.
    "wc": ReadOnlyUsage("files", _letters("Lclmw")),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum"), ReadOnlyUsage("files")),
    "git blame": ReadOnlyUsage("revisions", "-e -l -s -w -L= --date= --porcelain"),
    "git branch": ReadOnlyUsage("none", f"-a -r -v --all --remotes --show-current {_REFS}"),
    "git describe": ReadOnlyUsage(
        "text", "--tags --always --long --all --dirty? --abbrev? --match="
    ),
    "git diff": ReadOnlyUsage(
        "revisions", f"{_DIFF} --cached --staged --check --quiet --exit-code"
    ),
    "git log": ReadOnlyUsage("revisions", _LOG),
    "git ls-files": ReadOnlyUsage(
        "names", f"{_letters('cdmosz')} --cached --others --exclude-standard"
    ),
    "git ls-tree": ReadOnlyUsage("text", "-d -l -r -t --name-only"),
    "git merge-base": ReadOnlyUsage("text", "--all --is-ancestor --fork-point"),
    "git name-rev": ReadOnlyUsage("text", "--name-only --tags"),
    "git reflog": ReadOnlyUsage("none", "-# -n= --date="),
    "git reflog show": ReadOnlyUsage("revisions", _LOG),
    "git remote": ReadOnlyUsage("none", "-v"),
    "git remote show": ReadOnlyUsage("text", "-n"),
    "git rev-list": ReadOnlyUsage("revisions", f"{_LOG} --count --max-parents="),
    "git rev-parse": ReadOnlyUsage(
        "text", "-q --abbrev-ref? --short? --verify --show-toplevel --git-dir"
    ),
    "git shortlog": ReadOnlyUsage("revisions", "-e -n -s --all --since= --no-merges"),
    "git show": ReadOnlyUsage("revisions", _LOG),
    "git stash list": ReadOnlyUsage("none"),
    "git status": ReadOnlyUsage("names", "-b -s -u? --short --branch --porcelain? --ignored"),
    "git tag": ReadOnlyUsage("none", f"-n? {_REFS}"),
    "cargo metadata": ReadOnlyUsage("none", "--no-deps --format-version= --locked --offline"),
    "cargo search": ReadOnlyUsage("text", "--limit="),
    "cargo tree": ReadOnlyUsage("none", "-d -e= -i= -p= --depth= --duplicates --workspace"),
    **{f"npm {verb}": ReadOnlyUsage("text", _NPM) for verb in ("list", "ls", "outdated", "search")},
    **{f"npm {verb}": ReadOnlyUsage("text", "--json") for verb in ("view", "info", "show")},
    "npm audit": ReadOnlyUsage("none", f"{_NPM} --audit-level="),
    **{
        f"docker {verb}": ReadOnlyUsage(
            "text", "-a -q -n= -t --all --format= --filter= --tail= --since= --no-stream"
        )
        for verb in ("ps", "images", "inspect", "logs", "top", "stats", "port", "history", "diff")
    },
    **{
        f"kubectl {v}": ReadOnlyUsage("text", _KUBECTL)
        for v in ("get", "describe", "logs", "top", "explain")
    },
    **dict.fromkeys(("rustup show", "rustup which"), ReadOnlyUsage("text")),
    **dict.fromkeys(("cargo locate-project", "npm whoami", "docker info"), ReadOnlyUsage("none")),
    **dict.fromkeys(("kubectl cluster-info", "kubectl api-resources"), ReadOnlyUsage("none")),
    **{
        f"{program} {word}": ReadOnlyUsage("none", "--client")
        for program in ("git", "cargo", "docker", "kubectl", "rustup")
        for word in ("version", "--version")
    },
    "npm --version": ReadOnlyUsage("none"),
}

_FIND_TESTS = ("-print", "-print0", "-prune", "-empty", "-quit", "-depth", "-executable", "-not")
_FIND_OPERATORS = ("-o", "-or", "-a", "-and", "!", "(", ")")
_FIND_WITH_VALUE = (
    *("-name", "-iname", "-path", "-ipath", "-regex", "-iregex", "-type", "-size", "-perm"),
    *("-maxdepth", "-mindepth", "-mtime", "-mmin", "-newer", "-user", "-printf"),
)
_HERE = Word.plain(".")


def files_read_by(words: Sequence[Word]) -> FilesRead | None:
    """Return what the command reads, or None if it may do more than read."""
    if words[0].literal in ("echo", "printf"):
        return FilesRead([])
    if words[0].literal == "find":
        return _find(words[1:])
    if [word.literal for word in words[:2]] == ["git", "--no-pager"]:
        words = [words[0], *words[2:]]
    if [word.literal for word in words[:2]] == ["git", "-C"] and len(words) > 3:
        if words[3].text == "-C":
            return None
        return _git_in(words[2], files_read_by([words[0], *words[3:]]))
    for length in (3, 2, 1):
        name = " ".join(str(word.literal).replace(" ", "\0") for word in words[:length])
        if name in READ_ONLY_COMMANDS and len(words) >= length:
            split = split_options(words[length:], READ_ONLY_COMMANDS[name].options)
            return _reading(name, split.options, split.operands) if split else None
    return None


def _git_in(folder: Word, reading: FilesRead | None) -> FilesRead | None:
    """Return `reading` with its paths placed under the folder that `git -C` names."""
    if not reading or any(not w.literal or "~" in w.bare[:1] for w in (folder, *reading.paths)):
        return None
    return FilesRead(
        [folder, *(Word.plain(os.path.join(folder.text, w.text)) for w in reading.paths)]
    )


def _reading(name: str, options: dict[str, str], operands: list[Word]) -> FilesRead | None:
    if not _has_safe_operands(name, options, operands):
        return None
    deep = name in ("rg", "du", "tree", "diff") or (name == "ls" and "-R" in options)
    deep |= name == "grep" and "-r" in options
    match READ_ONLY_COMMANDS[name].operands:
        case "none" | "text":
            return FilesRead([])
        case "search" if options.keys().isdisjoint({"-e", "--files"}):
            if operands and operands[0].is_glob:  # It could become a pattern and some files.
                return None
            operands = operands[1:]
        case "revisions":  # `HEAD:path` shows that path.
            operands += [Word.plain(w.text.rpartition(":")[2]) for w in operands if ":" in w.text]
    lists_here = (deep or name == "ls") and not operands
    return FilesRead([_HERE] if lists_here else [w for w in operands if w.text != "-"], deep)


def _has_safe_operands(name: str, options: dict[str, str], operands: list[Word]) -> bool:
    kind, texts = (
        READ_ONLY_COMMANDS[name].operands,
        " ".join(word.text for word in operands).lower(),
    )
    if name in ("git branch", "git tag") and options.keys() & {"-l", "--list"}:
        kind = "text"
    if name == "date":  # Any other operand sets the clock.
        return all(word.known_start.startswith("+") for word in operands)
    if name.startswith(("kubectl", "npm", "git remote")) and _reaches_out(texts, options):
        return False
    if kind in ("none", "one file"):
        return len(operands) <= (kind == "one file") and not any(w.is_glob for w in operands)
    if kind == "text":
        return all(word.literal is not None for word in operands) or " " not in name
    return True


def _reaches_out(operands: str, options: dict[str, str]) -> bool:
    """Tell whether the arguments name a secret, a remote address or a template file."""
    output = options.get("-o", "") + options.get("--output", "")
    return "secret" in operands or ":" in operands or "file" in output


def _find(arguments: Sequence[Word]) -> FilesRead | None:
    paths, words = [], iter(arguments)
    for word in words:
        if word.literal in _FIND_WITH_VALUE:
            value = next(words, None)
            if value is None or value.splits or value.is_glob:
                return None
        elif word.literal not in (*_FIND_TESTS, *_FIND_OPERATORS):
            if word.splits or word.known_start[:1] in ("", "-"):
                return None
            paths.append(word)
    return FilesRead(paths or [_HERE], deep=True)
