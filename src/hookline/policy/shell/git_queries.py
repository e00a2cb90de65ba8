"""Works out, from the words of a git command that only reads, which files it may show."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from hookline.policy.shell.syntax import SimpleCommand, Word

_EXCLUSION = re.compile(r":(?:!|\^|\(exclude\))(.+)")
_PRINTS_A_COMMIT = re.compile(
    r"git( -C [^\s]+)? "
    r"(merge-base( --fork-point)?( \w[\w./~^-]*){1,2}"
    r"|rev-parse( --short)? (HEAD[~^0-9]*|--verify \w[\w./~^-]*))"
)
_REST_OF_A_RANGE = re.compile(r"(\.\.\.?\w[\w/~^-]*)?")
_PATCH_OPTIONS = {"-p", "-u", "-U", "-W", "--patch", "--unified", "--binary", "--word-diff"}
_PATCH_OPTIONS |= {"--color-words", "--function-context", "--check"}
_SUMMARY_OPTIONS = {"-s", "--no-patch", "--stat", "--numstat", "--shortstat", "--name-only"}
_SUMMARY_OPTIONS |= {"--name-status", "--summary", "--compact-summary", "--raw", "--quiet"}


class GitQuery(Struct, frozen=True):
    """Where a read-only git command runs, and the files whose content it may show."""

    folder: str
    """The folder that `-C` leads to, or an empty string."""
    shows_files: bool = False
    """Whether it prints lines of every file that its pathspecs select."""
    operands: Sequence[str] = ()
    """The operands before any `--`, each of which is a revision or a pathspec."""
    pathspecs: Sequence[str] = ()
    """The operands after `--`."""
    excluded: Sequence[str] = ()
    """The paths of the pathspecs such as `:!path`."""
    objects: Sequence[str] = ()
    """The paths of the operands such as `HEAD:path`, which start at the top of the repository."""
    has_dashes: bool = False


def is_commit_id(word: Word) -> bool:
    """Tell whether the word is like `$(git merge-base A B)`, which cannot become an option."""
    if len(word.scripts) != 1:
        return False
    first, *rest = [piece for piece in word.pieces if piece.text]
    ending = "".join(piece.text for piece in rest)
    if not first.text.startswith(("$(", "`")) or first.kind not in ("value", "fields"):
        return False
    pipelines = (pipeline for statement in word.scripts[0] for pipeline in statement.pipelines)
    stages = (stage for pipeline in pipelines for stage in pipeline.stages)
    return bool(_REST_OF_A_RANGE.fullmatch(ending)) and all(
        isinstance(stage, SimpleCommand) and _prints_a_commit(stage) for stage in stages
    )


def _prints_a_commit(command: SimpleCommand) -> bool:
    texts = [word.literal or "" for word in command.words]
    redirects = {(r.descriptor, r.operator, r.target.literal) for r in command.redirects}
    return (
        not command.assignments
        and redirects <= {("2", ">", "/dev/null")}
        and all(text and " " not in text for text in texts)
        and bool(_PRINTS_A_COMMIT.fullmatch(" ".join(texts)))
    )


def paths_named(operands: Sequence[Word]) -> list[Word]:
    """Return the operands that may name a file to read, with the `path` of each `HEAD:path`."""
    kept = [word for word in operands if not _EXCLUSION.fullmatch(word.literal or "")]
    inner = (word.text.rpartition(":")[2] for word in kept if ":" in word.text)
    return [*kept, *(Word.plain(text.lstrip("/") or ".") for text in inner)]


def git_query(
    name: str,
    folder: str,
    words: Sequence[Word],
    options: Mapping[str, str],
    operands: Sequence[Word],
) -> GitQuery:
    """Describe the command `name`. `operands` are those of its `words` that are no pattern."""
    is_known = all(word.is_known and not word.bare.startswith("~") for word in operands)
    dashes = next((at for at, word in enumerate(words) if word.text == "--"), len(words))
    after_dashes = set(words[dashes:])
    before, pathspecs, excluded, objects = [], [], [], []
    for word in operands:
        if exclusion := _EXCLUSION.fullmatch(word.text):
            excluded.append(exclusion[1])
        elif word in after_dashes:
            pathspecs.append(word.text)
        else:
            before.append(word.text)
            if named := re.fullmatch(r"(?::[0-3]|[^:]*):(.*)", word.text, re.DOTALL):
                objects.append(named[1])
    shows_files = _shows_files(name, options)
    is_search = any(text.startswith(":/") or "{" in text for text in before)
    if name == "git show" and before and len(objects) == len(before) and not is_search:
        shows_files = False
    if not is_known or "--follow" in options:
        return GitQuery(folder, _shows_files(name, options) or name == "git show", objects=objects)
    return GitQuery(folder, shows_files, before, pathspecs, excluded, objects, bool(after_dashes))


def _shows_files(name: str, options: Mapping[str, str]) -> bool:
    if name == "git grep":
        return True
    if name in ("git diff", "git show") and _SUMMARY_OPTIONS.isdisjoint(options):
        return True
    has_patches = name in ("git diff", "git show", "git log", "git reflog show", "git stash show")
    return has_patches and not _PATCH_OPTIONS.isdisjoint(options)
