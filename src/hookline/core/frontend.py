"""The interface of a front end, and the approvals and questions that it is asked to answer."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

from hookline.core.events import Event
from hookline.core.forms import Form, FormAnswer
from hookline.core.tool import Capability, Change

Keep = Literal["session", "workspace", "user"]


class Tier(Struct, frozen=True):
    """One choice of how broadly to trust a call, and others like it, from now on."""

    label: str
    rules: tuple[tuple[Capability, tuple[str, ...]], ...]
    """The allow rules that it makes. One with no patterns covers the whole capability."""
    keeps: tuple[tuple[Keep, Path | None], ...]
    """The scopes in which it can be kept, each with the file that would hold the rules."""
    protected_file: str | None = None
    """The file that this tier exempts from a built-in protection, in place of adding rules."""
    preset: str | None = None
    """The preset that this tier switches on, in place of adding rules."""

    @property
    def patterns(self) -> list[str]:
        if self.preset:
            return [self.preset]
        return [pattern for _, patterns in self.rules for pattern in patterns or ("*",)]

    @property
    def is_entire_tool(self) -> bool:
        return any(not patterns for _, patterns in self.rules)

    @property
    def descriptions(self) -> list[str]:
        """Return a line for each rule that the user would be agreeing to."""
        if self.preset:
            return [f"preset {self.preset}"]
        return [f"allow {name}: {text}" for name, texts in self.rules for text in texts or "*"]


class ApprovalRequest(Struct, frozen=True):
    """Asks the user whether a tool call may run."""

    call_id: str
    tool: str
    title: str
    reason: str
    change: Change | None
    tiers: tuple[Tier, ...] = ()
    offers_autonomy: bool = False
    """Whether the answer may also make the session autonomous."""


class Approval(Struct, frozen=True):
    """The user's answer to an `ApprovalRequest`, with any rule that they chose to keep."""

    granted: bool
    message: str = ""
    """The user's reason for a refusal, which the model reads."""
    tier: Tier | None = None
    keep: Keep = "session"
    autonomous: bool = False
    """Whether the user takes up the offer of autonomy. The call then runs in the sandbox."""


OptionKind = Literal["accept", "accept_always", "decline"]


class Option(Struct, frozen=True):
    """One possible answer to a `Question`."""

    label: str
    kind: OptionKind = "accept"
    """What choosing it means, so that a front end can style it without reading the label."""


YES_OR_NO = (Option("Yes"), Option("No", "decline"))


def options_from(labels: Iterable[str]) -> tuple[Option, ...]:
    """Return the options for a plain pick from a list, in which no answer is a refusal."""
    return tuple(Option(label) for label in labels)


class Section(str):
    """A detail of a question whose first line is a heading, and whose other lines are entries."""


class Question(Struct, frozen=True):
    """Asks the user to choose one of several options."""

    text: str
    options: tuple[Option, ...]
    details: tuple[str, ...] = ()
    default: int = 0
    """The index of the option that is selected at first."""
    current: int | None = None
    """The index of the option that is in force now, if the question is about changing it."""
    shortens_names: bool = False
    """Whether the options are a table whose first column gives way in a narrow terminal."""


class Frontend(Protocol):
    """What the agent needs from a user interface: it shows events and answers requests."""

    can_ask: bool
    """Whether someone is present to answer questions."""
    can_approve: bool
    """Whether someone can approve calls. If not, calls that need approval are refused."""

    def show(self, event: Event) -> None: ...

    async def approve(self, request: ApprovalRequest) -> Approval: ...

    async def choose(self, question: Question) -> int | None:
        """Return the index of the chosen option, or None if there is no answer."""

    async def fill(self, form: Form) -> FormAnswer:
        """Return what the user enters in a form."""

    async def edit(self, path: Path) -> None:
        """Let the user edit a file. Raises `HooklineError` if that cannot be done."""


@runtime_checkable
class ShowsHistory(Protocol):
    """A front end that draws a stored session. The others are shown only its last exchange."""

    def show_history(self, history: Sequence[Event]) -> None: ...
