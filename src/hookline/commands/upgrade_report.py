"""Words the report of an upgrade, for `hookline agent upgrade` and `/upgrade-agent`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hookline.core.files import short_path
from hookline.core.text import first_few, one_line, plural
from hookline.workspace.upgrade import ChangedDecision, PatternReport, Upgrade, merged_remedies

_STATUS = {"pending": "can be upgraded"}
_PROOF = "No rule gets looser as Hookline reads the rules. The proof does not cover Kiro's reading."
_GAPS = ("hook-payload", "loosened-rule", "unconvertible-hook", "engine-specific-matcher")
_MAX_OF_A_KIND = 4
_MAX_COMMANDS = 5
_MAX_QUOTED = 10

_Entry = tuple[str, Path, int | None]
"""A paragraph of the report, with the file and line that it is about."""


def summary(upgrades: Sequence[Upgrade]) -> str:
    """Return what needs a decision, with one paragraph for all the agents that share it."""
    places = defaultdict[str, dict[Path, int | None]](dict)
    for text, path, line in (*_decisions(upgrades), *_warnings(upgrades), *_patterns(upgrades)):
        places[text].setdefault(path, line)
    paragraphs = (f"{text}\n{_where(files)}" for text, files in places.items())
    return "\n".join("- " + paragraph.replace("\n", "\n  ") for paragraph in paragraphs)


def details(upgrade: Upgrade) -> str:
    """Return the full report on one agent."""
    lines = [f"{short_path(upgrade.path)}: {_STATUS.get(upgrade.status, upgrade.status)}."]
    if changes := upgrade.report.changed:
        lines += _changed(changes)
    if patterns := upgrade.report.patterns:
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
    if any(upgrade.status in ("pending", "upgraded") for upgrade in upgrades):
        lines.append(_PROOF)
    totals = _counted("file", (_STATUS.get(each.status, each.status) for each in upgrades))
    if patterns := [entry for upgrade in upgrades for entry in upgrade.report.patterns]:
        totals += " " + _counted("pattern", (entry.converted.status for entry in patterns))
    if backups := sum(upgrade.backup is not None for upgrade in upgrades):
        totals += f" {plural(backups, 'backup')} (*.json.bak*)."
    return "\n".join((*lines, totals))


def _changed(changes: Sequence[ChangedDecision], limit: int | None = None) -> Iterator[str]:
    """Yield the lines on one agent's changed decisions, and the rules that restore them."""
    count = plural(len(changes), "command")
    yield f"The upgrade changes the decision on {count} that you use:"
    for change in changes[:limit]:
        place = change.sample.place
        source = f"{short_path(place.file)}:{place.line}"
        source = "a stored session" if change.sample.source == "session" else source
        command = one_line(change.sample.command, 200)
        yield f"  {change.before} -> {change.after}  `{command}`  ({source})"
    if limit and len(changes) > limit:
        yield f"  and {len(changes) - limit:,} more, which --verbose lists"
    for remedy in merged_remedies(changes):
        if remedy.replaces:
            yield "To restore that, replace this rule in permissions.rules by the one beneath it:"
            yield f"  {json.dumps(remedy.replaces, ensure_ascii=False)}"
        else:
            yield "To restore that, add to permissions.rules:"
        yield f"  {json.dumps(remedy.rule, ensure_ascii=False)}"
    if unsolved := sum(not change.remedies for change in changes):
        yield f"No rule was found that restores {unsolved:,} of them."


def _decisions(upgrades: Sequence[Upgrade]) -> Iterator[_Entry]:
    for upgrade in upgrades:
        if changes := upgrade.report.changed:
            yield "\n".join(_changed(changes, _MAX_COMMANDS)), upgrade.path, None


