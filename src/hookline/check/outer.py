"""Names the guards that are off because the workspace is a subfolder of their repository."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from hookline.core.diagnostics import Diagnostic, Findings, Place, errors_in
from hookline.core.files import real_path, short_path
from hookline.core.git import folders_above
from hookline.core.text import one_line
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.lookup import load_agents
from hookline.kiro.folder import load_hooks, lsp_folder
from hookline.kiro.homes import Homes
from hookline.kiro.hooks.reader import Hook
from hookline.kiro.hooks.triggers import GUARDS
from hookline.kiro.settings.sandbox import read_sandbox_file, sandbox_files

_DENY_SETTINGS = (
    *("deny_by_default", "denied_commands", "denied_paths", "denied_services"),
    *("blocked", "available_agents"),
)


def outer_workspaces(homes: Homes, *, ide_hooks: bool = False) -> list[Diagnostic]:
    """Return a warning for each unused `.kiro` between the workspace and its repository's root.

    A folder is reported if it has guards, or if the workspace has no `.kiro` of its own.
    """
    findings = Findings()
    in_use = (homes.kiro, real_path(homes.workspace_kiro))
    for folder in folders_above(homes.root):
        outer = folder / ".kiro"
        if not os.path.isdir(outer) or real_path(outer) in in_use:
            continue
        message = "This configuration is not in use, since only the current folder's is read."
        if folder == lsp_folder(homes):
            if _holds_only_lsp_file(outer):
                continue
            message += " Its lsp.json is the exception."
        if guards := list(_guards_off(folder, homes, ide_hooks)):
            message += f" These guards are off: {'; '.join(guards)}."
        elif os.path.exists(homes.workspace_kiro):
            continue
        fix = f"To use it, start in {short_path(folder)}."
        findings.warning("outer-workspace", Place(outer), message, fix, is_loss=True)
    return findings


def _holds_only_lsp_file(kiro: Path) -> bool:
    names = [path.name for path in (*kiro.glob("*"), *kiro.glob("settings/*"))]
    return names == ["settings", "lsp.json"]


def _guards_off(folder: Path, homes: Homes, ide_hooks: bool) -> Iterator[str]:
    """Yield a description of each guard in the outer `folder` that is not in effect."""

    def is_off(file: Path) -> bool:
        """Tell whether a file is unused. The workspace may link to it under the same name."""
        return real_path(homes.root / file.relative_to(folder)) != real_path(file)

    sandbox = sandbox_files(replace(homes, root=folder))["workspace"]
    if read_sandbox_file(sandbox, Findings()).enabled and is_off(sandbox):
        yield "the sandbox"
    problems = Findings()
    for hook in _guard_hooks(load_hooks(folder / ".kiro/hooks", problems, ide_hooks)):
        if is_off(hook.place.file):
            yield f"the hook '{one_line(hook.name)}' in {hook.place.file.name}"
    for file in dict.fromkeys(error.place.file for error in errors_in(problems)):
        if is_off(file):
            yield f"any in {file.name}, which has errors"
    names_by_guards: dict[str, list[str]] = {}
    for agent in load_agents(replace(homes, root=folder), Findings()).values():
        if agent.scope != "workspace" or not is_off(agent.place.file):
            continue
        guards = dict.fromkeys(guard for each in agent.definitions for guard in _guards_of(each))
        if guards:
            names_by_guards.setdefault(", ".join(guards), []).append(f"'{one_line(agent.name)}'")
    for summary, names in names_by_guards.items():
        noun = "agent" if len(names) == 1 else "agents"
        yield f"the {noun} {', '.join(sorted(names))} ({summary})"


def _guard_hooks(hooks: Iterable[Hook]) -> list[Hook]:
    return [hook for hook in hooks if hook.enabled and hook.trigger in GUARDS]


def _guards_of(agent: Agent) -> list[str]:
    """Return a short description of each way in which the agent can stop a call."""
    guards = []
    for hook in _guard_hooks(agent.hooks):
        # A 2.x hook has no name of its own, so people know it by its command.
        name = hook.command if hook.dialect == "v2" and hook.command else hook.name
        guards.append(f"hook '{one_line(name, 60)}'")
    effects = {rule.effect for rule in agent.permissions.rules} if agent.permissions else set()
    settings = [section.settings for section in agent.tool_settings]
    if "deny" in effects or any(getattr(s, key, None) for s in settings for key in _DENY_SETTINGS):
        guards.append("deny rules")
    if effects & {"ask", "evaluate"}:
        guards.append("ask rules")
    if agent.errors:
        guards.append("its file has errors")
    return list(dict.fromkeys(guards))
