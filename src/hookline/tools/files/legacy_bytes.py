"""Keeps the characters of a file whole when its encoding is not known.

In Shift-JIS, GBK, Big5 and their like, the second byte of a character may look like ASCII.
"""

import re

from hookline.core.errors import ToolError
from hookline.tools.files.text_file import UNDECODABLE

UNKNOWN = "\ufffd"
"""What the model sees for a byte that is not UTF-8."""

_HIGH = r"[^\0-\x7f]"  # Bytes of another encoding can be valid UTF-8 by chance.
_SECOND_BYTE = r"[^\0-\x3f\x7f]"
_INSIDE_A_CHARACTER = re.compile(
    rf"(?<={_HIGH}){_SECOND_BYTE}"
    # GB18030 also has characters of four bytes, of which the second and fourth are digits.
    rf"|(?<={_HIGH})[0-9]{_HIGH}[0-9]|(?<={_HIGH}[0-9]){_HIGH}[0-9]|(?<={_HIGH}[0-9]{_HIGH})[0-9]"
)
_WITH_ITS_SECOND_BYTE = re.compile("[\udc80-\udcff][@-~]?")
CAUSE = (
    "The file is not UTF-8, and in an encoding such as Shift-JIS, GBK or Big5 "
    f"what follows {UNKNOWN} may be the second half of a character."
)


def may_split_a_character(text: str, span: tuple[int, int]) -> bool:
    return any(_INSIDE_A_CHARACTER.match(text, offset) for offset in span)


def with_old_bytes(lines: str, was: str) -> str:
    """Put back the bytes that the model could only copy as U+FFFD, and allow no other guess."""
    lost = UNDECODABLE.findall(was)
    added = {character for character in lines if not character.isascii()} - set(was) - {UNKNOWN}
    if added or lines.count(UNKNOWN) not in (0, len(lost)):
        raise ToolError(
            "The file is not UTF-8, so there is no telling how to encode this text. "
            "Keep the change to ASCII, or convert the file first with iconv."
        )
    remaining = iter(lost)
    restored = re.sub(UNKNOWN, lambda _: str(next(remaining)), lines)
    before, after = (_WITH_ITS_SECOND_BYTE.findall(text) for text in (was, restored))
    if not all(map(str.startswith, after, before)):
        raise ToolError(f"{CAUSE} Leave that as it is, or convert the file first with iconv.")
    return restored
