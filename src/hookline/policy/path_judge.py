"""Applies the permission rules to file paths."""

import os
from collections.abc import Iterable
from functools import cached_property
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
from hookline.policy.rules import RESTRICTIONS, Effect, Pattern

MAX_PATH_DEPTH = 256
_MAX_ENTRIES_SEARCHED = 20_000
_MAX_RESTRICTIONS_COMPARED = 20


class PathJudge:
    """Decides whether a path may be read or written.

    It caches `.kiroignore` files and where folders lead, so use a new instance for each tool call.
    """

    def __init__(self, rules: RuleSet, homes: Homes, always_readable: Iterable[Path]) -> None:
        self._rules = rules
        self.homes = homes
        self._real_folders: dict[str, str] = {}
        self._always_readable = always_readable
        self._ignore = KiroIgnore(homes)

    def judge(self, capability: Capability, path: Path, tool: str, follow: bool = True) -> Reason:
        """Return the effect of reading or writing `path`, with the rule that gives it.

        A deny or an ask applies if it matches the path as given or with its links resolved. An
        allow must match the resolved path.
        """
        return self._verdict(capability, path, tool, follow) or Reason(
            capability, self.spellings(path, follow)[-1], "ask"
        )

    def restriction_on(self, capability: Capability, path: Path) -> Reason | None:
        """Return the deny or ask that `judge` would find, without looking for an allow."""
        reason = self._verdict(capability, path, None, follow=True)
        return reason if reason and reason.effect != "allow" else None

    def _verdict(
        self, capability: Capability, path: Path, tool: str | None, follow: bool
    ) -> Reason | None:
        """Return the rule that decides on `path`, if any. Without a `tool`, no allow is tried."""
        if str(path).count("/") >= MAX_PATH_DEPTH:
            limit = f"at most {MAX_PATH_DEPTH} folders deep"
            return Reason(capability, str(path), "deny", "kiro", limit)
        variants = self.spellings(path, follow)
        real = variants[-1]
        open_folders = self._always_readable if capability == "fs_read" else ()
        if real == os.devnull or any(f"{real}/".startswith(f"{p}/") for p in open_folders):
            return Reason(capability, real, "allow")
        spellings = [text for text in dict.fromkeys(variants) if not text.endswith("/..")]
        reason = self.restriction(capability, *spellings)
        return reason or (None if tool is None else self._rule(capability, "allow", [real], tool))

    def spellings(self, path: Path, follow: bool = True) -> tuple[str, str, str]:
        """Return the path as given, with its folder's links resolved, and as it is judged."""
        folder, name = os.path.split(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        entry = os.path.join(self._real_folders[folder], name)
        leads_on = follow and (name == ".." or os.path.islink(entry))
        given = os.path.normpath(path).replace("//", "/")  # `normpath` keeps two leading slashes.
        return given, entry, os.path.realpath(entry) if leads_on else entry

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
            self._rules.candidates("fs_read", effect, text) for effect in RESTRICTIONS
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
                shown = short_path(Path(found.resource), self.homes.root)
                return replace(found, detail=f"it would reach {shown}, which a rule guards")
        if len(paths) == _MAX_ENTRIES_SEARCHED and self.any_restriction("fs_read", ""):
            return Reason("fs_read", str(folder), "ask", detail="it reads too many files to check")
        return None

    def restriction_on_removal(self, folder: Path) -> Reason | None:
        """Return the strictest deny or ask on the files that removing `folder` would delete."""
        top = Path(self.spellings(folder)[2 if folder.name == ".." else 1])
        paths = [path for path in self._protected_in(top) if os.path.exists(path)]
        found = [self.restriction("fs_write", path) for path in paths]
        if self.any_restriction("fs_write", "") and not top.is_symlink():
            within = (self.restriction("fs_write", path) for path in _beneath(top))
            # A dependency's own `.vscode` is no reason to ask about removing it.
            written = (reason for reason in within if reason and reason.scope != "kiro")
            found += islice(written, _MAX_RESTRICTIONS_COMPARED)
        return _strictest(found)

    def restriction_on_replacing(self, folder: Path, origin: Path | None) -> Reason | None:
        """Return the strictest deny or ask on what filling `folder` from `origin` would write.

        An `origin` of None is content that cannot be seen, such as another branch's.
        """
        if origin and os.path.isfile(origin):
            return None
        real = self.spellings(folder)[-1]
        # Whatever a source holds now, it may hold rules by the time that it is copied here.
        is_home = any(f"{home}/".startswith(os.path.join(real, "")) for home in self._own_homes)
        holds_rules = is_home or ".kiro" in (folded(os.path.basename(real)), folded(folder.name))
        is_seen = origin is not None and os.path.exists(origin)
        if not (holds_rules or is_seen or os.path.isdir(real)):
            return None
        top, found = Path(real), []
        if holds_rules:
            found += [self.restriction("fs_write", path) for path in self._protected_in(top)]
            found.append(self.restriction("fs_write", os.path.normpath(folder / "settings")))
        if not is_seen:
            found.append(self.restriction_on_removal(top))
        is_new = not os.path.exists(top)
        for copy in copies_of(origin, top) if origin else ():
            reason = self.restriction_on("fs_write", copy)
            # The `.git` or `.vscode` of a new copy is no reason to ask about making it.
            if reason and not (is_new and reason.scope == "kiro" and ".kiro" not in copy.parts):
                found.append(reason)
        return _strictest(found)

    @cached_property
    def _own_homes(self) -> list[str]:
        homes = self.homes
        return [os.path.realpath(home) for home in (homes.kiro, homes.hookline, homes.managed)]

    def _protected_in(self, top: Path) -> list[str]:
        """Return the folders of rules, agents and hooks that are in `top`, or would be."""
        homes = self.homes
        tops = (homes.workspace_kiro, homes.kiro, *([top] if folded(top.name) == ".kiro" else []))
        own = [
            *(homes.hookline, homes.managed),
            *(t / name for t in tops for name in ("settings", "agents", "hooks")),
        ]
        return [str(p) for p in own if p.is_relative_to(top) or real_path(p).is_relative_to(top)]

    def _rule(
        self, capability: Capability, effect: Effect, spellings: Iterable[str], tool: str = ""
    ) -> Reason | None:
        """Return the first rule with this effect that matches one of the spellings, if any."""
        restricts_reading = capability == "fs_read" and effect != "allow"
        for path in spellings:
            for rule, pattern in self._rules.candidates(capability, effect, folded(path)):
                if rule.tools is not None and tool not in rule.tools:
                    continue
                if not _matches(pattern, path) or any(_matches(p, path) for p in rule.exclude):
                    continue
                # A search must be able to enter a folder, to reach what the rule leaves open.
                if restricts_reading and rule.exclude and os.path.isdir(path):
                    continue
                return Reason.of(rule, pattern, path)
        return None


def copies_of(origin: Path, target: Path) -> list[Path]:
    """Return where the paths under the folder `origin` would be, were it copied to `target`."""
    start = len(os.path.join(real_path(origin), ""))
    return [target / path[start:] for path in _beneath(origin)]


def has_links(path: Path) -> bool:
    """Tell whether `path` is a symbolic link, or a folder that holds one."""
    return any(map(os.path.islink, (str(path), *_beneath(path))))


def _strictest(restrictions: Iterable[Reason | None]) -> Reason | None:
    return min(filter(None, restrictions), key=lambda reason: reason.effect != "deny", default=None)


def _beneath(folder: Path) -> list[str]:
    """Return a limited number of the paths under `folder`, skipping the contents of `.git`."""
    if not os.path.isdir(folder):
        return []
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
