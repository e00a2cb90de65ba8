"""Reads one file of a source into the chunks that the index stores."""

import os
import time
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from hookline.core.files import open_regular
from hookline.core.pdf import pdf_pages
from hookline.core.text import well_formed
from hookline.tools.files.text_file import NotTextError, TextFile
from hookline.tools.knowledge.chunks import Passage, cut
from hookline.tools.knowledge.sources import Source
from hookline.tools.knowledge.words import searchable

MAX_TEXT_BYTES = 8 * 2**20
MAX_PDF_BYTES = 64 * 2**20
_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")
_SECONDS_IN_A_TICK = 2
"""The coarsest file systems keep times this exactly."""


class Entry(NamedTuple):
    """One chunk, with the words by which it is found."""

    page: int | None
    passage: Passage
    digest: str
    words: str


class Document(NamedTuple):
    """A file as it was read."""

    path: str
    stamp: str
    """What `stamp_of` gave before the read, or "" if the file must be read again next time."""
    digest: str
    """A hash of the chunks. If it is the stored one, they need not be written again."""
    entries: list[Entry]
    problem: str | None
    """Why the file gave no text."""


def stamp_of(path: str, source: Source) -> str | None:
    """Return a value that changes whenever the file's chunks may, or None if the file is gone."""
    try:
        return _stamp(os.lstat(path), source)
    except OSError:
        return None


def read_document(path: str, source: Source) -> Document:
    """Read a file and cut it into chunks. One that has no text gets a `problem`."""
    stamp = ""
    try:
        status = os.lstat(path)
        # A second write within the same tick of the clock could leave the stamp as it is.
        if not 0 <= time.time() - status.st_mtime < _SECONDS_IN_A_TICK:
            stamp = _stamp(status, source)
        pages = _pages(Path(path), status.st_size)
    except OSError as error:
        return Document(path, "", "", [], f"it cannot be read ({error.strerror})")
    except NotTextError:
        return Document(path, stamp, "", [], "it is not text")
    except ValueError as error:
        return Document(path, stamp, "", [], str(error))

    entries = []
    title = searchable(well_formed(Path(path).stem))
    is_markdown = path.lower().endswith(_MARKDOWN)
    for page, text in pages.items():
        for passage in cut(
            text, words=source.chunk_words, overlap=source.overlap_words, is_markdown=is_markdown
        ):
            words = f"{title}\n{searchable(passage.text)}"
            entries.append(Entry(page, passage, _digest(passage.text), words))
    places = [(entry.page, entry.passage.first_line, entry.digest) for entry in entries]
    return Document(path, stamp, _digest(repr(places)), entries, None)


def _stamp(status: os.stat_result, source: Source) -> str:
    times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    return f"{status.st_size} {times} {source.chunk_words} {source.overlap_words}"


def _pages(path: Path, size: int) -> dict[int | None, str]:
    """Return the text by page, or under None for a text file. Raises `ValueError` with a reason."""
    is_pdf = path.suffix.lower() == ".pdf"
    limit = MAX_PDF_BYTES if is_pdf else MAX_TEXT_BYTES
    if size > limit:
        raise ValueError(f"it is over {limit // 2**20} MiB")
    with open_regular(path) as file:
        data = file.read(size)
    if not is_pdf:
        return {None: well_formed(TextFile.decode(path, data).text).replace("\r\n", "\n")}
    pages = pdf_pages(data, MAX_TEXT_BYTES)
    if sum(map(len, pages)) > MAX_TEXT_BYTES:
        raise ValueError(f"its text is over {MAX_TEXT_BYTES // 2**20} MiB")
    return dict(enumerate(pages, 1))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]
