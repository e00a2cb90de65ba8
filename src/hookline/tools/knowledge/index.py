"""The search index of one knowledge base: an SQLite file with an FTS5 table.

Every method blocks, so call it in a thread. Each opens its own connection, so any number of threads
and processes may share an index.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from hookline.core.threads import Cancellation
from hookline.tools.knowledge.sources import HiddenIn, Source

KEYWORD_CANDIDATES = 50

Progress = Callable[[int, int], None]
"""Is told how many of the new and changed files are indexed, and how many there are."""

Fusion = Callable[[str, Sequence[int]], Sequence[int]]
"""Turns a query and the ids of its best chunks by keyword into the final ranking, best first.

It may add the id of any chunk. The index leaves out those that are gone or hidden.
"""


class Chunk(Struct, frozen=True):
    """A piece of a file, as a second ranking needs it."""

    id: int
    """It is never given to another chunk."""
    digest: str
    """A hash of the text."""
    text: str


class Hit(Struct, frozen=True):
    """A chunk that answers a query. Lines count from 1, and in a PDF from the top of the page."""

    path: Path
    first_line: int
    last_line: int
    page: int | None
    text: str
    score: float
    """Higher is better. It follows from the hit's rank and its share of the query's words."""


class Summary(Struct, frozen=True):
    """What an index holds."""

    files: int
    chunks: int
    updated_at: float | None
    """When an update last ran to its end, in seconds since the epoch, or None if none has."""


class Update(Struct, frozen=True):
    """What one update did."""

    indexed: int
    removed: int
    skipped: dict[str, str]
    """Why each of the new and changed files that gave no text did not, by absolute path."""
    is_complete: bool
    """False if it was cancelled. What it had indexed is kept, and the next update goes on."""


class Index:
    """The index of `source`, kept in `file`. Methods raise `KnowledgeError`."""

    def __init__(self, file: Path, source: Source) -> None:
        self.file = file
        self.source = source

    def update(
        self,
        hidden_in: HiddenIn,
        cancellation: Cancellation | None = None,
        progress: Progress | None = None,
    ) -> Update:
        """Index new and changed files, and drop the ones that are gone, ignored or hidden.

        It is cheap when nothing has changed, so call it before each search.
        """
        raise NotImplementedError

    def search(
        self,
        query: str,
        hidden_in: HiddenIn,
        *,
        limit: int = 5,
        suffixes: Sequence[str] = (),
        fusion: Fusion | None = None,
    ) -> list[Hit]:
        """Return the best chunks for any text, leaving out files that are now ignored or hidden.

        With `suffixes`, such as `md` or `.md`, only those kinds of file are searched.
        """
        raise NotImplementedError

    def chunks(self) -> list[Chunk]:
        """Return every chunk."""
        raise NotImplementedError

    def summary(self) -> Summary:
        """Return the counts, which are zero before the first update."""
        raise NotImplementedError

    def delete(self) -> None:
        """Remove the index from the disk."""
        raise NotImplementedError
