"""Words the report of an upgrade, for `hookline agent upgrade` and `/upgrade-agent`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hookline.core.files import short_path
from hookline.core.text import one_line, plural
from hookline.workspace.upgrade import PatternReport, Upgrade

_STATUS = {"pending": "can be upgraded", "unchanged": "already fit for V3"}
_PROOF = "No rule gets looser as Hookline reads the rules. The proof does not cover Kiro's reading."

_Entry = tuple[str, Path, int]
"""A paragraph of the report, with the file and line that it is about."""


def summary(upgrades: Sequence[Upgrade]) -> str:
    """Return what needs a decision, with one paragraph for all the agents that share it."""
    places = defaultdict[str, dict[Path, int]](dict)
    for text, path, line in (*_patterns(upgrades), *_globs(upgrades), *_warnings(upgrades)):
        places[text].setdefault(path, line)
    paragraphs = (f"{text}\n{_where(files)}" for text, files in places.items())
    return "\n".join("- " + paragraph.replace("\n", "\n  ") for paragraph in paragraphs)


def details(upgrade: Upgrade) -> str:
    """Return the full report on one agent."""
    lines = [f"{short_path(upgrade.path)}: {_STATUS.get(upgrade.status, upgrade.status)}."]
    patterns = upgrade.report.patterns
    if patterns:
        lines.append(_counted("pattern", (entry.converted.status for entry in patterns)))
    lines += (
        f"line {entry.line}: {entry.converted.status}: {_difference(entry)}"
        for entry in patterns
        if entry.converted.status != "exact"
    )
    for warning in sorted(upgrade.report.warnings, key=lambda warning: warning.line):
        kind = "warning" if warning.needs_decision else "note"
        lines.append(f"line {warning.line}: {kind}: {warning.message} [{warning.id}]")
    return "\n  ".join(lines)


def outcome(upgrades: Sequence[Upgrade]) -> str:
    """Return the files that were left alone, with the reasons, and then the totals."""
    if not upgrades:
        return "There is no JSON agent here, so there is nothing to upgrade."
    lines = [
        f"{short_path(upgrade.path)}: {upgrade.status}. {upgrade.problem}"
        for upgrade in upgrades
        if upgrade.problem
    ]
    totals = _counted("file", (_STATUS.get(each.status, each.status) for each in upgrades))
    if patterns := [entry for upgrade in upgrades for entry in upgrade.report.patterns]:
        lines.append(_PROOF)
        totals += " " + _counted("pattern", (entry.converted.status for entry in patterns))
    if backups := sum(upgrade.backup is not None for upgrade in upgrades):
        totals += f" {plural(backups, 'backup')} (*.json.bak*)."
    return "\n".join((*lines, totals))


def _patterns(upgrades: Sequence[Upgrade]) -> Iterator[_Entry]:
    for upgrade in upgrades:
        for entry in upgrade.report.patterns:
            if entry.converted.status == "stricter":
                yield _difference(entry), upgrade.path, entry.line


def _globs(upgrades: Sequence[Upgrade]) -> Iterator[_Entry]:
    """Yield one paragraph for all the allows that were written as globs, which is one habit."""
    found = [
        (upgrade.path, entry)
        for upgrade in upgrades
        for entry in upgrade.report.patterns
        if entry.converted.status == "reinterpreted"
    ]
    if not found:
        return
    text = f"{_difference(found[0][1])}"
    if others := len({entry.pattern for _, entry in found}) - 1:
        text += f"\nThe same holds for {plural(others, 'other allow')}."
    yield from ((text, path, entry.line) for path, entry in found)


def _warnings(upgrades: Sequence[Upgrade]) -> Iterator[_Entry]:
    for upgrade in upgrades:
        for warning in upgrade.report.warnings:
            if warning.needs_decision:
                yield f"{warning.shared_message} [{warning.id}]", upgrade.path, warning.line


def _difference(entry: PatternReport) -> str:
    """Say how a converted pattern differs from the original."""
    converted, example = entry.converted, entry.converted.example
    what = f"The {entry.capability} {entry.effect} `{entry.pattern}`"
    if converted.status == "reinterpreted":
        now = f"allows `{example}`, which Kiro 2.x did not" if example else "stays one"
        return f"{what} is written as a glob, and {now}."
    becomes = one_line(", ".join(f"`{text}`" for text in converted.match), 200)
    what += f" becomes {becomes}" if becomes else " is left out"
    if not example:
        return f"{what}, since {converted.reason}."
    change = "now denied" if entry.effect == "deny" else "no longer allowed"
    return f"{what}, so `{example}` is {change}."


def _where(files: dict[Path, int]) -> str:
    (path, line), *others = files.items()
    first = f"In {short_path(path)}:{line}"
    if len(others) == 1:
        return f"{first} and {short_path(others[0][0])}:{others[0][1]}"
    return f"{first} and {len(others)} more agents" if others else first


def _counted(noun: str, statuses: Iterable[str]) -> str:
    counts = Counter(statuses)
    parts = ", ".join(f"{number:,} {status}" for status, number in counts.items())
    return f"{plural(counts.total(), noun)}: {parts}."
