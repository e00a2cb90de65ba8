"""Implements `/upgrade-agent`."""

from collections.abc import Awaitable, Callable

from hookline.commands.upgrade_report import details, outcome, summary
from hookline.core.errors import HooklineError
from hookline.core.events import ChangeProposed, Notice
from hookline.core.frontend import Frontend, Option, Question
from hookline.core.text import plural
from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades, write_upgrade
from hookline.workspace.workspace import Workspace


async def upgrade_command(
    workspace: Workspace,
    frontend: Frontend,
    arguments: str,
    reread: Callable[[], Awaitable[None]] | None = None,
) -> str:
    """Report on the upgrade, write it if the user agrees, and then call `reread`."""
    words = set(arguments.split())
    if words - {"--verbose"} not in (set(), {"run"}, {"diagnostics"}):
        raise HooklineError("Use /upgrade-agent [run|diagnostics] [--verbose].")
    upgrades = plan_upgrades(workspace, None, UpgradeOptions())
    for upgrade in upgrades if "--verbose" in words else ():
        for change in upgrade.changes:
            frontend.show(ChangeProposed(change))
        frontend.show(Notice(details(upgrade), "info"))
    report = f"{summary(upgrades)}\n\n{outcome(upgrades)}".lstrip()
    pending = [upgrade for upgrade in upgrades if upgrade.status == "pending"]
    if "diagnostics" in words or not pending:
        return report
    frontend.show(Notice(report, "info"))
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
    return f"{outcome(chosen)}\nA change applies when you swap to the agent."
