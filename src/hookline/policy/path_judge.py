"""Applies the permission rules to file paths."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from hookline.core.files import real_path, short_path
from hookline.core.tool import Capability
from hookline.kiro.homes import Homes
from hookline.policy.decision import Reason
from hookline.policy.kiroignore import KiroIgnore
from hookline.policy.path_patterns import PathPattern, folded
from hookline.policy.rule_set import RuleSet
from hookline.policy.rules import Effect, Pattern

MAX_PATH_DEPTH = 256
_MAX_ENTRIES_SEARCHED = 20_000


class PathJudge:
    """Decides whether a path may be read or written.

    It caches `.kiroignore` files, so use a new instance for each tool call.
    """

    def __init__(self, rules: RuleSet, homes: Homes, always: Iterable[Path]) -> None:
        self._rules = rules
        self._homes = homes
        self._always = always
        self._ignore = KiroIgnore(homes)

    def judge(self, capability: Capability, path: Path, tool: str, follow: bool = True) -> Reason:
        """Return the effect of reading or writing `path`, with the rule that gives it.

        A deny or an ask applies if it matches the path as given or with its links resolved. An
        allow must match the resolved path.
        """
        if len(path.parts) > MAX_PATH_DEPTH:
            limit = f"at most {MAX_PATH_DEPTH} folders deep"
            return Reason(capability, str(path), "deny", "kiro", limit)
        real = real_path(path) if follow else real_path(path.parent) / path.name
        if str(real) == os.devnull or (
            capability == "fs_read" and any(map(real.is_relative_to, self._always))
        ):
            return Reason(capability, str(real), "allow")
        variants = (os.path.normpath(path), str(real_path(path.parent) / path.name), str(real))
        spellings = [text for text in dict.fromkeys(variants) if not text.endswith("/..")]
        reason = self.restriction(capability, *spellings) or self._rule(
            capability, "allow", [str(real)], tool
        )
        return reason or Reason(capability, str(real), "ask")

    def restriction(self, capability: Capability, *spellings: str) -> Reason | None:
        """Return the deny or ask that matches any of these spellings of one path, if any."""
        if capability == "fs_read":
            for path in spellings:
                if line := self._ignore.line_for(path):
                    return Reason(capability, path, "deny", "workspace", str(line), line.place)
        return self._rule(capability, "deny", spellings) or self._rule(capability, "ask", spellings)

    def may_restrict_reading(self, folder: str, names: Iterable[str]) -> bool:
        """Tell whether a deny or an ask could apply to reading any of `names` in `folder`.

        This quick test spares most folders a check of each name.
        """
        text = folded("/".join((folder, *names)))
        return self._ignore.applies_in(folder) or any(
            self._rules.candidates("fs_read", effect, text) for effect in ("deny", "ask")
        )

    def any_restriction(self, capability: Capability, resource: str) -> Reason | None:
        """Return a deny or ask, other than a built-in one, that could match an unknown path."""
        if entry := self._rules.first_restriction(capability):
            return Reason.of(*entry, resource)
        if capability == "fs_read" and (line := self._ignore.first_line()):
            return Reason(capability, resource, "deny", "workspace", str(line), line.place)
        return None

    def restriction_under(self, folder: Path) -> Reason | None:
        """Return why a program may not read all of `folder` without approval, or None if it may."""
        paths = _beneath(folder)
        for path in paths:
            if found := self.restriction("fs_read", path):
                shown = short_path(Path(found.resource), self._homes.root)
                return replace(found, detail=f"it would reach {shown}, which a rule guards")
        if len(paths) == _MAX_ENTRIES_SEARCHED and self.any_restriction("fs_read", ""):
            return Reason("fs_read", str(folder), "ask", detail="it reads too many files to check")
        return None

    def restriction_on_removal(self, folder: Path) -> Reason | None:
        """Return the strictest deny or ask on the files that removing `folder` would delete."""
        homes, top = self._homes, real_path(folder.parent) / folder.name
        tops = (homes.workspace_kiro, homes.kiro)
        own = [
            homes.hookline,
            *(t / name for t in tops for name in ("settings", "agents", "hooks")),
        ]
        paths = [str(path) for path in own if path.is_relative_to(top) and os.path.exists(path)]
        found = list(filter(None, (self.restriction("fs_write", path) for path in paths)))
        if self.any_restriction("fs_write", "") and not top.is_symlink():
            # A dependency's own `.vscode` is no reason to ask about removing it.
            restrictions = filter(
                None, (self.restriction("fs_write", path) for path in _beneath(top))
            )
            found += islice(
                (restriction for restriction in restrictions if restriction.scope != "kiro"), 20
            )
        return min(found, key=lambda reason: reason.effect != "deny", default=None)

    def _rule(
        self, capability: Capability, effect: Effect, spellings: Iterable[str], tool: str = ""
    ) -> Reason | None:
        for path in spellings:
            for rule, pattern in self._rules.candidates(capability, effect, folded(path)):
                if (rule.tools is not None and tool not in rule.tools) or not _matches(
                    pattern, path
                ):
                    continue
                if any(_matches(excluded, path) for excluded in rule.exclude):
                    continue
                # A search must be able to enter a folder, to reach what the rule leaves open.
                if (
                    rule.exclude
                    and effect != "allow"
                    and capability == "fs_read"
                    and os.path.isdir(path)
                ):
                    continue
                return Reason.of(rule, pattern, path)
        return None


def _beneath(folder: Path) -> list[str]:
    """Return a limited number of the paths under `folder`, skipping the contents of `.git`."""
    paths = (
        os.path.join(top, name)
        for top, folders, files in os.walk(real_path(folder))
        if "/.git/" not in f"{top}/"
        for name in (*files, *folders)
    )
    return list(islice(paths, _MAX_ENTRIES_SEARCHED))


def _matches(pattern: Pattern | None, path: str) -> bool:
    """Tell whether `pattern` matches `path`. An invalid pattern matches only if it is wide."""
    if isinstance(pattern, PathPattern) and pattern.problem():
        return pattern.wide
    return pattern is None or pattern.matches(path)
