"""Cuts text into chunks of whole lines, at headings and blank lines where it can."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BYTES_IN_A_WORD = 10
"""Text with few spaces counts as one word for this many bytes."""
_HEADING = re.compile(r" {0,3}#{1,6}\s")
_FENCE = re.compile(r"\s*(?:```|~~~)")


class Passage(NamedTuple):
    """Some consecutive lines of a text, counted from 1."""

    first_line: int
    last_line: int
    text: str


class _Line(NamedTuple):
    """A line, or one piece of a line that is longer than a chunk."""

    number: int
    text: str
    words: int


def cut(text: str, *, words: int, overlap: int = 0, is_markdown: bool = False) -> Iterator[Passage]:
    """Yield passages of at most `words` words that together hold every line that is not blank."""
    words = max(words, 1)
    for section in _sections(text, words, is_markdown):
        start = end = 0
        while start < len(section):
            first_new, end = end, _end_of_chunk(section, start, words)
            if any(line.text.strip() for line in section[first_new:end]):
                yield _passage(section[start:end])
            if end == len(section):
                break
            room = min(overlap, words // 2, words - section[end].words)
            start = _start_of_overlap(section, start, end, room)


def _sections(text: str, words: int, is_markdown: bool) -> Iterator[list[_Line]]:
    """Yield the lines under each heading. A heading with no text stays with the next one."""
    section: list[_Line] = []
    has_body = is_fenced = False
    for number, line in enumerate(text.split("\n"), 1):
        if is_markdown:
            is_fenced ^= bool(_FENCE.match(line))
            if is_fenced or not _HEADING.match(line):
                has_body = has_body or bool(line.strip())
            elif has_body:
                yield section
                section, has_body = [], False
        if (count := _count_words(line)) <= words:
            section.append(_Line(number, line, count))
        else:
            section += (_Line(number, piece, words) for piece in _pieces(line, words))
    yield section


def _count_words(line: str) -> int:
    """Count a blank line as one word, so that no run of them makes a chunk of any size."""
    return max(len(line.split()), len(line.encode()) // _BYTES_IN_A_WORD, 1)


def _pieces(line: str, words: int) -> Iterator[str]:
    """Cut a long line at spaces, or anywhere if it has none."""
    start = 0
    while start < len(line):
        piece = line[start : start + words * _BYTES_IN_A_WORD]
        while (count := _count_words(piece)) > words:
            piece = piece[: max(1, len(piece) * words // count)]
        if start + len(piece) < len(line):
            piece = piece[: piece.rfind(" ") + 1] or piece
        yield piece
        start += len(piece)


def _end_of_chunk(section: list[_Line], start: int, words: int) -> int:
    """Take as many lines as fit, but end at a blank line if one is in the second half."""
    count, blank = 0, None
    for end in range(start, len(section)):
        count += section[end].words
        if count > words:
            return blank or end
        if count > words // 2 and end > start and not section[end].text.strip():
            blank = end
    return len(section)


def _start_of_overlap(section: list[_Line], start: int, end: int, room: int) -> int:
    """Step back from a chunk's end over the lines that fit in `room` words, but never over all."""
    while room > 0 and end > start + 1 and section[end - 1].words <= room:
        end -= 1
        room -= section[end].words
    return end


def _passage(lines: list[_Line]) -> Passage:
    """Join the lines, without the blank ones at either end."""
    filled = [place for place, line in enumerate(lines) if line.text.strip()]
    lines = lines[filled[0] : filled[-1] + 1]
    return Passage(lines[0].number, lines[-1].number, "\n".join(line.text for line in lines))
