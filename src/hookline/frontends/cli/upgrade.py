"""Defines `hookline agent upgrade`, which converts 2.x agents to V3."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hookline.core.text import Json
from hookline.frontends.output import print_diff, print_err, print_out

if TYPE_CHECKING:
    from hookline.workspace.upgrade import Upgrade


@click.command()
@click.argument("folder", metavar="[DIR]", type=Path, required=False)
@click.option("--dry-run", is_flag=True, help="Report, and write nothing.")
@click.option("-v", "--verbose", is_flag=True, help="Show each agent's diff and details too.")
@click.option("--no-backup", is_flag=True, help="Leave no .json.bak.")
@click.option("--v3-only", is_flag=True, help="Remove the 2.x fields.")
@click.option("--markdown", is_flag=True, help="Replace the JSON by Markdown, which only V3 reads.")
@click.option("--standalone-hooks", is_flag=True, help="Move the hooks to .kiro/hooks/.")
@click.option("--test", is_flag=True, help="Run .kiro/tests/ before and after; stop if one breaks.")
@click.option("--trust-workspace", is_flag=True, help="Let --test run this folder's hooks.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def upgrade(
    folder: Path | None,
    *,
    dry_run: bool,
    no_backup: bool,
    verbose: bool,
    test: bool,
    trust_workspace: bool,
    form: str,
    **options: bool,
) -> int:
    """Convert 2.x agents to V3, so that no rule gets looser."""
    from hookline.commands.upgrade_report import outcome
    from hookline.frontends.cli.upgrade_trial import run_trials, trial_fields, trial_lines
    from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades, write_upgrade
    from hookline.workspace.workspace import Workspace

    workspace = Workspace()
    upgrades = plan_upgrades(workspace, folder, UpgradeOptions(**options))
    trials = run_trials(workspace, upgrades, trust_workspace) if test else []
    breaks_a_case = any(trial.is_broken_by_upgrade for trial in trials)
    if form == "text":  # The report comes before anything is written.
        _print_report(upgrades, verbose=verbose)
    for line in trial_lines(trials) if test else ():
        (print_out if form == "text" else print_err)(line)
    for each in () if dry_run or breaks_a_case else upgrades:
        write_upgrade(each, workspace.homes.writer, backup=not no_backup)
    if form == "json":
        fields = [_fields(each) | {"cases": trial_fields(trials, each.name)} for each in upgrades]
        print_out(json.dumps(fields, indent=2))
    elif not breaks_a_case:
        print_out(outcome(upgrades))
    return int(breaks_a_case or any(each.status == "failed" for each in upgrades))


def _print_report(upgrades: "list[Upgrade]", *, verbose: bool) -> None:
    from hookline.commands.upgrade_report import details, summary

    for each in upgrades if verbose else ():
        for change in each.changes:
            print_diff(change.diff)
        print_out(f"{details(each)}\n")
    if text := summary(upgrades):
        print_out(f"{text}\n")


def _fields(upgrade: "Upgrade") -> Json:
    import msgspec

    patterns = [
        {
            "capability": entry.capability,
            "effect": entry.effect,
            "pattern": entry.pattern,
            "line": entry.line,
            "status": entry.converted.status,
            "rules": entry.converted.globs,
            "example": entry.converted.example,
            "reason": entry.converted.reason or None,
        }
        for entry in upgrade.report.patterns
    ]
    changed = [
        {
            "command": change.sample.command,
            "source": change.sample.source,
            "file": str(change.sample.place.file),
            "line": change.sample.place.line,
            "before": change.before,
            "after": change.after,
            "remedies": change.remedies,
        }
        for change in upgrade.report.changed
    ]
    fields = {
        "file": str(upgrade.path),
        "agent": upgrade.name,
        "status": upgrade.status,
        "problem": upgrade.problem or None,
        "backup": upgrade.backup and str(upgrade.backup),
        "changed": changed,
        "patterns": patterns,
        "warnings": upgrade.report.warnings,
        "diff": "\n".join(change.diff for change in upgrade.changes),
    }
    # Text from the agent's file is a subclass of `str`, which msgspec does not convert by itself.
    plain: Json = msgspec.to_builtins(fields, enc_hook=str)
    return plain
