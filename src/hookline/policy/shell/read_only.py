"""The commands that only read, each with the options that are known to keep it so."""

import os
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from hookline.policy.shell.options import split_options
from hookline.policy.shell.syntax import Word

Operands = Literal["none", "text", "names", "files", "one file", "search", "revisions"]
"""`names` are paths whose content is not shown. `search` is a pattern, and then files."""


class Safe(Struct, frozen=True):
    operands: Operands
    options: str = ""
    """As `split_options` reads them."""


class Reading(Struct, frozen=True):
    paths: list[Word]
    deep: bool = False
    """Whether it also reads, or lists, what is beneath a folder."""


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

SAFE: dict[str, Safe] = {
    **dict.fromkeys(("pwd", "whoami", "groups", "tty", "uptime", "nproc"), Safe("none")),
    **dict.fromkeys(("basename", "dirname", "sleep", "seq", "cal"), Safe("text")),
    **dict.fromkeys(("which", "type"), Safe("text", "-a")),
    "command -v": Safe("text"),
    "date": Safe("text", "-u -R -I? --iso-8601? --utc"),
    "df": Safe("names", _letters("hikT")),
    "free": Safe("none", _letters("bghkm")),
    "id": Safe("text", _letters("Ggnu")),
    "lsb_release": Safe("none", _letters("acdirs")),
    "uname": Safe("none", _letters("amnoprsv")),
    "cat": Safe("files", _letters("AETbenstv")),
    "cmp": Safe("files", "-l -s"),
    "cut": Safe("files", "-s -b= -c= -d= -f="),
    "diff": Safe("files", f"{_letters('Nbiqruwy')} -U= --brief --color?"),
    "du": Safe("names", f"{_letters('achkms')} -d= --max-depth="),
    "file": Safe("files", "-b -i --mime-type"),
    "grep": Safe("search", _GREP),  # Not -R, which follows links out of the folder.
    "head": Safe("files", "-q -n= -c= -#"),
    "ls": Safe("names", f"{_letters('1AFRSadghilnoprstu')} --color?"),
    "nl": Safe("files", "-b= -w="),
    "realpath": Safe("names"),
    "readlink": Safe("names", "-f"),
    "rg": Safe("search", _RG),
    "sort": Safe("files", f"{_letters('Vbfghnrsu')} -k= -t="),
    "stat": Safe("names", "-c= --format="),
    "tail": Safe("files", "-q -n= -c= -#"),
    "tr": Safe("text", "-c -d -s"),
    "tree": Safe("names", "-a -d -f -L= -I= -P= --dirsfirst"),
    "uniq": Safe("one file", "-c -d -i -u"),  # A second would be written.
    "wc": Safe("files", _letters("Lclmw")),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum"), Safe("files")),
    "git blame": Safe("revisions", "-e -l -s -w -L= --date= --porcelain"),
    "git branch": Safe("none", f"-a -r -v --all --remotes --show-current {_REFS}"),
    "git describe": Safe("text", "--tags --always --long --all --dirty? --abbrev? --match="),
    "git diff": Safe("revisions", f"{_DIFF} --cached --staged --check --quiet --exit-code"),
    "git log": Safe("revisions", _LOG),
    "git ls-files": Safe("names", f"{_letters('cdmosz')} --cached --others --exclude-standard"),
    "git ls-tree": Safe("text", "-d -l -r -t --name-only"),
    "git merge-base": Safe("text", "--all --is-ancestor --fork-point"),
    "git name-rev": Safe("text", "--name-only --tags"),
    "git reflog": Safe("none", "-# -n= --date="),
    "git reflog show": Safe("revisions", _LOG),
    "git remote": Safe("none", "-v"),
    "git remote show": Safe("text", "-n"),
    "git rev-list": Safe("revisions", f"{_LOG} --count --max-parents="),
    "git rev-parse": Safe("text", "-q --abbrev-ref? --short? --verify --show-toplevel --git-dir"),
    "git shortlog": Safe("revisions", "-e -n -s --all --since= --no-merges"),
    "git show": Safe("revisions", _LOG),
    "git stash list": Safe("none"),
    "git status": Safe("names", "-b -s -u? --short --branch --porcelain? --ignored"),
    "git tag": Safe("none", f"-n? {_REFS}"),
    "cargo metadata": Safe("none", "--no-deps --format-version= --locked --offline"),
    "cargo search": Safe("text", "--limit="),
    "cargo tree": Safe("none", "-d -e= -i= -p= --depth= --duplicates --workspace"),
    **{f"npm {verb}": Safe("text", _NPM) for verb in ("list", "ls", "outdated", "search")},
    **{f"npm {verb}": Safe("text", "--json") for verb in ("view", "info", "show")},
    "npm audit": Safe("none", f"{_NPM} --audit-level="),
    **{
        f"docker {verb}": Safe(
            "text", "-a -q -n= -t --all --format= --filter= --tail= --since= --no-stream"
        )
        for verb in ("ps", "images", "inspect", "logs", "top", "stats", "port", "history", "diff")
    },
    **{
        f"kubectl {v}": Safe("text", _KUBECTL)
        for v in ("get", "describe", "logs", "top", "explain")
    },
    **dict.fromkeys(("rustup show", "rustup which"), Safe("text")),
    **dict.fromkeys(("cargo locate-project", "npm whoami", "docker info"), Safe("none")),
    **dict.fromkeys(("kubectl cluster-info", "kubectl api-resources"), Safe("none")),
    **{
        f"{program} {word}": Safe("none", "--client")
        for program in ("git", "cargo", "docker", "kubectl", "rustup")
        for word in ("version", "--version")
    },
    "npm --version": Safe("none"),
}

