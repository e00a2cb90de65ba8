"""Runs a team's cases before and after a planned upgrade, without writing it."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from hookline.conversation.cases import CaseResult, run_cases
from hookline.core.errors import HooklineError
from hookline.core.frontend import Frontend
from hookline.kiro.agents.lookup import agent_folders
from hookline.upgrade.standalone import hooks_in
from hookline.workspace.options import Options
from hookline.workspace.trust import FolderTrust
from hookline.workspace.upgrade import Upgrade
from hookline.workspace.workspace import Workspace


class Trial(Struct, frozen=True):
    """One case's results on the folder as it is, and on the upgraded one in V3's dialect."""

    before: CaseResult
    after: CaseResult

    @property
    def is_broken_by_upgrade(self) -> bool:
        return bool(self.after.difference) and not self.before.difference


async def try_upgrades(
    workspace: Workspace, upgrades: Sequence[Upgrade], options: Options, frontend: Frontend
) -> list[Trial]:
    """Run every case twice. Raises `HooklineError` if there is none, or trust is missing."""
    folders = [folder for _, folder in agent_folders(workspace.homes)]
    if not all(any(map(upgrade.path.is_relative_to, folders)) for upgrade in upgrades):
        raise HooklineError("These agents belong to another workspace. Run --test there.")
    before = [result async for result in run_cases(workspace, (), options, frontend)]
    # The upgrade adds no command and loosens no rule, so the folder's trust carries over.
    is_trusted = FolderTrust(workspace, options, frontend).is_granted
    in_v3 = replace(options, engine="v3", trust_workspace=is_trusted)
    upgraded = _as_upgraded(workspace, upgrades)
    after = [result async for result in run_cases(upgraded, (), in_v3, frontend)]
    return list(map(Trial, before, after))


def _as_upgraded(workspace: Workspace, upgrades: Sequence[Upgrade]) -> Workspace:
    """Return a new reading of the workspace, with the planned agents and hooks in it."""
    upgraded, homes = workspace.reread(), workspace.homes
    folder = upgraded.folder
    results = {upgrade.path: upgrade.result for upgrade in upgrades if upgrade.result}
    for name, agent in folder.agents.items():
        if any(each.place.file in results for each in agent.definitions):
            first, *hidden = (results.get(each.place.file, each) for each in agent.definitions)
            folder.agents[name] = first.with_restrictions_of(hidden)
    for scope, path in homes.folders("hooks"):
        for upgrade in upgrades:
            if (file := upgrade.hook_file) and file.path.parent == path:
                folder.hooks[scope] += hooks_in(file)
        folder.hooks[scope].sort(key=lambda hook: hook.place.file)
    return upgraded
