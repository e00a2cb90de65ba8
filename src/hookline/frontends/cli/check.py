"""Defines `hookline check` and `hookline schema`."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from hookline.core.diagnostics import Diagnostic
from hookline.core.text import one_line, plural
from hookline.frontends.output import print_out


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=Path)
@click.option("--strict", is_flag=True, help="Fail on a warning too.")
@click.option("--format", "style", type=click.Choice(["text", "json", "github"]), default="text")
def check(paths: tuple[Path, ...], strict: bool, style: str) -> int:
    """Find mistakes in the configuration, or in the given files."""
    from hookline.workspace.check import check
    from hookline.workspace.workspace import Workspace

    return report(check(Workspace(), paths), style=style, strict=strict)


@click.command()
@click.argument(
    "kind",
    type=click.Choice(["agent", "hooks", "mcp", "permissions", "sandbox", "settings", "steering"]),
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
        for finding in findings:
            print_out(_as_annotation(finding) if style == "github" else _as_text(finding))
        totals = (
            plural(counts[kind], kind) for kind in ("error", "warning", "note") if counts[kind]
        )
        print_out(f"{', '.join(totals) or 'No problems found'}.")
    return int(bool(counts["error"] or (strict and counts["warning"])))


def _file(finding: Diagnostic) -> str:
    path = finding.place.file
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _as_text(finding: Diagnostic) -> str:
    # A message that quotes a huge value is shortened, but a list of guards is needed in full.
    width = len(finding.message) if finding.code == "outer-workspace" else 600
    heading = f"{finding.place}: {finding.severity}: {one_line(finding.message, width)}"
    return f"{heading} [{finding.code}]\n    {one_line(finding.fix, 600)}"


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
