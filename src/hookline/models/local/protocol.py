"""Defines the JSON lines that pass between Hookline and the embedded model's process."""

from msgspec import Struct


class ServerConfig(Struct):
    """Tells the server process which model to load, and which key to require of clients."""

    name: str
    folder: str
    key: str
    context_window: int


class Progress(Struct, tag=True):
    """Reports how many bytes of a file have been downloaded."""

    name: str
    received: int
    size: int


class Stage(Struct, tag=True):
    """Reports a slow step, such as loading the model, in words for the user."""

    text: str


class Failed(Struct, tag=True):
    """Reports why the server cannot start."""

    message: str


class Ready(Struct, tag=True):
    """Reports the address at which the server listens, and its actual context window."""

    url: str
    context_window: int


Report = Progress | Stage | Failed | Ready
