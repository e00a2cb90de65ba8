"""Finds the `@path` mentions in a message, in any script and however the path is written."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path
from hookline.core.lazy_pattern import LazyPattern
from hookline.core.look_alikes import path_on_disk
from hookline.core.text import first_words

_LATIN = r"0-9A-Za-z_\u00c0-\u024f"
AT_SIGN = rf"(?<![{_LATIN}/\\@])[@\uff20](?!@)"
"""Matches the sign that starts a mention, but not one in an address, a URL or a diff."""

_LONGEST_PATH = 400
_MOST_SPACES = 8
_START = LazyPattern(AT_SIGN + r"(?=\S)")
_QUOTED = LazyPattern(r'"(.+?)"|\'(.+?)\'|`(.+?)`|“(.+?)”|\u2018(.+?)\u2019|「(.+?)」|«(.+?)»')
_BRACKETED = LazyPattern(r"[(\[{<]([^()\[\]{}<>]*\w[./][^()\[\]{}<>]+)[)\]}>](?!/)")
_PATH_LIKE = LazyPattern(r"[~$]?(?:[\w./\\-]|\*(?=[./\w]|\*/)|[(\[][\w.-]+[)\]](?=/))*[\w/]")
_MORE_OF_A_NAME = LazyPattern(r"(?!\.{3})[.+-]*[\w/]|\\[\w ]|\*+[./]\S*\w|[(\[][\w.-]+[)\]]/")
_MORE_OF_A_PATH = LazyPattern(r"\w*(?:/|\.[A-Za-z0-9])")
_ENDS_IN_LATIN = LazyPattern(rf"[{_LATIN}]\Z")
_OTHER_SCRIPT = LazyPattern(rf"[.-]?[^\W{_LATIN}]")
# Thai, Lao, Burmese, Khmer, Chinese and Japanese put no space after a word. Korean adds particles.
_UNSPACED = LazyPattern(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")
_CODE = LazyPattern(r"```.*?(?:```|\Z)", re.DOTALL)


class Mention(NamedTuple):
    """A path as the user wrote it, and the file or folder that it names, if there is one."""

    written: str
    path: Path | None


def mentions_in(message: str, root: Path) -> Iterator[Mention]:
    """Yield each mention. One that names nothing is left out if it is plainly source code."""
    code = [range(*block.span()) for block in _CODE.finditer(message)]
    end = 0
    for sign in _START.finditer(message):
        if (start := sign.end()) <= end:  # It is part of the previous path.
            continue
        rest = message[start : start + _LONGEST_PATH].splitlines()[0]
        if quoted := _QUOTED.match(rest):
            written = "".join(quoted.groups(""))
            yield Mention(written, _existing(written, root))
        elif mention := _longest_path(rest, root):
            end = start + len(mention.written)
            yield mention
        elif bracketed := _BRACKETED.match(rest):
            path = _existing(bracketed[1], root)
            if path or not any(start in block for block in code):
                yield Mention(bracketed[1], path)
        elif word := _PATH_LIKE.match(rest):
            is_decorator = rest.startswith("(", word.end())
            if not is_decorator and not any(start in block for block in code):
                yield Mention(word[0], None)


def leading_prompt_name(message: str, root: Path) -> str:
    """Return the name in an `@NAME` that starts the message, or "" if it mentions a file."""
    word = first_words(message)[0]
    if not word.startswith("@"):
        return ""
    first = next(mentions_in(message, root), None)
    return "" if first and first.path else word[1:]


def _longest_path(text: str, root: Path) -> Mention | None:
    """Return the longest start of `text` that names something, since only the disk can tell."""
    text = " ".join(text.split(" ")[: _MOST_SPACES + 1])
    for length in range(len(text), 0, -1):
        written = text[:length]
        if _may_end(written, text[length:]) and (path := _existing(written, root)):
            return Mention(written, path)
    return None


def _may_end(path: str, rest: str) -> bool:
    """Tell whether `rest` can be the sentence going on, and not more of a name that is wrong."""
    if not _MORE_OF_A_NAME.match(rest):
        return True
    if _ENDS_IN_LATIN.search(path) and "." in path and _OTHER_SCRIPT.match(rest):
        return True
    is_word_break = path[-1].isalnum() and _UNSPACED.match(rest)
    return bool(is_word_break) and not _MORE_OF_A_PATH.match(rest)


def _existing(written: str, root: Path) -> Path | None:
    """Return what `written` names: as it stands, or as a shell, a URL or Windows would mean it."""
    spellings = (
        written,
        re.sub(r"\\(.)", r"\1", re.sub(r"^\$(?:HOME|\{HOME\})(?=/)", "~", written)),
        unquote(written.removeprefix("file://")),
        written.replace("\\", "/") if written.strip("\\") else written,
    )
    for name in dict.fromkeys(spellings):
        with suppress(ToolError, ValueError):  # Several names look like it, or it holds a NUL.
            if name and os.path.exists(path := absolute_path(path_on_disk(name, root), root)):
                return path
    return None
