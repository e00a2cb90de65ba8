"""Runs and reports `hookline agent upgrade --test`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hookline.core.text import Json, plural
from hookline.workspace.upgrade import Upgrade
from hookline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from hookline.conversation.upgrade_trial import Trial


def run_trials(workspace: Workspace, upgrades: Sequence[Upgrade], trusted: bool) -> "list[Trial]":

    from hookline.conversation.upgrade_trial import try_upgrades
    from hookline.frontends.headless import Headless
    from hookline.frontends.signals import SignalError, run_until_signal
    from hookline.workspace.options import Options

    work = try_upgrades(workspace, upgrades, Options(trust_workspace=trusted), Headless())
    try:
        return run_until_signal(work)
    except SignalError as error:
        raise SystemExit(error.exit_code) from None


def trial_lines(trials: Sequence["Trial"]) -> Iterator[str]:
    """Yield each case that fails after the upgrade, and then the totals."""
    for trial in trials:
        if difference := trial.after.difference:
            when = "passes now, and fails after" if trial.is_broken_by_upgrade else "fails already"
            yield f"FAIL  {trial.after.name} ({trial.after.place}) {when}\n      {difference}"
    before = sum(not trial.before.difference for trial in trials)
    after = sum(not trial.after.difference for trial in trials)
    cases = plural(len(trials), "case")
    yield f"{cases}: {before:,} passed before, {after:,} after, in V3's dialect."
    if any(trial.is_broken_by_upgrade for trial in trials):
        yield "Nothing was written, since the upgrade breaks a case."


def trial_fields(trials: Sequence["Trial"], agent: str | None) -> list[Json]:
    """Return one agent's cases for the JSON report. A result is None if the case passed."""
    return [
        {
            "name": trial.after.name,
            "file": str(trial.after.place.file),
            "line": trial.after.place.line,
            "before": trial.before.difference,
            "after": trial.after.difference,
        }
        for trial in trials
        if trial.after.agent == agent
    ]
