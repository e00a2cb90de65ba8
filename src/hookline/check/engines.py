"""Reports the parts of an agent that Kiro 2.x or V3 would silently drop or read differently."""

from hookline.core.diagnostics import Findings
from hookline.kiro.agents.agent import Agent
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import TOOLS, granted_by, names_mcp

_RESERVED_IN_V3 = ("vibe", "spec", "quick-spec", "bug-fix", "plan", "autonomous", "default-v2")
# Kiro 2.x reads each of V3's tags as a single tool, or not at all.
_TAGS_IN_V2 = {"read": "fs_read", "write": "fs_write", "shell": "execute_bash", "web": ""}


def check_engines(agent: Agent, findings: Findings) -> None:
    if agent.is_markdown:
        _check_markdown(agent, findings)
    else:
        _check_for_v2(agent, findings)
    if agent.has_legacy_trust and agent.permissions is None and not agent.is_markdown:
        written = agent.file.written
        place = (written.get("allowed_tools") or written["tools_settings"]).place
        message = "Kiro V3 skips an agent that has 2.x trust fields and no 'permissions'."
        findings.warning("v3-skips", place, message, "Run 'hookline agent upgrade'.")
    else:
        _check_for_v3(agent, findings)


def _check_markdown(agent: Agent, findings: Findings) -> None:
    written = agent.file.written
    if node := written.get("allowed_tools") or written.get("tools_settings"):
        message = "In Markdown, Kiro ignores the 2.x trust fields. Here only their denies count."
        findings.warning("v3-ignores", node.place, message, "Write them as 'permissions'.")
    if node := written.get("prompt"):
        message = "In Markdown, the body is the prompt, and Kiro ignores this key."
        findings.warning("v3-ignores", node.place, message, "Move the text into the body.")


def _check_for_v2(agent: Agent, findings: Findings) -> None:
    written = agent.file.written
    # Without 2.x fields, the file was probably written for V3 alone.
    report = findings.warning if agent.has_legacy_trust else findings.note
    if "name" not in written:
        report("v2-skips", agent.place, "Kiro 2.x skips an agent that has no 'name'.", "Add one.")
    if "include_mcp_json" in written and (node := written.get("use_legacy_mcp_json")):
        message = "Kiro 2.x skips an agent that has both this key and 'includeMcpJson'."
        findings.warning("v2-skips", node.place, message, "Remove 'useLegacyMcpJson'.")
    if (node := written.get("excluded_tools")) and (kept := _kept_in_v2(agent)):
        message = f"Kiro 2.x ignores 'excludedTools', so there the agent keeps {', '.join(kept)}."
        report("v2-ignores", node.place, message, "If anyone uses 2.x, take them out of 'tools'.")
    rules = agent.permissions.rules if agent.permissions else ()
    if not agent.has_legacy_trust and any(rule.effect == "deny" for rule in rules):
        message = "Kiro 2.x ignores 'permissions', so there these denies do not hold."
        fix = "If anyone uses 2.x, repeat them in 'toolsSettings'."
        findings.note("v2-ignores", written["permissions"].place, message, fix)


def _kept_in_v2(agent: Agent) -> list[str]:
    """Return the excluded tools that Kiro 2.x would give the agent.

    An upgrade excludes the tools that V3's wider tags add, which Kiro 2.x never gives.
    """
    given = set[str]().union(*(granted_by(_TAGS_IN_V2.get(name, name)) for name in agent.tools))
    given.discard("delete_file")  # Kiro 2.x has no such tool.
    return [name for name in agent.excluded_tools if names_mcp(name) or given & granted_by(name)]


def _check_for_v3(agent: Agent, findings: Findings) -> None:
    if agent.name in _RESERVED_IN_V3:
        message = f"Kiro V3 drops an agent named '{agent.name}', which is one of its own."
        findings.warning("v3-skips", agent.place, message, "Rename it.")
    if agent.prompt and agent.prompt.startswith(("file:///", "file://~")):
        message = "Kiro V3 skips an agent whose prompt file has an absolute or ~ path."
        findings.warning("v3-skips", agent.prompt.place, message, "Make the path relative.")
    if not agent.has_legacy_trust and agent.file.use_legacy_mcp_json:
        place = agent.file.written["use_legacy_mcp_json"].place
        findings.warning(
            "v3-ignores", place, "Kiro V3 ignores this key.", "Write 'includeMcpJson'."
        )
    in_v3 = set[str]().union(*map(_selected_in_v3, agent.tools))
    old_names: list[Sourced] = []
    lost_ids: set[str] = set()
    for name in dict.fromkeys(agent.tools):
        wanted = {id for id in granted_by(name) if TOOLS[id].in_v3}
        if missing := wanted - in_v3 - {"shell_job"}:
            old_names.append(name)
            lost_ids |= missing
    if old_names:
        lost = ", ".join(sorted(lost_ids))
        message = f"In Kiro V3 the 2.x names {', '.join(old_names)} do not give {lost}."
        fix = "Use the tags, such as 'read', 'write', 'shell' and 'web', which both engines know."
        findings.warning("v3-ignores", old_names[0].place, message, fix)


def _selected_in_v3(name: str) -> frozenset[str]:
    """Return the ids of the tools that Kiro V3, which ignores 2.x names, grants for a name."""
    if name in TOOLS:
        return frozenset({name})
    is_tag = any(name in tool.tags for tool in TOOLS.values())
    return granted_by(name) if is_tag or not set("*@/").isdisjoint(name) else frozenset()
