"""Tells whether a regex is too large to compile.

The `regex` package copies what is repeated once for each required repeat, with no limit and no
timeout, so `(a{9999}){999}` takes gigabytes.
"""

import re

from hookline.core.lazy_pattern import LazyPattern

_MOST_COPIES = 200_000
_REPEAT = r"\{(?P<count>\d+)(?:,\d*)?\}\+?|(?P<plus>\+)\+?"
_TOKEN = LazyPattern(rf"\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]?|{_REPEAT}|.", re.DOTALL)
_MAY_HIDE_GROUPS = LazyPattern(r"\(\?(?:#|[\w-]*(?:x|V1))")  # Comments, and sets within sets.


def repeats_too_often(pattern: str) -> bool:
    """Tell whether compiling `pattern` would make too many copies of what it repeats."""
    if _MAY_HIDE_GROUPS.search(pattern):
        bare = (re.sub(blank, "", pattern) for blank in (r"\s", r"\s|#.*"))
        return any(map(_is_too_large_if_all_nest, bare))
    groups, last = [0], 0  # The size of each open group, and of what a repeat would apply to.
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[0] == ")" and len(groups) > 1:
            last = added = groups.pop() + 1
        elif token.lastgroup:
            added = last * _required(token)
        else:
            last = added = 1 + len(token[0]) // 8  # A long set is larger than a letter.
        groups[-1] += added
        if groups[-1] > _MOST_COPIES:
            return True
    return False


def _is_too_large_if_all_nest(pattern: str) -> bool:
    size = len(pattern)
    for repeat in re.finditer(_REPEAT, pattern):
        size *= _required(repeat) + 1
        if size > _MOST_COPIES:
            return True
    return False


def _required(repeat: re.Match[str]) -> int:
    return 1 if repeat["plus"] else int(repeat["count"].lstrip("0")[:9] or 0)
