"""Reads V3 permissions from `permissions.yaml` or from an agent."""

from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar, Literal, get_args

from msgspec import Meta

from hookline.core.diagnostics import Findings
from hookline.core.errors import closest, did_you_mean
from hookline.core.text import caseless
from hookline.core.tool import Capability
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.keywords import correct_spelling, keyword
from hookline.kiro.syntax.nodes import Node, read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import RESTRICTS, Shape, Sourced
from hookline.kiro.syntax.yaml_reader import parse_yaml
from hookline.kiro.tool_names import LIKELY_MEANT, capability_of

_ALL: tuple[Capability, ...] = tuple(c for c in get_args(Capability) if c != "sandbox_network")
CAPABILITIES: dict[str, tuple[Capability, ...]] = {
    **{name: (name,) for name in _ALL},
    "filesystem": ("fs_read", "fs_write"),
    "builtin": tuple(name for name in _ALL if name != "mcp"),
    "all": _ALL,
    "sandbox_network": ("sandbox_network",),
}
PRESETS = (
    *("allow-all", "read-workspace", "edit-workspace", "read-all"),
    *("read-only-shell", "dev-shell", "approve-for-me"),
)


class RuleEntry(Shape, kw_only=True):
    """One permission rule, as it is written in a file."""

    closed: ClassVar[bool] = True
    ignored_keys: ClassVar[tuple[str, ...]] = ()

    capability: Annotated[Sourced, Meta(extra_json_schema={"examples": list(CAPABILITIES)})]
    effect: Literal["deny", "ask", "allow", "evaluate"]
    match: tuple[Sourced, ...] = ()
    exclude: tuple[Sourced, ...] = ()


class Permissions(Shape, kw_only=True):
    """The rules and presets of a permissions file, or of an agent's `permissions` key."""

    closed: ClassVar[bool] = True
    ignored_keys: ClassVar[tuple[str, ...]] = ("$schema", "version", "description")

    rules: Annotated[tuple[RuleEntry, ...], RESTRICTS] = ()
    policies: tuple[Sourced, ...] = ()
    workspace_trusted: bool = False


def read_permission_file(path: Path, findings: Findings, managed: bool = False) -> Permissions:
    """Read a permissions file. A `managed` one is an administrator's and may not allow.

    Raises `ConfigError` if it cannot be parsed. Other errors go to `findings`.
    """
    parse = parse_json if path.suffix.lower() == ".json" else parse_yaml
    document = parse(read_source(path), path, findings)
    if not managed:
        return read_permissions(document, findings)
    # An administrator's file holds other settings too.
    section = document.members.get("permissions", document)
    if isinstance(section.value, dict):
        section.value = {
            k: v for k, v in section.value.items() if closest(k, ["rules", "policies"])
        }
    found = read_permissions(section, findings)
    grants = (rule for rule in found.rules if rule.effect == "allow")
    for place in (*(rule.place for rule in grants), *(preset.place for preset in found.policies)):
        message = "An administrator's file can only deny and ask."
        findings.error("bad-value", place, message, "Remove what it allows.")
    return found


def read_permissions(node: Node, findings: Findings, label: str = "") -> Permissions:
    if isinstance(node.value, list):
        message = "This bare list is read as the rules, but Kiro rejects it."
        findings.warning("bare-rule-list", node.place, message, "Put it under a 'rules' key.")
        node = Node({"rules": node}, node.place)
    elif (rules := node.members.get("rules")) and rules.value is None:
        node = Node(node.members | {"rules": Node([], rules.place)}, node.place)
    found = read_shape(Permissions, node, findings, label=label, restricts=True) or Permissions()
    for rule in found.rules:
        rule.capability = correct_spelling(
            rule.capability, keyword(rule.capability, CAPABILITIES), findings
        )
        _check_capability(rule, findings)
    found.policies = tuple(
        correct_spelling(p, keyword(p, PRESETS), findings) for p in found.policies
    )
    for preset in found.policies:
        if preset not in PRESETS:
            fix = did_you_mean(preset, PRESETS).strip() or f"Use one of: {', '.join(PRESETS)}."
            message = f"There is no preset '{preset}', so it allows nothing."
            findings.warning("unknown-preset", preset.place, message, fix)
    return found


def _check_capability(rule: RuleEntry, findings: Findings) -> None:
    name = rule.capability
    if name in CAPABILITIES:
        return
    hint = did_you_mean(name, CAPABILITIES).strip() or _capability_of_tool(name)
    # A capability from a newer Kiro governs nothing here, but a misspelt deny is a lost guard.
    restricts = rule.effect != "allow"
    report = findings.error if hint and restricts else partial(findings.warning, is_loss=restricts)
    message = f"There is no capability '{name}', so this {rule.effect} rule would never apply."
    report("unknown-capability", name.place, message, hint or f"Use: {', '.join(CAPABILITIES)}.")


def _capability_of_tool(name: str) -> str:
    """Return a hint that names the capability of a tool that was written in its place, or ""."""
    meant = capability_of(LIKELY_MEANT.get(caseless(name), name))
    return f"Did you mean '{meant}'?" if meant else ""
