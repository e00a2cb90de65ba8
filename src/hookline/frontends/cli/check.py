"""Defines `hookline check` and `hookline schema`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from hookline.core.diagnostics import Diagnostic
from hookline.core.errors import did_you_mean
from hookline.core.text import first_few, one_line, plural
from hookline.frontends.output import print_out

# These findings quote different values, and yet one habit of their author explains them all.
_HABITS = ("glob-as-regex", "prompt-path", "loose-front-matter", "shadowed")
_PLACES_SHOWN = 4


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=Path)
@click.option("--strict", is_flag=True, help="Fail on a warning too.")
@click.option("--format", "style", type=click.Choice(["text", "json", "github"]), default="text")
@click.option("--ignore", metavar="CODE", multiple=True, help="Hide these warnings and notes.")
def check(paths: tuple[Path, ...], strict: bool, style: str, ignore: tuple[str, ...]) -> int:
    """Find mistakes in the configuration, or in the given files."""
    from hookline.workspace.check import CODES, check, without_codes
    from hookline.workspace.workspace import Workspace

    codes = " ".join(ignore).replace(",", " ").lower().split()
    for code in codes:
        if code not in CODES:
            hint = did_you_mean(code, CODES) or " A finding shows its code in square brackets."
            raise click.UsageError(f"--ignore: There is no code '{code}'.{hint}")
    return report(without_codes(check(Workspace(), paths), codes), style=style, strict=strict)


@click.command()
@click.argument(
    "kind",
    type=click.Choice(
        ["agent", "hooks", "lsp", "mcp", "permissions", "sandbox", "settings", "steering"]
    ),
)
def schema(kind: str) -> None:
    """Print the JSON Schema of a kind of file."""
    from hookline.workspace.check import json_schema

    print_out(json.dumps(json_schema(kind), indent=2))


def report(findings: Sequence[Diagnostic], *, style: str = "text", strict: bool = False) -> int:
    """Print `findings`, and return the exit code."""
    counts = Counter(finding.severity for finding in findings)
    if style == "json":
        print_out(json.dumps(list(map(_as_json, findings)), indent=2))
    else:
        if style == "github":
            entries = list(map(_as_annotation, findings))
        else:
            entries = list(map(_as_text, _by_cause(findings)))
        for entry in entries:
            print_out(entry)
        totals = (
            plural(counts[kind], kind) for kind in ("error", "warning", "note") if counts[kind]
        )
        print_out(f"{', '.join(totals) or 'No problems found'}.")
    return int(bool(counts["error"] or (strict and counts["warning"])))


def _file(finding: Diagnostic) -> str:
    path = finding.place.file
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _by_cause(findings: Iterable[Diagnostic]) -> list[list[Diagnostic]]:
    groups: dict[tuple[str, ...], list[Diagnostic]] = {}
    for finding in findings:
        cause = f"{finding.message} {finding.fix}"
        if finding.code in _HABITS:
            cause = re.sub(r"^'.*' |\S*/\S*", "", finding.message)
        groups.setdefault((finding.severity, finding.code, cause), []).append(finding)
    return list(groups.values())


def _as_text(group: Sequence[Diagnostic]) -> str:
    """Return the first of the findings that have one cause, with their count and other places."""
    finding = group[0]
    # A message that quotes a huge value is shortened, but a list of guards is needed in full.
    width = len(finding.message) if finding.code == "outer-workspace" else 600
    heading = f"{finding.place}: {finding.severity}: {one_line(finding.message, width)}"
    text = f"{heading} [{finding.code}]\n    {one_line(finding.fix, 600)}"
    if len(group) == 1:
        return text
    others = [place for place in dict.fromkeys(f.place for f in group) if place != finding.place]
    where = first_few(list(map(str, others)), _PLACES_SHOWN)
    hint = " --format json has the fix for each." if len({f.fix for f in group}) > 1 else ""
    return f"{text}\n    Found {len(group)} times{f', also at {where}' if where else ''}.{hint}"


def _as_json(finding: Diagnostic) -> dict[str, object]:
    return {
        "severity": finding.severity,
        "code": finding.code,
        "file": _file(finding),
        "line": finding.place.line,
        "message": finding.message,
        "fix": finding.fix,
    }


def _as_annotation(finding: Diagnostic) -> str:
    """Return the finding as a GitHub Actions workflow command."""

    def escaped(text: str, special: str = "%\r\n") -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in text)

    level = "notice" if finding.severity == "note" else finding.severity
    file = escaped(_file(finding), "%\r\n:,")
    text = escaped(f"{finding.message} {finding.fix}")
    return f"::{level} file={file},line={finding.place.line},title={finding.code}::{text}"
