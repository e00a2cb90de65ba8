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
    signature: str = "signed"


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
    """The real API would answer this request with an error."""

    def __init__(self, problem, status=400, kind="invalid_request_error"):
        super().__init__(problem)
        self.failure = Failure(status, {"error": {"type": kind, "message": problem}})


def require(condition, problem):
    if not condition:
        raise RejectedError(problem)


def check_schema(schema, place):
    """Reject what some vendor rejects in the schema of a tool."""
    combinators = schema.keys() & {"oneOf", "anyOf", "allOf"}
    require(not combinators, f"{place} does not support oneOf, allOf, or anyOf at the top level")
    require('"exclusiveMinimum"' not in json.dumps(schema), f"{place} has exclusiveMinimum")


def halves(text):
    """`text` in pieces, as a stream would deliver it."""
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]
