"""Reads one agent, whichever way it is written. A broken one keeps its name and its errors."""

import os
import re
from pathlib import Path

from msgspec import Struct, field

from hookline.core.diagnostics import Diagnostic, Findings, Place, errors_in, unusable
from hookline.core.files import absolute_path
from hookline.kiro.agent_shape import AgentFile, Names
from hookline.kiro.homes import Scope
from hookline.kiro.hooks import Hook, read_hooks
from hookline.kiro.json_reader import parse_json
from hookline.kiro.markdown import read_markdown
from hookline.kiro.mcp_files import check_servers
from hookline.kiro.nodes import Node, read_source
from hookline.kiro.permission_files import Permissions, read_permissions
from hookline.kiro.shape_reader import read_shape
from hookline.kiro.shapes import BUILT_IN, Sourced
from hookline.kiro.tool_names import TOOLS, granted_by, selected
from hookline.kiro.tools_settings import Section, read_tools_settings

_NAME_IN_BROKEN_FILE = re.compile(r"""^(?:\{?\s{0,4}"name"|name)\s*:\s*["']?([^"'\r\n]+)""", re.M)


class Agent(Struct, kw_only=True):
    name: str
    scope: Scope
    place: Place = BUILT_IN
    file: AgentFile = field(default_factory=AgentFile)
    """The fields that need no further reading."""
    prompt: Sourced | None = None
    tools: Names = ()
    excluded_tools: Names = ()
    allowed_tools: Names = ()
    tool_settings: list[Section] = []
    permissions: Permissions | None = None
    hooks: list[Hook] = []
    findings: Findings = field(default_factory=Findings)

    @property
    def errors(self) -> list[Diagnostic]:
        return errors_in(self.findings)

    @property
    def is_markdown(self) -> bool:
        return self.place.file.suffix.lower() == ".md"

    @property
    def has_legacy_trust(self) -> bool:
        return not self.file.written.keys().isdisjoint({"allowed_tools", "tools_settings"})

    @property
    def prompt_file(self) -> Path | None:
        if not self.prompt or not self.prompt.startswith("file://"):
            return None
        path = absolute_path(self.prompt.removeprefix("file://").strip(), self.place.file.parent)
        return path if os.path.lexists(path) else Path(os.path.normpath(path))

    @property
    def may_rewrite_code(self) -> bool:
        """`code` belongs to `read` too, which gives it only for reading."""
        return any(
            granted_by(name) == {"code"} or "fs_write" in granted_by(name) for name in self.tools
        )

    @property
    def tool_ids(self) -> list[str]:
        """The built-in tools that it selects, whether or not Hookline has them."""
        ids = selected(self.tools, self.excluded_tools)
        return [name for name in TOOLS if name in ids]


def read_agent(path: Path, name: str, scope: Scope, findings: Findings) -> Agent | None:
    """`name` applies if the file gives none. None, with a note, for a file that is no agent."""
    agent = Agent(name=name, scope=scope, place=Place(path))
    with agent.findings.catching():
        document, body = _parse(path, agent.findings)
        if document is None:
            message = "Markdown without front matter is not an agent, so it is skipped."
            fix = "If it is meant as one, start it with '---', 'description: ...' and '---'."
            findings.note("not-an-agent", Place(path), message, fix)
            return None
        _fill(agent, document, body)
    if agent.errors and not agent.file.name:
        with Findings().catching():
            if named := _NAME_IN_BROKEN_FILE.search(read_source(path)):
                agent.name = named[1].strip()
    findings.extend(agent.findings)
    return agent


def agent_in_json(text: str, path: Path, scope: Scope) -> Agent:
    agent = Agent(name=path.stem, scope=scope, place=Place(path))
    with agent.findings.catching():
        _fill(agent, parse_json(text, path, agent.findings), None)
    return agent


def _parse(path: Path, findings: Findings) -> tuple[Node | None, Sourced | None]:
    if path.suffix.lower() != ".md":
        return parse_json(read_source(path), path, findings), None
    markdown = read_markdown(path, findings)
    return markdown.front_matter, Sourced(markdown.body, markdown.body_place)


def _fill(agent: Agent, document: Node, body: Sourced | None) -> None:
    findings = agent.findings
    if not document.members and (body is None or document.value != {}):
        message = "The file is empty." if document.value == {} else "The file is not an object."
        raise unusable("wrong-type", document.place, message, "Give it 'name' and 'tools' keys.")
    file = agent.file = read_shape(AgentFile, document, findings) or AgentFile()
    agent.name = (file.name or "").strip() or agent.name
    agent.prompt = body or file.prompt
    agent.tools = _names(file.tools)
    agent.excluded_tools = _names(file.excluded_tools) + _names(file.disallowed_tools)
    agent.allowed_tools = _names(file.allowed_tools)
    if node := file.written.get("tools_settings"):
        agent.tool_settings = read_tools_settings(node, findings)
    if node := file.written.get("permissions"):
        agent.permissions = read_permissions(node, findings, "permissions")
    if node := file.written.get("hooks"):
        agent.hooks = read_hooks(node, findings)
    check_servers(file.mcp_servers, findings)
    if "tools" not in file.written:
        message = "There is no 'tools' list, so the agent has no tools."
        fix = 'List them, such as ["read", "write", "shell"] or ["*"]; write [] for none.'
        findings.warning("no-tools", document.place, message, fix)


def _names(value: Names | str) -> Names:
    """V3 also takes one string, with commas."""
    if not isinstance(value, str):
        return tuple(Sourced(name.strip(), name.place) for name in value)
    place = value.place if isinstance(value, Sourced) else BUILT_IN
    return tuple(Sourced(name.strip(), place) for name in value.split(",") if name.strip())
