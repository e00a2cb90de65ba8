"""Checks that the tools, prompt file and resources that an agent names exist."""

import os
import re
from collections.abc import Iterable

from hookline.core.diagnostics import ConfigError, Findings
from hookline.core.errors import closest
from hookline.core.files import short_path
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.resources import (
    declared_bases,
    is_glob,
    knowledge_source,
    resource_files,
    resource_uris,
)
from hookline.kiro.homes import Homes
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import (
    LIKELY_MEANT,
    TOOLS,
    aliased_tool,
    granted_by,
    guarded_by,
    known_names,
    names_mcp,
    spelling_hint,
)

# Kiro's own template lists these whether or not they exist.
_OPTIONAL_RESOURCES = ("AGENTS.md", "README.md", "AmazonQ.md")
# An agent can do all of its work without these tools of Kiro's.
_HARMLESS_TO_LACK = {"report_issue", "session", "createHook"}
# Models reason without a tool, and /goal gives its tool to any agent.
_NOTHING_LACKING = {"thinking", "goal"}
_SHORTCUT = re.compile(r"((ctrl|shift)\+){0,2}([a-z0-9]|tab)", re.IGNORECASE)


def check_agent(agent: Agent, homes: Homes, skills: Iterable[str], findings: Findings) -> None:
    """Report the agent's unknown tools, bad aliases, missing files and invalid shortcut."""
    _check_tools(agent, findings)
    _check_aliases(agent, findings)
    _check_prompt(agent, findings)
    _check_resources(agent, homes, set(skills), findings)
    _check_knowledge_bases(agent, homes, findings)
    if (keys := agent.file.keyboard_shortcut) and not _SHORTCUT.fullmatch(keys):
        message, fix = f"'{keys}' is not a shortcut.", "Write it as in 'ctrl+r' or 'shift+2'."
        findings.warning("bad-value", keys.place, message, fix)


def check_shortcuts(agents: Iterable[Agent], findings: Findings) -> None:
    """Report each keyboard shortcut that two agents claim."""
    owners: dict[str, Agent] = {}
    for agent in agents:
        keys = agent.file.keyboard_shortcut
        if keys and (owner := owners.setdefault(keys.lower(), agent)) is not agent:
            message = f"'{owner.name}' has the shortcut {keys} too, so neither gets it."
            findings.warning("shortcut-clash", keys.place, message, "Give each its own.")


def _check_tools(agent: Agent, findings: Findings) -> None:
    for name in (*agent.tools, *agent.allowed_tools):
        if not granted_by(name) and not names_mcp(name):
            message = f"There is no tool '{name}'."
            fix, is_loss = spelling_hint(name) or "Remove it.", _is_missed(name, agent)
            findings.warning("unknown-tool", name.place, message, fix, is_loss=is_loss)
    for name in agent.excluded_tools:
        if not guarded_by(name) and not names_mcp(name):
            hint = spelling_hint(name)
            report = findings.error if hint else findings.warning
            message = f"There is no tool '{name}', so nothing is excluded."
            report("unknown-tool", name.place, message, hint or "Remove it.")
    _check_provided(agent, findings)
    for name in agent.allowed_tools if "tools" in agent.file.written else ():
        if granted_by(name) and granted_by(name).isdisjoint(agent.tool_ids):
            message = f"'{name}' is allowed, but the agent does not have it."
            findings.note("unused-allow", name.place, message, "Add it to 'tools', or remove it.")


def _check_provided(agent: Agent, findings: Findings) -> None:
    lacking = [name for name in agent.tools if _is_not_provided(name)]
    harmless = [name for name in lacking if granted_by(name) <= _HARMLESS_TO_LACK]
    missed = [name for name in lacking if name not in harmless]
    for names, is_loss in ((missed, True), (harmless, False)):
        if names:
            message = f"Hookline does not have these tools: {', '.join(names)}."
            fix = "The agent runs without them."
            findings.note("tool-not-provided", names[0].place, message, fix, is_loss=is_loss)


