"""Finds the text that an edit means, and replaces it while disturbing nothing else.

A model writes LF, guesses at indentation, and sees U+FFFD for a byte that is not UTF-8. So its
old text only locates the place; what the edit leaves alone is copied from the file itself.
The `view` is the file's text as the model sees it.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.diff import LineMatcher
from hookline.core.errors import ToolError
from hookline.tools.files.legacy_bytes import CAUSE, may_split_a_character, with_old_bytes
from hookline.tools.files.near_misses import as_in_the_file, nearest_lines
from hookline.tools.files.text_file import UNDECODABLE, as_seen

_LINE = re.compile(r".*\n|.+")
_WORD = re.compile(r"[^ \t]+")
_NOT_INSIDE_A_WORD = r"(?!(?<=\w)\w)"
_NO_SPACES = str.maketrans("", "", " \t\r")
_LINES_NAMED = 10
_SECONDS_FOR_A_LOOSE_MATCH = 5


class Spliced(Struct, frozen=True):
    """A text after a replacement."""

    text: str
    lines: list[int]
    """The line of the old text at which each replacement starts."""
    relaxed: bool
    """Whether the match was found only by ignoring spaces and tabs."""
    look_alike: str = ""
    """How the file's text differs, if it only looked like the text that was sought."""


def replace_text(text: str, old: str, new: str, *, everywhere: bool = False) -> Spliced:
    """Replace `old` with `new`. Raises `ToolError` if it fits nowhere, or is ambiguous."""
    old, new = _with_lf(old), _with_lf(new)
    if not old:
        raise ToolError("oldStr is empty. To add text, use fs_append or fs_write.")
    if old == new:
        raise ToolError("oldStr and newStr are the same, so there is nothing to change.")
    view = as_seen(text)
    spans = _exact_spans(old, view, overlapping=not everywhere)
    relaxed = not spans
    if relaxed and old.strip():
        spans = _loose_spans(old, view, overlapping=not everywhere)
        spans = [_with_indentation(view, span) for span in spans]
    if not spans:
        if not (alike := as_in_the_file(_with_lf(view), old, new)):
            raise ToolError(f"oldStr was not found.{nearest_lines(_with_lf(view), old)}")
        spliced = replace_text(text, alike.old, alike.new, everywhere=everywhere)
        return replace(spliced, look_alike=alike.difference)
    is_utf8 = view == text
    if not is_utf8 and (halves := [span for span in spans if may_split_a_character(text, span)]):
        raise ToolError(
            f"{CAUSE} oldStr may start or end inside one at line {_line_numbers(view, halves)[0]}. "
            "Include the text around it, up to a space, or convert the file first with iconv."
        )
    if len(spans) > 1 and not everywhere:
        lines = ", ".join(map(str, _line_numbers(view, spans[:_LINES_NAMED])))
        raise ToolError(
            f"oldStr fits more than one place{', ignoring whitespace' if relaxed else ''}: "
            f"lines {lines}. Include more of the surrounding text, or set replace_all."
        )

    pieces, done = [], 0
    for start, end in spans:
        newline = newline_near(text, start) if "\n" in new else "\n"
        pieces += [text[done:start], _rewritten(text[start:end], old, new, newline, is_utf8)]
        done = end
    result = "".join([*pieces, text[done:]])
    if result == text:
        raise ToolError(
            "Nothing would change: oldStr fits only if whitespace is ignored, and the file's own "
            "is kept. To change whitespace, copy oldStr exactly."
        )
    return Spliced(result, _line_numbers(view, spans), relaxed)


def overwrite_text(text: str, new: str) -> str:
    """Return `new` with the line ends and undecodable bytes of the `text` that it replaces."""
    is_utf8 = not UNDECODABLE.search(text)
    if is_utf8 and ("\r\n" not in text or "\r\n" in new):
        return new
    if is_utf8 and text.count("\r\n") == text.count("\n"):
        return new.replace("\n", "\r\n")
    return _rewritten(text, _with_lf(as_seen(text)), _with_lf(new), newline_near(text, 0), is_utf8)


def append_text(text: str, new: str) -> str:
    if "\n" not in text and "\r\n" in new:
        return text + new
    newline = newline_near(text, len(text))
    return text + _rewritten("", "", _with_lf(new), newline, not UNDECODABLE.search(text))


def newline_near(text: str, offset: int) -> str:
    """Return the line end of the line at `offset`, or of the last line that has one."""
    end = text.find("\n", offset)
    end = end if end >= 0 else text.rfind("\n")
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _exact_spans(old: str, view: str, *, overlapping: bool) -> list[tuple[int, int]]:
    """Find `old` whatever the line ends. Of overlapping matches, a few show an ambiguity."""
    with_lf = _with_lf(view)
    crlf_offsets = [match.start() - n for n, match in enumerate(re.finditer("\r\n", view))]

    def in_view(offset: int) -> int:
        return offset + bisect_left(crlf_offsets, offset)

    spans: list[tuple[int, int]] = []
    start = with_lf.find(old)
    while start >= 0 and not (overlapping and len(spans) == _LINES_NAMED):
        spans.append((in_view(start), in_view(start + len(old))))
        start = with_lf.find(old, start + (1 if overlapping else len(old)))
    return spans


