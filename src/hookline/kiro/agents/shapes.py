"""Declares the fields of an agent's file, for 2.x and V3, in JSON or in front matter."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from hookline.kiro.agents.tools_settings import SETTING_KEYS, UsualSections
from hookline.kiro.hooks.shapes import HookEntry, LegacyHook
from hookline.kiro.mcp.files import McpServer
from hookline.kiro.permissions.files import Permissions
from hookline.kiro.settings.models import Effort
from hookline.kiro.syntax.shapes import READ_SEPARATELY, RESTRICTS, Shape, Sourced, unofficial

Names = tuple[Sourced, ...]
Hooks = dict[str, tuple[LegacyHook, ...]] | tuple[HookEntry, ...]

_FOR_PROMPT = ("system_prompt", "systemPrompt", "instructions")


def _about(text: str) -> Meta:
    return Meta(description=text)


class KnowledgeBase(Shape, kw_only=True):
    """A knowledge base in `resources`: a file or folder that the agent can search."""

    type: Literal["knowledgeBase"]
    source: Sourced
    name: str | None = None
    description: str | None = None
    index_type: Literal["best", "fast"] | None = None
    auto_update: bool = False
    """It has no effect, since every base is brought up to date before it is searched."""
    include: Names = ()
    exclude: Names = ()


class AgentFile(Shape, kw_only=True):
    """The top-level fields of an agent's file."""

    ignored_keys: ClassVar[tuple[str, ...]] = ("$schema", "kiroUpgrade")
    essential_keys: ClassVar[tuple[str, ...]] = (
        *("prompt", "promptFile", *_FOR_PROMPT),
        *("tools", "mcpServers", "includeMcpJson", "rules"),
    )
    advice: ClassVar[dict[str, str]] = {
        **dict.fromkeys(SETTING_KEYS, "Move it into a tool's section of 'toolsSettings'."),
        **dict.fromkeys(_FOR_PROMPT, "Write 'prompt'."),
        "promptFile": 'Write "prompt": "file://PATH".',
        "rules": "Move it into 'permissions'.",
        "toolSchema": "Remove it.",
        "disableInheritingDefaultResources": "It is a setting; put 'chat.' before it in cli.json.",
    }

    name: Annotated[Sourced | None, _about("Required by 2.x; else the file's path")] = None
    description: Sourced | None = None
    prompt: Annotated[Sourced | None, _about("Text, or file://PATH from this folder")] = None
    model: Annotated[Sourced | None, _about("A Kiro id, or PROVIDER:NAME")] = None
    effort_level: Effort | None = None
    tools: Annotated[Names | str, _about("What the model sees. Absent means nothing")] = ()
    excluded_tools: Annotated[Names | str, RESTRICTS] = ()
    disallowed_tools: Annotated[Names | str, RESTRICTS, unofficial("Write 'excludedTools'.")] = ()
    tool_aliases: dict[str, Sourced] = field(default_factory=dict)
    allowed_tools: Annotated[Names | str, _about("2.x: the tools that run unasked")] = ()
    tools_settings: Annotated[UsualSections | None, RESTRICTS, READ_SEPARATELY] = None
    permissions: Annotated[Permissions | None, RESTRICTS, READ_SEPARATELY] = None
    hooks: Annotated[Hooks, RESTRICTS, READ_SEPARATELY] = ()
    resources: Annotated[tuple[str | KnowledgeBase, ...], _about("file:// or skill://")] = ()
    mcp_servers: dict[str, McpServer] = field(default_factory=dict)
    include_mcp_json: bool = False
    use_legacy_mcp_json: bool = False
    include_powers: bool = False
    keyboard_shortcut: Sourced | None = None
    welcome_message: Sourced | None = None
    dispatch_kind: Literal["sub-agent", "custom-agent", "spec"] | None = None
