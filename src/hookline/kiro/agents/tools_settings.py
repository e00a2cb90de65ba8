"""Reads a 2.x agent's `toolsSettings`, which has a section for each tool under any of its names."""

from typing import Annotated, ClassVar

from msgspec import Struct, field

from hookline.core.diagnostics import Findings
from hookline.core.errors import did_you_mean
from hookline.kiro.syntax.keywords import correct_spelling, keyword
from hookline.kiro.syntax.nodes import Node
from hookline.kiro.syntax.shape_reader import read_shape, sounds_restricting
from hookline.kiro.syntax.shapes import RESTRICTS, Shape, Sourced, keys_of
from hookline.kiro.tool_names import (
    LIKELY_MEANT,
    capability_of,
    exact_spelling,
    granted_by,
    known_names,
)

Allows = tuple[Sourced, ...]
Denies = Annotated[tuple[Sourced, ...], RESTRICTS]


class ToolSettings(Shape, kw_only=True):
    """The settings that every tool's section may have."""

    advice: ClassVar[dict[str, str]] = {
        "autoApprove": "To approve a whole tool, list it in 'allowedTools'.",
        "alwaysAllow": 'For read-only calls, write "autoAllowReadonly": true.',
    }

    deny_by_default: Annotated[bool, RESTRICTS] = False


class ShellSettings(ToolSettings, kw_only=True):
    """The commands that the shell tool may and may not run."""

    allowed_commands: Allows = ()
    denied_commands: Denies = ()
    auto_allow_readonly: bool = False


class PathSettings(ToolSettings, kw_only=True):
    """The paths that a file tool may and may not touch."""

    allowed_paths: Allows = ()
    denied_paths: Denies = ()
    allow_read_only: bool = False


class AwsSettings(ToolSettings, kw_only=True):
    """The services that the AWS tool may and may not call."""

    allowed_services: Allows = ()
    denied_services: Denies = ()
    auto_allow_readonly: bool = False


class WebSettings(ToolSettings, kw_only=True):
    """The URLs that `web_fetch` may and may not fetch."""

    trusted: Allows = ()
    blocked: Denies = ()


class SubagentSettings(ToolSettings, kw_only=True):
    """The agents that may be started as subagents, and those that start without approval."""

    available_agents: Denies = ()
    trusted_agents: Allows = ()


class UsualSections(Shape, kw_only=True):
    """The sections that the JSON Schema lists. The reader accepts any name of a tool."""

    extensible: ClassVar[bool] = True

    deny_by_default: bool = False
    shell: ShellSettings | None = None
    execute_bash: ShellSettings | None = field(name="execute_bash", default=None)
    read: PathSettings | None = None
    fs_read: PathSettings | None = field(name="fs_read", default=None)
    write: PathSettings | None = None
    fs_write: PathSettings | None = field(name="fs_write", default=None)
    grep: PathSettings | None = None
    glob: PathSettings | None = None
    aws: AwsSettings | None = None
    web_fetch: WebSettings | None = field(name="web_fetch", default=None)
    subagent: SubagentSettings | None = None
    crew: SubagentSettings | None = None


class Section(Struct, frozen=True):
    """One tool's section of `toolsSettings`."""

    tool: str
    """The tool's name, or `*` for `denyByDefault` directly under `toolsSettings`."""
    settings: ToolSettings


_SHAPES: dict[str | None, type[ToolSettings]] = {
    "shell": ShellSettings,
    "fs_read": PathSettings,
    "fs_write": PathSettings,
    "web_fetch": WebSettings,
    "subagent": SubagentSettings,
    "aws": AwsSettings,
}
SETTING_KEYS = sorted({key for shape in _SHAPES.values() for key in keys_of(shape)})


def read_tools_settings(node: Node, findings: Findings) -> list[Section]:
    if not isinstance(node.value, dict):
        message, fix = "'toolsSettings' must be an object.", 'Write it as {"shell": {...}}.'
        findings.error("wrong-type", node.place, message, fix)
    sections = []
    for key, member in node.members.items():
        meant = keyword(exact_spelling(key), ["denyByDefault"])
        key = str(correct_spelling(Sourced(key, member.place), meant, findings))
        if key == "denyByDefault":
            key, member = "*", Node({key: member}, member.place)
        if member.value is None or key.startswith(("_", "//")):
            continue
        if shape := _shape_for(key):
            label = "toolsSettings" if key == "*" else f"toolsSettings.{key}"
            if settings := read_shape(shape, member, findings, label=label):
                sections.append(Section(key, settings))
        else:
            _report_unknown(key, member, findings)
    return sections


def _shape_for(key: str) -> type[ToolSettings] | None:
    if not granted_by(key):
        return None
    return ToolSettings if key == "*" else _SHAPES.get(capability_of(key), ToolSettings)


def _report_unknown(key: str, node: Node, findings: Findings) -> None:
    restricts = sounds_restricting(key) or any(map(sounds_restricting, node.members))
    if key.startswith("@"):
        message = f"Settings for the MCP tool '{key}' have no effect."
        fix = "Use the server's own options."
        findings.note("mcp-tool-settings", node.place, message, fix, is_loss=restricts)
        return
    if key in SETTING_KEYS:
        code, message = "misplaced-key", f"'{key}' has no effect directly under 'toolsSettings'."
        fix = "Move it into the section of its tool, such as 'shell' or 'write'."
    else:
        code, message = "unknown-tool", f"There is no tool '{key}', so its settings have no effect."
        meant = LIKELY_MEANT.get(key.lower(), key)
        fix = did_you_mean(meant, [*known_names(), "denyByDefault"]).strip() or "Remove them."
    (findings.error if restricts else findings.warning)(code, node.place, message, fix)