def _loose_spans(old: str, view: str, *, overlapping: bool) -> list[tuple[int, int]]:
    """Find `old` with any amount of space within and around its lines."""
    # A plain search with no spaces is linear, and leaves few lines for the pattern to try.
    bare_view, bare_old = view.translate(_NO_SPACES), old.translate(_NO_SPACES)
    if (first := bare_view.find(bare_old)) < 0:
        return []
    line_starts = [0, *(match.end() for match in re.finditer("\n", view)), len(view)]
    first_line = bare_view.count("\n", 0, first)
    last_line = bare_view.count("\n", 0, bare_view.rfind(bare_old) + len(bare_old))
    import regex  # Unlike `re`, it lets other threads run meanwhile, and it can give up.

    matches = regex.finditer(
        _loose_pattern(old),
        view,
        pos=line_starts[first_line],
        endpos=line_starts[last_line + 1],
        overlapped=overlapping,
        concurrent=True,
        timeout=_SECONDS_FOR_A_LOOSE_MATCH,
    )
    try:
        return [match.span() for match in islice(matches, _LINES_NAMED if overlapping else None)]
    except TimeoutError:
        raise ToolError("oldStr was not found exactly. Copy its whitespace too.") from None


def _loose_pattern(old: str) -> str:
    lines = [r"[ \t]++".join(map(re.escape, _WORD.findall(line))) for line in old.split("\n")]
    # A guess may not start or end inside a word: `x  = 1` is not `max = 10`.
    start = r"(?<![^\n \t])" if old[0] in " \t" else _NOT_INSIDE_A_WORD
    if not lines[0]:
        start = r"(?<![ \t\r])"
    end = r"(?!\S)[ \t]*+" if old[-1] in " \t" else _NOT_INSIDE_A_WORD
    middle = r"[ \t]*+\r?\n[ \t]*+".join(lines)
    # After a final line end, the next line's indentation is not part of the match.
    return start + (middle.removesuffix(r"[ \t]*+") if old[-1] == "\n" else middle) + end


def _with_indentation(view: str, span: tuple[int, int]) -> tuple[int, int]:
    line_start = view.rfind("\n", 0, span[0]) + 1
    return span if view[line_start : span[0]].strip() else (line_start, span[1])


def _line_numbers(view: str, spans: list[tuple[int, int]]) -> list[int]:
    numbers, line, counted = [], 1, 0
    for start, _ in spans:
        line, counted = line + view.count("\n", counted, start), start
        numbers.append(line)
    return numbers


def _rewritten(found: str, old: str, new: str, newline: str, is_utf8: bool) -> str:
    """Return what replaces `found`, which is the file's own version of `old`."""
    found_lines, old_lines, new_lines = (_LINE.findall(text) for text in (found, old, new))
    found_lines += [""] * (len(old_lines) - len(found_lines))
    reindent = _reindenter(old_lines, found_lines)
    result = []
    opcodes = LineMatcher(old_lines, new_lines).get_opcodes()
    for kind, old_start, old_end, new_start, new_end in opcodes:
        was = found_lines[old_start:old_end]
        if kind == "equal":
            result += was
            newline = newline_near(was[-1], 0) if was[-1].endswith("\n") else newline
            continue
        lines = []
        for offset, line in enumerate(new_lines[new_start:new_end]):
            if was and was[min(offset, len(was) - 1)].endswith("\n"):
                newline = newline_near(was[min(offset, len(was) - 1)], 0)
            lines.append(reindent(line, new_start + offset == 0).replace("\n", newline))
        result.append("".join(lines) if is_utf8 else with_old_bytes("".join(lines), "".join(was)))
    return "".join(result)


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindenter(old_lines: list[str], found_lines: list[str]) -> Callable[[str, bool], str]:
    """Return a function that maps the model's indentation to the file's, as the match did."""
    pairs = [
        (_indentation(old), _indentation(found))
        for old, found in zip(old_lines, found_lines, strict=False)
        if old.strip()
    ]
    levels = dict(pairs)  # The first line may be only part of one, so later lines win.
    if all(written == actual for written, actual in pairs):
        return lambda line, is_first: line
    # One level as the model writes it and as the file does, if only one of them uses tabs.
    units = [
        (w[: max(1, len(w) // len(a))], a[: max(1, len(a) // len(w))])
        for w, a in pairs
        if {w[:1], a[:1]} == {" ", "\t"}
    ]

    def reindent(line: str, is_first: bool) -> str:
        if not line.strip():
            return line
        written = _indentation(line)
        if is_first and written == pairs[0][0]:
            return pairs[0][1] + line[len(written) :]
        nearest = min(levels, key=lambda level: (len(level) > len(written), -len(level)))
        if len(nearest) > len(written):  # Shallower than any line that was matched.
            nearest = min(levels, key=len)
            actual = _shallower(written, nearest, levels[nearest])
        else:
            deeper = written[len(nearest) :]
            actual = levels[nearest] + (deeper.replace(*units[0]) if units else deeper)
        return actual + line[len(written) :]

    return reindent


def _shallower(written: str, level: str, actual: str) -> str:
    """Return what `written` becomes, given that the deeper `level` is `actual` in the file."""
    other_width = len(level) == 2 * len(actual) or len(actual) == 2 * len(level)
    if not written or other_width or level[:1] != actual[:1]:
        return actual[: len(actual) * len(written) // len(level)]
    return actual[: max(0, len(actual) - len(level) + len(written))]
