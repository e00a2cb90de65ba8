"""Implements `/upgrade-agent`, and the report that `hookline agent upgrade` also prints."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence

from hookline.core.errors import HooklineError
from hookline.core.events import ChangeProposed, Frontend, Notice, Option, Question
from hookline.core.files import short_path
from hookline.core.text import one_line, plural
from hookline.workspace.upgrade import (
    PatternReport,
    Upgrade,
    UpgradeOptions,
    plan_upgrades,
    write_upgrade,
)
from hookline.workspace.workspace import Workspace

_STATUS = {"pending": "can be upgraded", "unchanged": "needs no upgrade"}


async def upgrade_command(
    workspace: Workspace,
    frontend: Frontend,
    verb: str,
    reread: Callable[[], Awaitable[None]] | None = None,
) -> str:
    """Show the upgrade, write it if the user agrees, and then call `reread`."""
    if verb not in ("", "run", "diagnostics"):
        raise HooklineError("Use /upgrade-agent, alone or with run or diagnostics.")
    upgrades = plan_upgrades(workspace, None, UpgradeOptions())
    if verb == "diagnostics":
        return "\n".join((*map(described, upgrades), totals(upgrades)))
    for upgrade in (upgrade for upgrade in upgrades if upgrade.status != "unchanged"):
        for change in upgrade.changes:
            frontend.show(ChangeProposed(change))
        frontend.show(Notice(described(upgrade), "info"))
    if not (pending := [upgrade for upgrade in upgrades if upgrade.status == "pending"]):
        return totals(upgrades)
    if not frontend.can_ask:
        return "Nothing was written. To do that unasked, run 'hookline agent upgrade'."
    groups = {
        Option("Do not write", "decline"): [],
        Option(f"Upgrade {plural(len(pending), 'agent')}"): pending,
    }
    own = [upgrade for upgrade in pending if upgrade.path.is_relative_to(workspace.homes.root)]
    if 0 < len(own) < len(pending):
        groups[Option(f"Upgrade only the {len(own)} of this workspace")] = own
    index = await frontend.choose(Question("Write these changes, leaving backups?", tuple(groups)))
    if not index:
        return "Nothing was written."
    chosen = list(groups.values())[index]
    for upgrade in chosen:
        write_upgrade(upgrade, workspace.homes.writer)
    if reread:
        await reread()
    return "\n".join((*map(outcome_of, chosen), "A change applies when you swap to the agent."))


def described(upgrade: Upgrade) -> str:
    """Return the full report on one agent's upgrade."""
    return "\n  ".join((_headline(upgrade), *upgrade.problem.splitlines(), *_details(upgrade)))


def outcome_of(upgrade: Upgrade) -> str:
    """Return a short statement of whether an upgrade was written."""
    return f"{_headline(upgrade)} {upgrade.problem}".strip()


def totals(upgrades: Sequence[Upgrade]) -> str:
    counts = Counter(_STATUS.get(upgrade.status, upgrade.status) for upgrade in upgrades)
    parts = ", ".join(f"{number} {status}" for status, number in counts.items())
    return (
        f"{plural(len(upgrades), 'file')}: {parts}." if upgrades else "There is no JSON agent here."
    )


def _headline(upgrade: Upgrade) -> str:
    backup = f"; the original is {upgrade.backup.name}" if upgrade.backup else ""
    return f"{short_path(upgrade.path)}: {_STATUS.get(upgrade.status, upgrade.status)}{backup}."


def _details(upgrade: Upgrade) -> Iterator[str]:
    patterns = upgrade.report.patterns
    if counts := Counter(entry.converted.status for entry in patterns):
        yield "Patterns: " + ", ".join(f"{number} {status}" for status, number in counts.items())
    yield from (_difference(entry) for entry in patterns if entry.converted.status != "exact")
    for caution in sorted(upgrade.report.warnings, key=lambda caution: caution.line):
        yield f"line {caution.line}: warning: {caution.message} [{caution.id}]"


def _difference(entry: PatternReport) -> str:
    """Return a line that says how a converted pattern differs from the original."""
    converted = entry.converted
    becomes = one_line(", ".join(f"`{text}`" for text in converted.match), 200) or "nothing"
    example = converted.example
    change = "now denied" if entry.effect == "deny" else "not allowed now"
    effect = f"`{example}` is {change}" if example else f"to be safe, since {converted.reason}"
    if converted.status == "reinterpreted":
        effect = f"Kiro 2.x did not allow `{example}`" if example else "it is a glob"
    what = f"the {entry.effect} `{entry.pattern}` becomes {becomes}"
    return f"line {entry.line}: {converted.status}: {what}; {effect}"
