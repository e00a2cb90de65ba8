"""Summarizes permission rules in a few words for the user."""

import re
from collections import Counter
from collections.abc import Iterator

from hookline.core.text import plural
from hookline.core.tool import Access
from hookline.kiro.agents.agent import Agent
from hookline.kiro.homes import Homes
from hookline.kiro.mcp.names import is_mcp
from hookline.kiro.tool_names import PATCH_TOOL, TOOLS
from hookline.policy.legacy import legacy_allows_count
from hookline.policy.policy import Policy
from hookline.policy.rules import STRICTEST_FIRST, Rule
from hookline.policy.sources import rules_of_agent
from hookline.policy.text_patterns import LITERAL_STAR

_REGEX_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_WHEN_AUTONOMOUS = {
    "shell": "allowed in the sandbox",
    "fs_write": "allowed in the workspace, else asks",
}


def status_of(tool: str, policy: Policy) -> str:
    """Describe what happens to a call of `tool` that no pattern matches, and count its patterns."""
    if is_mcp(tool):
        effect = policy.decide(tool, [Access("mcp", tool[1:])]).effect
        return {"allow": "allowed", "ask": "asks", "deny": "denied"}[effect]
    if tool == PATCH_TOOL:
        return "judged as the file tools are"
    capability = TOOLS[tool].capability
    rules = [
        rule
        for rule in policy.rules.rules
        if rule.capability == capability and rule.scope != "kiro" and tool in (rule.tools or [tool])
    ]
    blanket = {rule.effect for rule in rules if rule.is_blanket}
    if "deny" in blanket:
        return "denied"
    status = "denied by default" if policy.denies_by_default(tool) else "asks"
    if tool in policy.session.untrusted:
        status = "always asks"
    elif (
        tool == "shell_job"
        or not capability
        or ("ask" not in blanket and ("allow" in blanket or tool in policy.allowed_tools))
    ):
        status = "allowed"
    elif status == "asks" and policy.session.trusts(tool):
        status = "trusted"
    elif status == "asks" and policy.session.is_autonomous and capability in _WHEN_AUTONOMOUS:
        status = _WHEN_AUTONOMOUS[capability]
    elif capability == "fs_read":
        status = f"allowed in the workspace, else {status}"
    counts = Counter[str]()
    for rule in rules:
        if not rule.is_blanket and rule.scope != "default":
            counts[rule.effect] += len(rule.match) or 1
    patterns = (plural(counts[e], f"{e} pattern") for e in STRICTEST_FIRST if counts[e])
    return "; ".join((status, *patterns)) if tool != "shell_job" else status


def session_trust(agent: Agent, policy: Policy) -> Iterator[str]:
    """Yield what was approved in this session, in the syntax that the agent's file uses."""
    is_legacy = agent.has_legacy_trust and legacy_allows_count(agent)
    for rule in policy.session.rules:
        for text in [str(pattern.text) for pattern in rule.match] or ["*"]:
            kept = "" if rule.scope == "session" else f" (saved for the {rule.scope})"
            if rule.read_only:
                yield f"{'autoAllowReadonly: true' if is_legacy else rule.label}{kept}"
            elif is_legacy and rule.capability == "shell":
                yield f"allowedCommands: {_as_regex(text)}{kept}"
            else:
                yield f"{rule.capability}: {text}{kept}"
    yield from (f"fs_write: {path} (protected)" for path in sorted(policy.session.protected_files))
    for host, is_allowed in policy.session.hosts.items():
        yield f"sandbox_network: {host}" + ("" if is_allowed else " (refused)")


def _as_regex(glob: str) -> str:
    if glob == "*":
        return ".*"
    literal = glob.removesuffix(" *").replace(LITERAL_STAR, "*")
    return _REGEX_SPECIAL.sub(r"\\\g<0>", literal) + ("( .*)?" if glob.endswith(" *") else "")


def allows_of(agent: Agent, homes: Homes) -> Iterator[tuple[str, str]]:
    """Yield what an agent's rules let through unasked, beyond reading its workspace.

    Each is a heading, which names the capability, and one pattern under it.
    """
    for rule in rules_of_agent(agent, homes):
        if rule.effect != "allow" or _changes_nothing(rule):
            continue
        if rule.label.startswith("allowedTools: "):
            continue  # The tool that it comes from is listed as one that runs unasked.
        texts = [f"`{pattern.text}`" for pattern in rule.match] or [rule.label or "everything"]
        excluded = ", ".join(f"`{pattern.text}`" for pattern in rule.exclude)
        heading = rule.capability + (f" except {excluded}" if excluded else "")
        yield from ((heading, text) for text in texts)


def _changes_nothing(rule: Rule) -> bool:
    """Tell whether an allow grants only what the default rules already grant."""
    is_inside = all(re.match(r"[\w.*]", pattern.text) for pattern in rule.match)
    return rule.capability == "skill" or (
        rule.capability == "fs_read" and bool(rule.match) and is_inside
    )