def _is_missed(unknown: Sourced, agent: Agent) -> bool:
    """Tell whether the agent lacks the tool that an unknown name in its `tools` stands for."""
    if unknown not in agent.tools:
        return False
    meant = closest(LIKELY_MEANT.get(unknown.lower(), unknown), known_names())
    return not meant or not granted_by(meant).issubset(agent.tool_ids)


def _is_not_provided(name: Sourced) -> bool:
    """Tell whether the name selects only tools that Kiro has and Hookline does not."""
    ids = granted_by(name) - _NOTHING_LACKING
    return bool(ids) and not any(TOOLS[id].provided for id in ids)


def _check_aliases(agent: Agent, findings: Findings) -> None:
    aliases = agent.file.tool_aliases
    for name, alias in aliases.items():
        if not names_mcp(name) and not aliased_tool(name, aliases):
            message = f"'{name}' cannot be renamed to '{alias}'."
            fix = "Name exactly one tool, and give it an unused name of letters, digits, _ and -."
            findings.warning("bad-alias", alias.place, message, fix)


def _check_prompt(agent: Agent, findings: Findings) -> None:
    if not agent.prompt:
        return
    if not (path := agent.prompt_file):
        if re.fullmatch(r"\S+\.(md|txt)", agent.prompt):
            message = f"The prompt is the text '{agent.prompt}', and not that file."
            fix = "Put file:// before it."
            findings.warning("missing-prompt", agent.prompt.place, message, fix, is_loss=True)
        return
    try:
        read_source(path)
    except ConfigError as error:
        message = f"The prompt file {short_path(path)} is not used. {error.diagnostics[0].message}"
        fix = "Its path starts from the agent's own folder. Kiro skips such an agent."
        findings.warning("missing-prompt", agent.prompt.place, message, fix, is_loss=True)
        return
    if path != agent.prompt_candidates[0]:
        message = f"The prompt is read from {short_path(path)}, where Kiro may not look for it."
        fix = f"Write file://{os.path.relpath(path, agent.place.file.parent)}."
        findings.note("prompt-path", agent.prompt.place, message, fix)


def _check_resources(agent: Agent, homes: Homes, skills: set[str], findings: Findings) -> None:
    for uri in resource_uris(agent):
        scheme, _, target = uri.strip().partition("://")
        if scheme.lower() not in ("file", "skill"):
            message = f"'{uri}' is ignored, and makes Kiro 2.x skip the agent."
            findings.warning(
                "bad-resource", uri.place, message, "Start it with file:// or skill://."
            )
        elif not is_glob(target) and not (
            target in (*_OPTIONAL_RESOURCES, *skills) or resource_files(uri, agent, homes)
        ):
            fix = "Correct the path, which starts from the workspace, or remove it."
            findings.warning("missing-resource", uri.place, f"'{uri}' names no file.", fix)


def _check_knowledge_bases(agent: Agent, homes: Homes, findings: Findings) -> None:
    is_excluded = any("knowledge" in guarded_by(name) for name in agent.excluded_tools)
    for entry in declared_bases(agent):
        source = knowledge_source(entry, agent, homes)
        if not source:
            message = f"The knowledge base '{entry.source}' is ignored, since it is not a path."
            fix = "Write file:// and the path of a file or a folder."
        elif not os.path.exists(source):
            message = f"The knowledge base '{entry.source}' names no file or folder."
            fix = "Correct the path, which starts from the workspace, or remove it."
            if is_glob(entry.source):
                fix = "Name a folder, and move the pattern to 'include'."
        elif is_excluded:
            message = f"The agent cannot search '{entry.source}', since it excludes 'knowledge'."
            fix = "Take the tool out of 'excludedTools', or remove the knowledge base."
        else:
            continue
        findings.warning("knowledge-base", entry.source.place, message, fix)
