"""The JSON lines between Hookline and the embedded model's process."""

from msgspec import Struct


class Order(Struct):
    name: str
    folder: str
    key: str
    context_window: int


class Progress(Struct, tag=True):
    name: str
    received: int
    size: int


class Stage(Struct, tag=True):
    text: str


class Failed(Struct, tag=True):
    message: str


class Ready(Struct, tag=True):
    url: str
    context_window: int


Report = Progress | Stage | Failed | Ready
