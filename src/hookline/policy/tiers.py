"""Offers the tiers of trust for a call, from narrow to broad, and saves the user's choice."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from hookline.core.diagnostics import Findings, Place
from hookline.core.frontend import Keep, Tier
from hookline.core.tool import Access, Capability
from hookline.kiro.permissions.files import read_permission_file
from hookline.kiro.permissions.saving import save_preset, save_rule
from hookline.kiro.permissions.store import permission_file
from hookline.kiro.syntax.shapes import BUILT_IN, Sourced
from hookline.policy.built_in import preset_rules
from hookline.policy.decision import Decision, Reason
from hookline.policy.path_patterns import escaped
from hookline.policy.policy import Policy
from hookline.policy.rules import Rule, make_rule
from hookline.policy.text_patterns import LITERAL_STAR

if TYPE_CHECKING:
    from hookline.policy.shell.effects import Command

_Rules = tuple[tuple[Capability, tuple[str, ...]], ...]
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*")
_PYTHON_MODULE = re.compile(r"(python|pypy)[0-9.]*( -[BEIOPSbqsu]+| -[WX] ?\S+)* -m ?[\w.]+(?= |$)")


def tiers_for(policy: Policy, tool: str, accesses: Sequence[Access], asked: Decision) -> list[Tier]:
    """Return the tiers to offer. Each is tested first, so that it does allow this call."""
    homes, reasons = policy.homes, asked.deciding
    if all(reason.scope == "kiro" for reason in reasons) and len(reasons) == 1:
        rules = _grouped(reasons, homes.user)
        return [Tier("This file", rules, (("session", None),), protected_file=reasons[0].resource)]
    if not all(reason.is_default_ask for reason in reasons):
        return []
    keeps: tuple[tuple[Keep, Path | None], ...] = (
        ("session", None),
        ("workspace", permission_file(homes, "workspace")),
        ("user", permission_file(homes, "user")),
    )
    candidates = [Tier(label, rules, keeps) for label, rules in _candidates(reasons, homes.user)]
    if all(reason.command and reason.command.reads is not None for reason in reasons):
        candidates.insert(-1, Tier("Read-only commands", (), keeps, preset="read-only-shell"))
    tiers: dict[_Rules, Tier] = {}
    for tier in candidates:
        trial = policy.with_rules(_rules_of(tier, "session", policy))
        if tier.rules not in tiers and trial.decide(tool, accesses).effect == "allow":
            tiers[tier.rules] = tier
    return list(tiers.values())


def remember(policy: Policy, tier: Tier, keep: Keep) -> None:
    """Allow what the tier covers from now on. Raise `HooklineError` if it cannot be saved."""
    if tier.protected_file:
        policy.session.protected_files.add(tier.protected_file)
        return
    place = BUILT_IN
    if keep != "session" and tier.preset:
        path = save_preset(policy.homes, keep, tier.preset)
        place = read_permission_file(path, Findings()).policies[-1].place
    elif keep != "session":
        for capability, patterns in tier.rules:
            entry = {"capability": capability, "effect": "allow", "match": list(patterns)}
            path = save_rule(policy.homes, keep, {key: v for key, v in entry.items() if v})
            place = read_permission_file(path, Findings()).rules[-1].place
    policy.session.rules += _rules_of(tier, keep, policy, place)


def _rules_of(tier: Tier, keep: Keep, policy: Policy, place: Place = BUILT_IN) -> list[Rule]:
    if tier.preset:
        return list(preset_rules(Sourced(tier.preset, place), keep, policy.homes))
    return [
        make_rule(c, "allow", keep, policy.homes, match, place=place) for c, match in tier.rules
    ]


def _candidates(reasons: Sequence[Reason], home: Path) -> Iterator[tuple[str, _Rules]]:
    """Yield the label and the allow rules of each possible tier, narrowest first."""
    commands = [reason.command for reason in reasons if reason.command]
    others = [reason for reason in reasons if not reason.command]
    exact = _grouped(others, home)
    if commands:
        outermost = [c for c in commands if not (c.parent and c.parent in commands)]
        full = (_escape_stars(command.exact_texts[0]) for command in outermost)
        if not any(command.has_heredoc for command in commands):  # No pattern sees its text.
            yield "Full command", (("shell", tuple(dict.fromkeys(full))), *exact)
        for label, length in (("Partial command", 2), ("Base command", 1)):
            starts = [_prefix_pattern(command, length) for command in commands]
            if all(starts) and (length == 1 or starts != [_prefix_pattern(c, 1) for c in commands]):
                yield label, (("shell", tuple(dict.fromkeys(starts))), *exact)
        yield "Entire Tool", (("shell", ()), *exact)
        return
    is_about_paths = all(reason.capability.startswith("fs_") for reason in others)
    if others[0].capability == "web_fetch":
        yield "This host", (("web_fetch", (urlsplit(others[0].resource).hostname or "",)),)
    yield "Specific paths" if is_about_paths else "This one", exact
    if is_about_paths:
        yield "Complete directory", _grouped(others, home, whole_folder=True)
    yield "Entire Tool", tuple((capability, ()) for capability, _ in exact)


def _grouped(reasons: Sequence[Reason], home: Path, *, whole_folder: bool = False) -> _Rules:
    """Return a pattern for each resource in `reasons`, grouped by capability."""
    patterns: dict[Capability, dict[str, None]] = {}
    for reason in reasons:
        pattern, path = _escape_stars(reason.resource), Path(reason.resource)
        if reason.capability.startswith("fs_"):
            pattern = escaped(path.parent if whole_folder and not path.is_dir() else path, home)
        patterns.setdefault(reason.capability, {})[pattern] = None
    return tuple((capability, tuple(texts)) for capability, texts in patterns.items())


def _escape_stars(text: str) -> str:
    return text.replace("*", LITERAL_STAR)


def _prefix_pattern(command: "Command", length: int) -> str:
    """Return a pattern that matches every command with the same first `length` words.

    Python's `-m MODULE` counts as its second word. The pattern is empty for `sudo`, `bash` or a
    variable, after which a `*` could be any command.
    """
    from hookline.policy.shell.wrappers import SHELLS, WRAPPERS

    if not command.harmless_assignments or command.program in (*WRAPPERS, *SHELLS, "eval"):
        return ""
    words = [word.source for word in command.words[:length]]
    line = " ".join((command.program, *(word.source for word in command.words[1:])))
    if length == 2 and (module := _PYTHON_MODULE.match(line)):
        words[1:] = module[0].split(" ")[1:]
    elif len(words) == 2 and not _SUBCOMMAND.fullmatch(words[1]):
        del words[1]
    return f"{_escape_stars(' '.join(words))} *"
