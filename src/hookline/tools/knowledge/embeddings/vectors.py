"""Holds the vectors of one index in memory, and finds those nearest to a query."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hookline.tools.knowledge.embeddings.cache import VectorCache
from hookline.tools.knowledge.embeddings.encoder import Encoder
from hookline.tools.knowledge.index import Chunk, Index

_CANDIDATES = 1000
"""How many chunks are ranked. A search for one type of file may leave out most of them."""
_LEAST_SIMILARITY = 0.15
"""Some chunk is always the nearest. Below this cosine it has nothing to do with the query."""


class Vectors:
    """One row for each chunk of an index. The rows are filled from the cache, or by `embed`."""

    def __init__(self, encoder: Encoder, cache: VectorCache) -> None:
        self._encoder = encoder
        self._cache = cache
        self._revision: object = None
        self._ids: list[int] = []
        self._digests: list[str] = []
        self._vectors: dict[str, bytes] = {}
        self._matrix: np.ndarray | None = None
        self.missing: dict[str, str] = {}
        """The texts that have no vector yet, by their hashes."""

    def refresh(self, index: Index) -> None:
        """Read the chunks of an index, unless they are unchanged. Raises `KnowledgeError`."""
        if (revision := index.revision()) != self._revision:
            self.follow(index.chunks())
            self._revision = revision

    def follow(self, chunks: Sequence[Chunk]) -> None:
        """Take these as the chunks of the index."""
        self._ids = [chunk.id for chunk in chunks]
        digests = [chunk.digest for chunk in chunks]
        if digests != self._digests:
            self._digests, self._matrix = digests, None
            self._vectors = self._cached(digests)
            self.missing = {
                chunk.digest: chunk.text for chunk in chunks if chunk.digest not in self._vectors
            }

    def embed(self, count: int) -> None:
        """Find vectors for up to `count` of the missing texts."""
        digests = list(islice(self.missing, count))
        known = self._cached(digests)  # Another base or process may have made them by now.
        new = {
            digest: self._encoder.encode(self.missing[digest]).tobytes()
            for digest in digests
            if digest not in known
        }
        self._cache.write(new)
        self._vectors |= known | new
        for digest in digests:
            del self.missing[digest]

    def progress(self) -> tuple[int, int]:
        """Return how many chunks have a vector, and how many there are."""
        return sum(digest in self._vectors for digest in self._digests), len(self._digests)

    def nearest(self, query: str) -> list[int]:
        """Return the ids of the chunks closest to `query`, or none while any text is missing."""
        if self.missing or not self._encoder.can_read(query):
            return []
        if self._matrix is None:
            rows = b"".join(self._vectors[digest] for digest in self._digests)
            self._matrix = np.frombuffer(rows, np.float32).reshape(-1, self._encoder.width)
        similarity = self._matrix @ self._encoder.encode(query)
        best = np.argsort(-similarity, kind="stable")[:_CANDIDATES]
        return [self._ids[row] for row in best if similarity[row] >= _LEAST_SIMILARITY]

    def _cached(self, digests: Sequence[str]) -> dict[str, bytes]:
        """Return the stored vectors, less any that damage has left with another size."""
        size = self._encoder.width * np.dtype(np.float32).itemsize
        return {
            digest: row for digest, row in self._cache.read(digests).items() if len(row) == size
        }
