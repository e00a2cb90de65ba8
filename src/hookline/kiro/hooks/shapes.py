"""Declares the three formats of a hook: 2.x, `v1`, and the IDE's before 1.0."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from hookline.kiro.syntax.shapes import READ_SEPARATELY, Shape, Sourced

DEFAULT_MAX_OUTPUT = 10_240

Seconds = Annotated[float, Meta(ge=0, description="Seconds; 0 means no limit")]
Count = Annotated[int, Meta(ge=0)]


class LegacyHook(Shape, kw_only=True):
    """One hook in a 2.x agent's `hooks` object."""

    ignored_keys: ClassVar[tuple[str, ...]] = ("name", "description")
    advice: ClassVar[dict[str, str]] = {
        "timeout": "Write 'timeout_ms', in milliseconds.",
        "hooks": "That is another agent's nesting; put 'command' beside 'matcher'.",
    }

    command: Sourced
    matcher: Sourced | None = None
    timeout_ms: Count = field(name="timeout_ms", default=0)
    max_output_size: Count = field(name="max_output_size", default=DEFAULT_MAX_OUTPUT)
    cache_ttl_seconds: Count = field(name="cache_ttl_seconds", default=0)


class Action(Shape, kw_only=True):
    """What a `v1` hook does: it runs a command or gives the model a prompt."""

    type: Literal["command", "agent"]
    command: Sourced | None = None
    prompt: Sourced | None = None
    timeout: Seconds | None = None


class ConfirmOption(Shape, kw_only=True):
    """One answer to a hook's confirmation question, and whether the hook then runs."""

    id: str
    label: str
    run: bool
    continue_reason: str | None = None


class Confirm(Shape, kw_only=True):
    """The question that the user is asked before a Stop hook runs."""

    question: str
    options: tuple[ConfirmOption, ...]
    confirm_command: str | None = None


class HookEntry(Shape, kw_only=True):
    """One hook in the `v1` format, in a hook file or in a V3 agent."""

    ignored_keys: ClassVar[tuple[str, ...]] = ("description",)
    advice: ClassVar[dict[str, str]] = {
        "timeout_ms": "Write 'timeout', in seconds.",
        "command": 'Put it in "action": {"type": "command", "command": ...}.',
    }

    name: Sourced | None = None
    trigger: Sourced
    matcher: Sourced | None = None
    action: Action
    timeout: Seconds | None = None
    enabled: bool = True
    confirm: Confirm | None = None
    max_output_size: Count = DEFAULT_MAX_OUTPUT
    cache_ttl_seconds: Count = 0


class HookFile(Shape, kw_only=True):
    """The top level of a `v1` hook file."""

    ignored_keys: ClassVar[tuple[str, ...]] = ("$schema", "name", "description")

    version: Annotated[Literal["v1"], READ_SEPARATELY] = "v1"
    hooks: Annotated[tuple[HookEntry, ...], READ_SEPARATELY] = ()


class IdeEvent(Shape, kw_only=True):
    """The `when` of an IDE hook, which says what fires it."""

    type: Sourced
    patterns: tuple[Sourced, ...] = ()
    tool_types: tuple[Sourced, ...] = ()


class IdeAction(Shape, kw_only=True):
    """The `then` of an IDE hook, which says what it does."""

    type: Literal["runCommand", "askAgent"]
    command: Sourced | None = None
    prompt: Sourced | None = None
    timeout: Seconds | None = None


class IdeHook(Shape, kw_only=True):
    """A hook file in the IDE's format from before 1.0."""

    ignored_keys: ClassVar[tuple[str, ...]] = (
        *("$schema", "version", "description", "shortName", "workspaceFolderName"),
    )

    name: Sourced | None = None
    enabled: bool = True
    when: IdeEvent
    then: IdeAction
