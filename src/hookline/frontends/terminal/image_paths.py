"""Turns the path of an image that was dragged into the terminal into a mention of it."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

_SUFFIX = r"\.(?i:png|jpe?g|gif|webp)"
IMAGE_MENTION = re.compile(rf'@"/(?:[^"\n]*/)?([^"/\n]+{_SUFFIX})"')
"""Matches what `mention_of` returns. Its group is the file's name."""

# Terminals put the path in quotes, escape it with backslashes, or write it as a URL.
_DRAGGED = re.compile(
    rf"""(?P<gap>\s*)(?:
        '(?P<single>/(?:[^'\n]|'\\''|'"'"'){{1,1000}}{_SUFFIX})'
      | "(?P<double>/[^"\n]{{1,1000}}{_SUFFIX})"
      | file://(?:localhost)?(?P<url>/\S{{1,3000}}{_SUFFIX})
      | (?P<escaped>~?/(?:\\.|[^ \t\n\\]){{1,1000}}{_SUFFIX})
    )(?!\S)""",
    re.VERBOSE,
)


def mention_of(image: Path) -> str:
    return f'@"{image}"'


def with_images_mentioned(text: str) -> str:
    """Return `text` with a mention in place of each path to an image at its start.

    A path further in is left alone, since it may be part of a log or of source code.
    """
    if re.fullmatch(rf"/.*{_SUFFIX}", bare := text.strip()) and _can_mention(bare):
        return text.replace(bare, mention_of(Path(bare)))  # Some terminals quote nothing.
    mentions, end = "", 0
    while (dragged := _DRAGGED.match(text, end)) and _can_mention(path := _path_in(dragged)):
        mentions, end = mentions + dragged["gap"] + mention_of(Path(path)), dragged.end()
    return mentions + text[end:]


def _path_in(dragged: re.Match[str]) -> str:
    if dragged["single"]:
        return shlex.split(dragged[0])[0]
    if dragged["url"]:
        return unquote(dragged["url"])
    return dragged["double"] or os.path.expanduser(re.sub(r"\\(.)", r"\1", dragged["escaped"]))


def _can_mention(path: str) -> bool:
    return '"' not in path and os.path.isfile(path)
