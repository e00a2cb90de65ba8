r"""Specializes a regex to one text that it matches, so that globs can express what is left.

For `bun a.ts -v`, the regex `bun (run )?[a-z]+\.ts( .*)?` becomes `bun a\.ts .*`.
"""

from hookline.upgrade.proof.syntax import Chars, Choice, Repeat, Sequence, Tree, literal

_Reached = dict[int, tuple[Tree, ...]]
"""For each position in the text that a match can reach, the first way that was found to it."""


def specialized(tree: Tree, text: str) -> Tree:
    """Return `tree` with the choices that `text` makes, and with its wildcards left open.

    Assertions are not tested, so the result is a guess that the caller must prove.
    """
    return Sequence(_advance(tree, text, {0: ()}).get(len(text), literal(text).items))


def is_wildcard(tree: Tree) -> bool:
    """Tell whether `tree` repeats almost any character, as a glob's `*` does."""
    match tree:
        case Repeat(Chars(_, classes, negated), _, None):
            return negated or bool(classes & set("SDW"))
    return False


def _advance(tree: Tree, text: str, reached: _Reached) -> _Reached:
    match tree:
        case Chars():
            fits = (at for at in reached if at < len(text) and text[at] in tree)
            return {at + 1: (*reached[at], Chars(frozenset(text[at]))) for at in fits}
        case Sequence(items):
            for item in items:
                reached = _advance(item, text, reached)
            return reached
        case Choice(options):
            each = (_advance(option, text, reached) for option in reversed(options))
            return {at: way for found in each for at, way in found.items()}
        case Repeat(Chars() as chars, least) if is_wildcard(tree):
            ends: _Reached = {}
            for start, way in sorted(reached.items(), reverse=True):
                stop = next((n for n in range(start, len(text)) if text[n] not in chars), len(text))
                ends = dict.fromkeys(range(start + least, stop + 1), (*way, tree)) | ends
            return ends
        case Repeat():
            return _repeated(tree, text, reached)
    return {at: (*way, tree) for at, way in reached.items()}


def _repeated(tree: Repeat, text: str, reached: _Reached) -> _Reached:
    for _ in range(tree.least):
        reached = _advance(tree.item, text, reached)
    # Optional arguments stay open, though this text has none.
    unused = (Repeat(tree.item, 0, 1),) if not tree.least and _has_wildcard(tree.item) else ()
    ends = {at: (*way, *unused) for at, way in reached.items()}
    for _ in range(len(text) if tree.most is None else tree.most - tree.least):
        found = _advance(tree.item, text, reached)
        if not (reached := {at: way for at, way in found.items() if at not in ends}):
            break
        ends |= reached
    return ends


def _has_wildcard(tree: Tree) -> bool:
    match tree:
        case Sequence(parts) | Choice(parts):
            return any(map(_has_wildcard, parts))
        case Repeat(item):
            return is_wildcard(tree) or _has_wildcard(item)
    return False
