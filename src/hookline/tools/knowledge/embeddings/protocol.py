"""Defines the JSON lines that pass between Hookline and the embedding process."""

from msgspec import Struct

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
"""The model on Hugging Face that is used unless the user has chosen a folder."""


class Embed(Struct, tag=True):
    """Starts to embed the chunks of an index that have no vector yet."""

    index_file: str


class Forget(Struct, tag=True):
    """Stops embedding an index. The vectors made so far stay in the cache."""

    index_file: str


class Search(Struct, tag=True):
    """Does what `Embed` does, and asks for a `Reply`."""

    index_file: str
    query: str
    number: int


Request = Embed | Forget | Search


class Reply(Struct, tag=True):
    """Answers the `Search` with the same number."""

    number: int
    embedded: int
    chunks: int
    nearest: list[int]
    """The ids of the chunks closest to the query, best first, once all chunks are embedded."""


class Download(Struct, tag=True):
    """Reports that the model is being downloaded."""


class Ready(Struct, tag=True):
    """Reports that the model is loaded."""


class Failed(Struct, tag=True):
    """Reports why the process cannot go on."""

    message: str


Report = Reply | Download | Ready | Failed
