"""What a test tells the scripted model to do, in terms that belong to no API."""

import json
from dataclasses import dataclass, field
from itertools import count

_call_numbers = count(1)


@dataclass
class Call:
    name: str
    arguments: str
    id: str = field(default_factory=lambda: f"call_{next(_call_numbers)}")


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments))


def bash(command, **arguments):
    return call("execute_bash", command=command, **arguments)


@dataclass
class Say:
    """A well-formed reply. In a script, text, a call or a list of calls is short for one."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""
    cut_off: bool = False
    input_tokens: int | None = None
    output_tokens: int = 10


@dataclass
class Stream:
    """Exactly these events. A dict is sent as JSON, bytes as they are, and a number is a pause."""

    events: list
    drop: bool = False
    """Whether the connection breaks at the end."""


@dataclass
class Failure:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


class RejectedError(Exception):
    """The real API would answer this request with a 400."""


def require(condition, problem):
    if not condition:
        raise RejectedError(problem)


def halves(text):
    """`text` in pieces, as a stream would deliver it."""
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]