def _patterns(upgrades: Sequence[Upgrade]) -> Iterator[_Entry]:
    """Yield the inexact patterns. Those that differ in the same mild way share a paragraph."""
    denies, globs, barely_wider = (list[tuple[Path, PatternReport]]() for _ in range(3))
    for upgrade in upgrades:
        for entry in upgrade.report.patterns:
            converted = entry.converted
            if converted.status == "exact" or entry.is_redundant:
                continue
            if converted.status == "reinterpreted":
                globs.append((upgrade.path, entry))
            elif entry.effect == "deny" and converted.example and not _denies_all(entry):
                (barely_wider if converted.is_invented else denies).append((upgrade.path, entry))
            else:
                yield _difference(entry), upgrade.path, entry.line
    for found, describe in ((denies, _wider_denies), (globs, _glob_allows)):
        if distinct := list({entry.pattern: entry for _, entry in found}.values()):
            text = describe(distinct) if len(distinct) > 1 else _difference(distinct[0])
            yield from ((text, path, entry.line) for path, entry in found)
    if patterns := [entry.pattern for _, entry in barely_wider]:
        text = (
            f"V3 needs a wider deny for {_quoted(patterns)}.\n"
            "Your commands and the everyday ones tried are unaffected. --verbose has the details."
        )
        yield from ((text, path, entry.line) for path, entry in barely_wider)


def _wider_denies(entries: Sequence[PatternReport]) -> str:
    examples = _quoted(entry.converted.example or "" for entry in entries)
    return f"{len(entries)} denies have no exact form in V3. They now also stop {examples}."


def _glob_allows(entries: Sequence[PatternReport]) -> str:
    return (
        f"{len(entries)} allows, such as `{entries[0].pattern}`, are written as globs, "
        "and stay globs.\nKiro 2.x read them as regexes and allowed less. Check that you mean them."
    )


def _warnings(upgrades: Sequence[Upgrade]) -> Iterator[_Entry]:
    """Yield the warnings by kind. Those that may let a call through come first, and in full."""
    kinds = defaultdict[str, list[_Entry]](list)
    for upgrade in upgrades:
        for warning in upgrade.report.warnings:
            if warning.needs_decision:
                text = f"{warning.shared_message} [{warning.id}]"
                kinds[warning.id].append((text, upgrade.path, warning.line))
    for id in _GAPS:
        yield from kinds.pop(id, ())
    for id, entries in kinds.items():
        texts = list(dict.fromkeys(text for text, _, _ in entries))
        hidden = set(texts[_MAX_OF_A_KIND - 1 :] if len(texts) > _MAX_OF_A_KIND else ())
        more = f"There are {len(hidden):,} more of this kind, which --verbose lists. [{id}]"
        yield from (entry for entry in entries if entry[0] not in hidden)
        yield from ((more, path, line) for text, path, line in entries if text in hidden)


def _difference(entry: PatternReport) -> str:
    """Say how a converted pattern differs from the original."""
    converted, example = entry.converted, entry.converted.example
    what = f"The {entry.capability} {entry.effect} `{entry.pattern}`"
    if converted.status == "reinterpreted":
        now = f"allows `{example}`, which Kiro 2.x did not" if example else "stays one"
        return f"{what} is written as a glob, and {now}."
    if _denies_all(entry):
        return f"{what} now denies all of {entry.capability}. Write a closer rule by hand."
    what += f" becomes {_quoted(converted.match)}" if converted.match else " is left out"
    if not example:
        return f"{what}, since {converted.reason}."
    change = "now also stops" if entry.effect == "deny" else "no longer covers"
    return f"{what}. It {change} `{example}`."


def _denies_all(entry: PatternReport) -> bool:
    return entry.effect == "deny" and any(
        "*" in globs.match and not globs.exclude for globs in entry.converted.globs
    )


def _quoted(texts: Iterable[str]) -> str:
    return first_few([f"`{text}`" for text in dict.fromkeys(texts)], _MAX_QUOTED)


def _where(files: dict[Path, int | None]) -> str:
    places = [short_path(path) + (f":{line}" if line else "") for path, line in files.items()]
    if len(places) > 2:
        return f"In {places[0]} and {len(places) - 1:,} more agents"
    return f"In {' and '.join(places)}"


def _counted(noun: str, statuses: Iterable[str]) -> str:
    counts = Counter(statuses)
    parts = ", ".join(f"{number:,} {status}" for status, number in counts.items())
    return f"{plural(counts.total(), noun)}: {parts}."