_FIND_TESTS = ("-print", "-print0", "-prune", "-empty", "-quit", "-depth", "-executable", "-not")
_FIND_JOINTS = ("-o", "-or", "-a", "-and", "!", "(", ")")
_FIND_WITH_VALUE = (
    *("-name", "-iname", "-path", "-ipath", "-regex", "-iregex", "-type", "-size", "-perm"),
    *("-maxdepth", "-mindepth", "-mtime", "-mmin", "-newer", "-user", "-printf"),
)
_HERE = Word.plain(".")


def reading_of(words: Sequence[Word]) -> Reading | None:
    """What the command reads, or None if it may do more than read."""
    if words[0].literal in ("echo", "printf"):
        return Reading([])
    if words[0].literal == "find":
        return _find(words[1:])
    if [word.literal for word in words[:2]] == ["git", "--no-pager"]:
        words = [words[0], *words[2:]]
    if [word.literal for word in words[:2]] == ["git", "-C"] and len(words) > 3:
        return _git_in(
            words[2], reading_of([words[0], *words[3:]]) if words[3].text != "-C" else None
        )
    for length in (3, 2, 1):
        name = " ".join(str(word.literal).replace(" ", "\0") for word in words[:length])
        if name in SAFE and len(words) >= length:
            split = split_options(words[length:], SAFE[name].options)
            return _reading(name, split.options, split.operands) if split else None
    return None


def _git_in(folder: Word, reading: Reading | None) -> Reading | None:
    if not reading or any(not w.literal or "~" in w.bare[:1] for w in (folder, *reading.paths)):
        return None
    return Reading(
        [folder, *(Word.plain(os.path.join(folder.text, w.text)) for w in reading.paths)]
    )


def _reading(name: str, options: dict[str, str], operands: list[Word]) -> Reading | None:
    if not _has_safe_operands(name, options, operands):
        return None
    deep = name in ("rg", "du", "tree", "diff") or (name, "-R" in options) == ("ls", True)
    deep |= name == "grep" and "-r" in options
    match SAFE[name].operands:
        case "none" | "text":
            return Reading([])
        case "search" if options.keys().isdisjoint({"-e", "--files"}):
            if operands and operands[0].is_glob:  # It could become a pattern and some files.
                return None
            operands = operands[1:]
        case "revisions":  # `HEAD:path` shows that path.
            operands += [Word.plain(w.text.rpartition(":")[2]) for w in operands if ":" in w.text]
    lists_here = (deep or name == "ls") and not operands
    return Reading([_HERE] if lists_here else [w for w in operands if w.text != "-"], deep)


def _has_safe_operands(name: str, options: dict[str, str], operands: list[Word]) -> bool:
    kind, texts = SAFE[name].operands, " ".join(word.text for word in operands).lower()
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
    """For a secret, to an address, or to a template's file."""
    output = options.get("-o", "") + options.get("--output", "")
    return "secret" in operands or ":" in operands or "file" in output


def _find(arguments: Sequence[Word]) -> Reading | None:
    paths, words = [], iter(arguments)
    for word in words:
        if word.literal in _FIND_WITH_VALUE:
            value = next(words, None)
            if value is None or value.splits or value.is_glob:
                return None
        elif word.literal not in (*_FIND_TESTS, *_FIND_JOINTS):
            if word.splits or word.known_start[:1] in ("", "-"):
                return None
            paths.append(word)
    return Reading(paths or [_HERE], deep=True)
