"""Holds the decision about a tool call, with a reason for each part of the call."""

from typing import TYPE_CHECKING

from msgspec import Struct

from hookline.core.diagnostics import Diagnostic, Place
from hookline.core.text import one_line
from hookline.core.tool import Capability
from hookline.kiro.syntax.shapes import BUILT_IN
from hookline.policy.rules import STRICTEST_FIRST, Effect, Pattern, Rule, RuleScope

if TYPE_CHECKING:
    from hookline.policy.shell.effects import Command

_VERBS = {"deny": "denied", "ask": "held for approval", "allow": "allowed"}
_NOUNS = {"fs_read": "reading ", "fs_write": "writing ", "shell": ""}
_MAX_REASONS_SHOWN = 5


class Reason(Struct, frozen=True):
    """The effect for one resource that a call uses, and the rule that gave it."""

    capability: Capability
    resource: str
    effect: Effect
    scope: RuleScope | None = None
    """The scope of the rule, or None if no rule applies."""
    pattern: str | None = None
    place: Place | None = None
    detail: str = ""
    in_doubt: bool = False
    """Whether a deny rule could apply, depending on what is known only when the command runs."""
    command: "Command | None" = None
    """The command within a command line that this reason is about."""
    is_input: bool = False
    """Whether the resource is input to a running job, whose effect its text does not show."""

    @classmethod
    def of(cls, rule: Rule, pattern: Pattern | None, resource: str) -> "Reason":
        """Build the reason for a rule that matched `resource`."""
        place = pattern.text.place if pattern else rule.place
        text, detail = (str(pattern.text), rule.label) if pattern else (rule.label or "*", "")
        known = None if place == BUILT_IN else place
        return cls(rule.capability, resource, rule.effect, rule.scope, text, known, detail)

    @property
    def is_default_ask(self) -> bool:
        """Tell whether the call asks only because no rule allows it."""
        return self.effect == "ask" and self.scope is None

    def __str__(self) -> str:
        noun = _NOUNS.get(self.capability, f"{self.capability} ")
        subject = f"{noun}`{one_line(self.resource, 200)}`"
        if self.scope is None:
            verdict = "no rule allows" if self.effect != "allow" else "no rule is needed for"
            return f"{verdict} {subject}" + (f": {self.detail}" if self.detail else "")
        if self.pattern is None:  # Restrictions exist, but none is known to be about this.
            return f"{subject} cannot be checked against the rules: {self.detail}"
        scope = "built-in" if self.scope == "kiro" else self.scope
        where = f" at {self.place}" if self.place else ""
        text = f"{subject} is {_VERBS[self.effect]} by the {scope} rule `{self.pattern}`{where}"
        return text + (f": {self.detail}" if self.detail else "")


class Decision:
    """Whether a call is allowed, asked about or denied, and which rules say so."""

    def __init__(self, reasons: list[Reason]) -> None:
        self.reasons = sorted(reasons, key=lambda reason: STRICTEST_FIRST.index(reason.effect))
        self.effect: Effect = self.reasons[0].effect if reasons else "allow"
        self.deciding = [reason for reason in self.reasons if reason.effect == self.effect]
        self.left_out: list[Diagnostic] = []
        """The written rules that could not be applied. Only `why` looks for them."""

    @property
    def is_answerable(self) -> bool:
        """Tell whether a hook may approve the call in the user's place."""
        reserved = ("kiro", "administration", "session")
        return not any(r.in_doubt or r.is_input or r.scope in reserved for r in self.deciding)

    @property
    def explanation(self) -> str:
        texts = list(dict.fromkeys(map(str, self.deciding)))
        if more := len(texts[_MAX_REASONS_SHOWN:]):
            texts[_MAX_REASONS_SHOWN:] = [f"and {more} more"]
        return "; ".join(texts)
