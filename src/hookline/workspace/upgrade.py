"""Finds the agents to upgrade, plans each, and writes the result."""

import codecs
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from hookline.check.generations import loosened_allows
from hookline.check.hooks import check_hooks
from hookline.check.rules import check_agent_rules
from hookline.core.diagnostics import ConfigError, Findings, errors_in
from hookline.core.errors import HooklineError
from hookline.core.file_writer import FileWriter
from hookline.core.files import real_path, short_path, write_atomically
from hookline.core.tool import Change
from hookline.kiro.agents.agent import Agent, agent_in_json, read_agent
from hookline.kiro.agents.lookup import agent_folders
from hookline.kiro.discovery import MAX_FOLDER_DEPTH, files_under
from hookline.kiro.homes import Homes, Scope
from hookline.kiro.syntax.nodes import read_source
from hookline.sessions.store import SessionStore
from hookline.upgrade.agent import AgentUpgrade, UpgradeOptions
from hookline.upgrade.decisions import Baseline
from hookline.upgrade.evidence import Sample, gather_evidence
from hookline.upgrade.report import ChangedDecision, PatternReport, Report, merged_remedies
from hookline.upgrade.standalone import StandaloneHooks
from hookline.workspace.workspace import Workspace

__all__ = [
    "ChangedDecision",
    "PatternReport",
    "Upgrade",
    "UpgradeOptions",
    "merged_remedies",
    "plan_upgrades",
    "write_upgrade",
]

_SESSIONS_READ = 100
_AGENT_KEYS = {"prompt", "tools", "hooks", "allowed_tools", "tools_settings", "permissions"}
_WARNING_IDS = {"matcher-dialect": "engine-specific-matcher", "dead-matcher": "dead-matcher"}


class NoSuchFolderError(HooklineError):
    """The folder that the user asked to upgrade cannot be read."""

    exit_code = 2


class Upgrade(Struct):
    """The plan for one agent file and, once it is written, the result."""

    path: Path
    status: Literal["pending", "upgraded", "unchanged", "skipped", "failed"]
    name: str | None = None
    problem: str = ""
    report: Report = field(default_factory=Report)
    changes: list[Change] = []
    backup: Path | None = None
    result: Agent | None = None
    """The agent as it will be read after the upgrade."""
    relies_on: set[Path] = set()
    """The files that hold some of its hooks for it, and so must exist before it is written."""

    @property
    def hook_file(self) -> Change | None:
        """The standalone file that its hooks move to, if there is one."""
        return next((each for each in self.changes[:-1] if each.path.suffix == ".json"), None)


def plan_upgrades(
    workspace: Workspace, folder: Path | None, options: UpgradeOptions
) -> list[Upgrade]:
    """Return a plan for each agent in `folder`, without writing or running anything.

    Without a folder, it covers the workspace's agents and the user's.
    """
    upgrades, seen = [], set[Path]()
    evidence = _evidence(workspace, folder)
    for scope, top, path in _files(workspace.homes, folder):
        real = real_path(path)
        # A repository's link must not get a file from elsewhere rewritten.
        inside = (real_path(top), workspace.homes.root)
        if real in seen or (scope == "workspace" and not any(map(real.is_relative_to, inside))):
            upgrades.append(
                Upgrade(path, "skipped", problem=f"It is a link to {short_path(real)}.")
            )
            continue
        seen.add(real)
        try:
            upgrades.append(_plan_upgrade(path, scope, workspace, evidence, options))
        except HooklineError as error:
            upgrades.append(Upgrade(path, "failed", problem=str(error)))
    _merge_standalone_hooks(workspace, upgrades)
    return upgrades


def _merge_standalone_hooks(workspace: Workspace, upgrades: list[Upgrade]) -> None:
    """Leave each moved hook in one file, and report which agents newly run it."""
    moves = [(upgrade, file) for upgrade in upgrades if (file := upgrade.hook_file)]
    if not moves:
        return
    target = moves[0][1].path.parent
    if target not in dict(workspace.homes.folders("hooks")).values():
        workspace = Workspace(target.parent.parent, workspace.environ)
    standalone = StandaloneHooks(
        (hook for hooks in workspace.folder.hooks.values() for hook in hooks),
        (agent for agent in workspace.folder.agents.values() if agent.scope != "built-in"),
        {upgrade.path for upgrade, _ in moves},
    )
    for upgrade, file in moves:
        merged, upgrade.relies_on = standalone.add(file, upgrade.report)
        upgrade.changes = [*filter(None, [merged]), *upgrade.changes[1:]]


