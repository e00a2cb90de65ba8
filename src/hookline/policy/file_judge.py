"""Applies the rules for paths to the files that a command line reads and writes."""

import os
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from hookline.core.files import real_path, short_path
from hookline.policy.decision import Reason
from hookline.policy.path_judge import PathJudge, copies_of, has_links
from hookline.policy.rule_set import RuleSet
from hookline.policy.rules import FILE_TOOLS
from hookline.policy.shell.effects import Command, Effects, FileUse

_UNKNOWN_PATH = "the path cannot be known beforehand"


def _identity(use: FileUse) -> tuple[object, ...]:
    """Return what the verdict on a file depends on, so that a repeated file is judged once."""
    how = use.capability, use.needs_allow, use.deep, use.is_redirection, use.change
    return str(use.path or use.source), use.path is None, str(use.origin), *how


class FileJudge:
    """Judges the redirections and file operands of one command line."""

    def __init__(self, rules: RuleSet, paths: PathJudge, effects: Effects) -> None:
        self._rules = rules
        self._paths = paths
        self._effects = effects
        self._judge_path = cache(paths.judge)  # A long line names the same path many times.
        self._confined: set[tuple[object, ...]] = set()

    @cached_property
    def _root(self) -> Path:
        return real_path(self._paths.homes.root)

    def reasons(self) -> Iterator[Reason]:
        """Yield a reason for each file that affects the decision."""
        for use in {_identity(use): use for use in self._effects.files}.values():
            if use.path and not use.needs_allow:
                found = self._paths.restriction_on(use.capability, use.path)
                if not found or found.effect != "deny":
                    found = self._restriction_within(use) or found
                if found:
                    yield found
                continue
            reason = self.judge(use)
            is_routine = reason.effect == "allow" and not use.is_redirection
            if not is_routine and (use.needs_allow or not reason.is_default_ask):
                yield reason

    def judge(self, use: FileUse) -> Reason:
        """Return the effect of using the path itself, whatever is under it."""
        if use.path:
            return self._judge_path(use.capability, use.path, FILE_TOOLS[use.capability])
        restriction = self._paths.any_restriction(use.capability, use.source)
        if restriction and use.is_redirection:
            doubt = Reason(use.capability, use.source, "ask", restriction.scope)
            return replace(doubt, detail=_UNKNOWN_PATH, in_doubt=restriction.effect == "deny")
        for rule, pattern in self._rules.candidates(use.capability, "allow", ""):
            if not (restriction or pattern or rule.exclude or rule.tools):
                return Reason.of(rule, None, use.source)
        return Reason(use.capability, use.source, "ask", detail=_UNKNOWN_PATH)

    def _restriction_within(self, use: FileUse) -> Reason | None:
        """Return the deny or ask on what is in a folder that is removed or replaced."""
        if not (use.path and use.deep and use.capability == "fs_write"):
            return None
        # Reverting a whole project is routine, but reverting `.kiro` by name is about its rules.
        if use.change == "replaced" or (use.change == "reverted" and use.path.name == ".kiro"):
            return self._paths.restriction_on_replacing(use.path, use.origin)
        is_removed = use.change == "removed" and os.path.isdir(use.path)
        return self._paths.restriction_on_removal(use.path) if is_removed else None

    def why_not_confined(self, command: Command) -> str | None:
        """Return why a file command may reach beyond the workspace and the allowed paths."""
        if command.files is None:
            return "its options hide which files it uses"
        for use in command.files:
            if (key := _identity(use)) not in self._confined:
                if objection := self._why_unconfined(use):
                    return objection
                self._confined.add(key)
        return None

    def _why_unconfined(self, use: FileUse) -> str | None:
        if use.path is None:
            return f"the path {use.source} cannot be known beforehand"
        if use.capability == "fs_read":
            if (reason := self.judge(use)).effect != "allow":
                return str(reason)
            hidden = self._paths.restriction_under(use.path) if use.deep else None
            return hidden.detail if hidden else None
        copies = copies_of(use.origin, use.path) if use.origin else []
        for path in (use.path, *copies):
            if outside := self._outside(path):
                return f"{outside} is outside the workspace"
        return self._why_unsafe_within(use, use.path) if use.deep else None

    def _why_unsafe_within(self, use: FileUse, path: Path) -> str | None:
        """Return why a write to all of a folder could do more than can be seen beforehand."""
        is_unseen = use.origin is None or self._has_several_writers
        if use.change == "replaced" and is_unseen and real_path(path) == self._root:
            return "it could bring in rules, agents or hooks"
        if use.origin and self._has_several_writers and has_links(use.origin):
            return "it copies a link, through which the rest of the line could write anywhere"
        if use.change == "reverted" and (guarded := self._paths.restriction_on_removal(path)):
            return f"it could change {short_path(Path(guarded.resource), self._root)}"
        return None

    def _outside(self, path: Path) -> str | None:
        """Return the path or the place that it links to, if that is neither inside nor allowed."""
        for spelling in dict.fromkeys(self._paths.spellings(path)[1:]):
            place = Path(os.path.normpath(spelling))
            if not place.is_relative_to(self._root):
                reason = self._paths.judge("fs_write", place, "fs_write", follow=False)
                if reason.effect != "allow":
                    return str(place)
        return None

    @cached_property
    def _has_several_writers(self) -> bool:
        return sum(command.files is not None for command in self._effects.commands) > 1
