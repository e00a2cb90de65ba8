"""Finds the rules that someone wrote, but that play no part in a decision."""

from collections.abc import Container, Iterable, Iterator, Sequence

from hookline.core.diagnostics import Diagnostic, Findings, Place, in_order
from hookline.core.tool import Capability
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.tools_settings import SETTING_KEYS, read_tools_settings
from hookline.kiro.folder import KiroFolder
from hookline.kiro.settings.sandbox import sandbox_files
from hookline.kiro.syntax.nodes import Node
from hookline.kiro.tool_names import TOOLS, capability_of, granted_by, names_mcp
from hookline.policy.legacy import legacy_allows_count, written_legacy_rules
from hookline.policy.rules import Rule
from hookline.policy.sources import rules_of_agent, rules_of_files

_ABOUT_A_RULE = ("unknown-capability", "unknown-preset", "bad-pattern", "dead-rule")
_ABOUT_A_SETTING = (
    "unknown-tool",
    "unknown-key",
    "misplaced-key",
    "wrong-type",
    "mcp-tool-settings",
)
_FILES_WITHOUT_RULES = ("mcp.json", "cli.json", "settings.json")


def rules_left_out(
    agent: Agent,
    folder: KiroFolder,
    findings: Iterable[Diagnostic],
    capability: Capability,
    lost_allows: Container[Place | None],
) -> list[Diagnostic]:
    """Return a finding for each unused rule that may be about `capability`.

    `lost_allows` holds the places of the 2.x allows that would have changed the decision. An
    upgraded agent keeps the others only for Kiro 2.x, so they are not reported.
    """
    rules = [*rules_of_files(folder), *rules_of_agent(agent, folder.homes)]
    relevant = _places(rule for rule in rules if rule.capability == capability)
    irrelevant = _places(rules) - relevant
    hook_places = {matcher.place for hook in agent.hooks for matcher in hook.matchers}
    irrelevant |= hook_places - relevant
    allowed_tools = {name.place for name in agent.allowed_tools}
    files = {agent.place.file, *folder.permission_files}
    keys = agent.file.members
    misplaced = {keys[key].place for key in (*SETTING_KEYS, "rules") if key in keys}
    left_out = list(_unread_settings(agent, capability))
    unused = _unused_allows(agent, folder, capability)
    left_out += (found for found in unused if agent.is_markdown or found.place in lost_allows)
    is_about_the_sandbox = capability in ("shell", "sandbox_network")
    sandbox_settings = list(sandbox_files(folder.homes).values()) if is_about_the_sandbox else []
    for found in findings:
        if found.code in ("bad-pattern", "dead-rule") and found.place in irrelevant:
            continue
        is_about_a_rule = found.code in _ABOUT_A_RULE and found.place.file in files
        is_unknown_allow = found.code == "unknown-tool" and found.place in allowed_tools
        is_unread = found.code == "unread-permissions" or found.place.file in sandbox_settings
        is_in_wrong_file = found.is_loss and found.place.file.name in _FILES_WITHOUT_RULES
        is_misplaced = found.code == "unknown-key" and (
            is_in_wrong_file or found.place in misplaced
        )
        if is_about_a_rule or is_unknown_allow or is_unread or is_misplaced:
            left_out.append(found)
    return in_order(left_out)


def _places(rules: Iterable[Rule]) -> set[Place]:
    places = set()
    for rule in rules:
        places.add(rule.place)
        places.update(pattern.text.place for pattern in (*rule.match, *rule.exclude))
    return places


def _unread_settings(agent: Agent, capability: Capability) -> Sequence[Diagnostic]:
    """Read `toolsSettings` again, to tell its findings from those about the rest of the file."""
    found = Findings()
    node = agent.file.written.get("tools_settings", Node({}, agent.place))
    sections = {
        tool: section
        for tool, section in node.members.items()
        if ("mcp" if names_mcp(tool) else capability_of(tool)) in (capability, None)
    }
    # One value where a list belongs is reported as the wrong type, but is still used.
    used = {
        setting.place
        for section in read_tools_settings(Node(sections, node.place), found)
        for setting in section.settings.written.values()
        if isinstance(setting.value, str)
    }
    return [
        each
        for each in found
        if each.code in _ABOUT_A_SETTING and not (each.code == "wrong-type" and each.place in used)
    ]


def _unused_allows(
    agent: Agent, folder: KiroFolder, capability: Capability
) -> Iterator[Diagnostic]:
    if legacy_allows_count(agent):
        return
    message = "A 2.x allow does not count in a Markdown agent, or beside 'permissions'."
    rules = written_legacy_rules(agent, folder.homes)
    places = [r.place for r in rules if r.effect == "allow" and r.capability == capability]
    for name in agent.allowed_tools:
        if any(TOOLS[id].capability == capability for id in granted_by(name)):
            places.append(name.place)
    for place in places:
        yield Diagnostic("note", "unused-allow", place, message, "Add it to 'permissions'.")
