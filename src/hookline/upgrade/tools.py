"""Converts 2.x tool names to V3's tags, and finds the tools that those tags would add."""

from fnmatch import fnmatchcase

from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.tools_settings import SubagentSettings
from hookline.kiro.tool_names import ALIASES, TOOLS, granted_by, selected
from hookline.upgrade.report import Report

_TAGS = {
    "fs_read": "read",
    "fs_write": "write",
    "execute_bash": "shell",
    "use_subagent": "subagent",
}
# Kiro 2.x reads the tag of each of these tools as the second tool. An agent that lacks the second
# therefore gets the V3 id instead of the tag.
_SHARES_TAG_WITH = {"grep": "fs_read", "glob": "fs_read", "web_search": "web_fetch"}


def upgraded_tools(agent: Agent, report: Report, *, v3_only: bool) -> list[str]:
    names: list[str] = []
    for given in agent.tools:
        name = ALIASES.get(given, str(given))
        if name == "use_aws":
            message = "Kiro V3 has no aws tool. Use the aws program through the shell there."
            report.warn("deprecated-aws-tool", given.place.line, message)
        if name in _SHARES_TAG_WITH:
            [tool] = granted_by(name)
            has_the_rest = granted_by(_SHARES_TAG_WITH[name]) <= set(agent.tool_ids)
            names += [*([] if v3_only else [name]), TOOLS[tool].tags[0] if has_the_rest else tool]
        elif _TAGS.get(name) == "subagent":
            names += [f"subagent/{each}" for each in _available(agent)] or ["subagent"]
        else:
            names.append(_TAGS.get(name, str(given)))
    if v3_only and "web" in names:
        names = [name for name in names if name != "web_fetch"]
    return list(dict.fromkeys(names))


def gained_tools(agent: Agent, names: list[str]) -> list[str]:
    """Return the tools that `names` select but the agent did not have, which must be excluded."""
    gained = selected(names, agent.excluded_tools) - set(agent.tool_ids)
    return [name for name in TOOLS if name in gained]


def _available(agent: Agent) -> list[str]:
    """Return the agents that every `availableAgents` list admits, if one list names them all."""
    sections = (section.settings for section in agent.tool_settings)
    lists = [
        s.available_agents
        for s in sections
        if isinstance(s, SubagentSettings) and s.available_agents
    ]
    names = next((each for each in lists if not any("*" in name for name in each)), ())
    for patterns in lists:
        names = tuple(n for n in names if any(fnmatchcase(n, pattern) for pattern in patterns))
    return list(map(str, names))