def write_upgrade(upgrade: Upgrade, writer: FileWriter, *, backup: bool = True) -> None:
    """Write a pending upgrade and set its status. If one file fails, none is changed."""
    if upgrade.status != "pending":
        return
    try:
        with ExitStack() as undo:
            original = upgrade.path.read_bytes()
            if read_source(upgrade.path) != upgrade.changes[-1].before:
                raise HooklineError("It has changed since the diff was made. Run this again.")
            if lost := next((path for path in upgrade.relies_on if not path.exists()), None):
                raise HooklineError(f"Its hooks are in {short_path(lost)}, which was not written.")
            mode = upgrade.path.stat().st_mode & 0o777  # It may hold a server's key.
            if backup:
                names = (f"{upgrade.path}.bak{f'.{n}' if n else ''}" for n in count())
                upgrade.backup = Path(next(name for name in names if not os.path.lexists(name)))
                _create(upgrade.backup, original, mode, undo)
            *created, last = upgrade.changes
            for change in created:
                _create(change.path, (change.after or "").encode(), mode, undo)
            if last.after is None:
                last.path.unlink()
            else:
                encoding = "utf-8-sig" if original.startswith(codecs.BOM_UTF8) else "utf-8"
                writer.write(last.path, last.after.encode(encoding))
            undo.pop_all()
    except (OSError, HooklineError) as error:
        upgrade.status = "failed"
        upgrade.backup = None
        upgrade.problem = str(error)
    else:
        upgrade.status = "upgraded"


def _create(path: Path, data: bytes, mode: int, undo: ExitStack) -> None:
    _require_absent(path)
    write_atomically(path, data, new_mode=mode)
    undo.callback(path.unlink)


def _require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise HooklineError(f"{short_path(path)} already exists. Move it away first.")


def _files(homes: Homes, folder: Path | None) -> Iterator[tuple[Scope, Path, Path]]:
    """Yield each JSON file that may be an agent, after its scope and its agents folder."""
    folders, depth = list(agent_folders(homes)), MAX_FOLDER_DEPTH
    if folder:
        if not folder.is_dir() or not os.access(folder, os.R_OK | os.X_OK):
            raise NoSuchFolderError(
                f"{folder} is not a readable folder. Name one that holds agents."
            )
        top = Path(os.path.abspath(folder))
        within = (top / ".kiro/agents", top / "agents" if top.name == ".kiro" else top)
        top, depth = next(filter(Path.is_dir, within), top), 1
        folders = [("global" if top.is_relative_to(homes.kiro) else "workspace", top)]
    for scope, top in folders:
        paths = files_under(top, (".json",), Findings(), depth)
        yield from ((scope, top, path) for path in sorted(paths, key=Path.is_symlink))


def _evidence(workspace: Workspace, folder: Path | None) -> list[Sample]:
    """Gather the evidence of the workspace that the agents belong to, which may be another."""
    named = [path for _, _, path in _files(workspace.homes, folder)] if folder else []
    kiro = next((above for path in named for above in path.parents if above.name == ".kiro"), None)
    if kiro and kiro not in (workspace.homes.kiro, workspace.homes.workspace_kiro):
        workspace = Workspace(kiro.parent, workspace.environ)
    agents = filter(None, (read_agent(path, path.stem, "workspace") for path in named))
    homes = workspace.homes
    store = SessionStore(homes.hookline / "sessions", homes.root, workspace.secrets)
    return gather_evidence(workspace.folder, store.newest_logs(_SESSIONS_READ), agents)


def _plan_upgrade(
    path: Path,
    scope: Scope,
    workspace: Workspace,
    evidence: Sequence[Sample],
    options: UpgradeOptions,
) -> Upgrade:
    homes = workspace.homes
    agent = agent_in_json(text := read_source(path), path, scope)
    if _AGENT_KEYS.isdisjoint(agent.file.written) and not agent.errors:
        return Upgrade(path, "skipped", problem="It has nothing that an agent has.")
    _require_valid(agent, homes)
    top = next((above for above in path.parents if above.name == ".kiro"), None)
    kiro = homes.kiro if scope == "global" else top or homes.workspace_kiro
    root = homes.root if scope == "global" else kiro.parent
    baseline = Baseline(agent, evidence, workspace.folder, workspace.environ)
    planned = AgentUpgrade(agent, text, root, kiro / "hooks", options, baseline)
    for change in planned.changes[:-1]:
        _require_absent(change.path)
    _require_valid(result := agent_in_json(planned.json, path, scope), homes)

    planned.report.changed += baseline.changes_in(result)
    _report_remaining_problems(agent, result, root, planned.report)
    status: Literal["pending", "unchanged"] = "pending" if planned.changes else "unchanged"
    return Upgrade(path, status, agent.name, "", planned.report, planned.changes, result=result)


def _report_remaining_problems(before: Agent, after: Agent, root: Path, report: Report) -> None:
    """Add to the report what `check` finds in the agent, unless the upgrade corrects it."""
    hooks = before.hooks
    if after.hooks:
        # A matcher that the upgrade has rewritten needs no warning.
        kept = {matcher for hook in after.hooks for matcher in hook.matchers}
        hooks = [
            replace(hook, matchers=tuple(matcher for matcher in hook.matchers if matcher in kept))
            for hook in hooks
        ]
    findings = Findings()
    check_hooks(hooks, root, findings)
    for found in findings:
        if found.code in _WARNING_IDS:
            report.warn(_WARNING_IDS[found.code], found.place.line, found.message)
    # The upgrade adds any deny that is missing, but it does not narrow an existing allow.
    for found in loosened_allows(before):
        if found.severity == "warning":
            report.warn(found.code, found.place.line, f"{found.message} {found.fix}")


def _require_valid(agent: Agent, homes: Homes) -> None:
    """Raise `ConfigError` if the agent or its rules have an error."""
    findings = Findings(agent.errors)
    check_agent_rules(agent, homes, (), findings)
    if errors := errors_in(findings):
        raise ConfigError(*errors)
