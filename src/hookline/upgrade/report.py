"""Holds what an upgrade reports about one agent."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from hookline.core.text import Json
from hookline.policy.rules import Effect
from hookline.upgrade.evidence import Sample

Status = Literal["exact", "reinterpreted", "stricter"]

# These warnings ask nothing of the user, or repeat what the report says about a pattern.
_NOTES = {
    "hook-limit",
    "merged-hook",
    "regex-shell-pattern",
    "regex-web-pattern",
    "unconvertible-pattern",
    "unmapped-allowed-tool",
    "widened-hook-matcher",
}


class Globs(Struct, frozen=True):
    """The `match` and `exclude` patterns of one V3 rule."""

    match: tuple[str, ...]
    exclude: tuple[str, ...] = ()


class Converted(Struct, frozen=True):
    """The V3 form of one 2.x pattern, and how closely it keeps the meaning."""

    status: Status
    globs: tuple[Globs, ...] = ()
    example: str | None = None
    """An input that the new patterns treat differently from the old one."""
    reason: str = ""
    """Why a stricter form was chosen without a proof of the difference."""
    is_invented: bool = False
    """Whether a deny's example was made up, since no known command shows the difference."""

    @property
    def match(self) -> list[str]:
        return [text for globs in self.globs for text in globs.match]


class PatternReport(Struct, frozen=True):
    """One pattern of the agent's file, with its conversion."""

    capability: str
    effect: str
    pattern: str
    line: int
    converted: Converted
    is_redundant: bool = False
    """Whether it is an allow in an agent that allows the whole capability anyway."""


class UpgradeWarning(Struct, frozen=True):
    """A warning about one line of the agent's file."""

    id: str
    line: int
    message: str
    hook: str | None = None
    """The name of the hook that it is about, with which the message starts."""

    @property
    def needs_decision(self) -> bool:
        """Tell whether the short report shows it. The rest is for `--verbose` and JSON."""
        return self.id not in _NOTES

    @property
    def shared_message(self) -> str:
        """Return the message without the hook's name, which differs from agent to agent."""
        return self.message.removeprefix(f"{self.hook}: ")


class Remedy(Struct, frozen=True):
    """A V3 rule to paste into the agent's `permissions`, which restores a decision."""

    rule: Json
    replaces: Json | None = None
    """The rule whose place it takes. No allow beats a deny, so a deny must gain an exclusion."""


class ChangedDecision(Struct, frozen=True):
    """A command of the evidence that the upgraded agent decides differently."""

    sample: Sample
    before: Effect
    after: Effect
    remedies: tuple[Remedy, ...] = ()
    """The rules that together restore the old decision. It is empty if none was found."""


def merged_remedies(changes: Iterable[ChangedDecision]) -> list[Remedy]:
    """Combine the remedies of one agent's changes, so that each rule is edited or added once."""
    merged: dict[str, Remedy] = {}
    for remedy in (remedy for change in changes for remedy in change.remedies):
        key = str(remedy.replaces or remedy.rule["effect"])
        earlier = merged.get(key, remedy).rule
        patterns = {
            name: list(dict.fromkeys((*earlier.get(name, ()), *remedy.rule[name])))
            for name in ("match", "exclude")
            if name in remedy.rule
        }
        merged[key] = Remedy(earlier | patterns, remedy.replaces)
    return list(merged.values())


class Report(Struct):
    """The converted patterns and the warnings of one upgrade."""

    patterns: list[PatternReport] = []
    warnings: list[UpgradeWarning] = []
    changed: list[ChangedDecision] = []

    def warn(self, id: str, line: int, message: str, *, hook: str | None = None) -> None:
        message = f"{hook}: {message}" if hook else message
        if (warning := UpgradeWarning(id, line, message, hook)) not in self.warnings:
            self.warnings.append(warning)
