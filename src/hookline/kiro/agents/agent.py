"""Reads one agent, whichever way it is written. A broken one keeps its name and its errors."""

import os
import re
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from hookline.core.diagnostics import Diagnostic, Findings, Place, config_error, errors_in
from hookline.core.files import absolute_path
from hookline.core.lazy_pattern import LazyPattern
from hookline.kiro.agents.shapes import AgentFile, Names
from hookline.kiro.agents.tools_settings import Section, read_tools_settings
from hookline.kiro.homes import Scope
from hookline.kiro.hooks.reader import Hook, read_hooks
from hookline.kiro.hooks.triggers import GUARDS
from hookline.kiro.mcp.files import check_servers
from hookline.kiro.permissions.files import Permissions, read_permissions
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.keywords import correct_spelling
from hookline.kiro.syntax.nodes import Node, read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import BUILT_IN, Sourced
from hookline.kiro.tool_names import TOOLS, exact_spelling, granted_by, selected

_NAME_IN_BROKEN_FILE = LazyPattern(r"""^(?:\{?\s{0,4}"name"|name)\s*:\s*["']?([^"'\r\n]+)""", re.M)


class Agent(Struct, kw_only=True):
    """An agent's definition in one form, whether it was written for 2.x or for V3."""

    name: str
    scope: Scope
    place: Place = BUILT_IN
    file: AgentFile = field(default_factory=AgentFile)
    """The file's fields as written. Those that need more parsing have their own attributes."""
    prompt: Sourced | None = None
    tools: Names = ()
    excluded_tools: Names = ()
    allowed_tools: Names = ()
    tool_settings: list[Section] = []
    permissions: Permissions | None = None
    hooks: list[Hook] = []
    findings: Findings = field(default_factory=Findings)
    hidden: "tuple[Agent, ...]" = ()
    """Other definitions of this name in the same folder. Only their restrictions apply."""

    @property
    def definitions(self) -> "tuple[Agent, ...]":
        return (self, *self.hidden)

    @property
    def errors(self) -> list[Diagnostic]:
        return [error for each in self.definitions for error in errors_in(each.findings)]

    def with_restrictions_of(self, hidden: "Sequence[Agent]") -> "Agent":
        """Return this agent with the denies and guards of the definitions that it hides."""
        hooks = list(self.hooks)
        for hook in (hook for agent in hidden for hook in agent.hooks):
            if hook.trigger in GUARDS and not any(_runs_alike(hook, own) for own in hooks):
                hooks.append(hook)
        return replace(self, hooks=hooks, hidden=tuple(hidden))

    @property
    def is_markdown(self) -> bool:
        return self.place.file.suffix.lower() == ".md"

    @property
    def has_legacy_trust(self) -> bool:
        """Tell whether the file sets the 2.x fields `allowedTools` or `toolsSettings`."""
        return not self.file.written.keys().isdisjoint({"allowed_tools", "tools_settings"})

    @property
    def prompt_file(self) -> Path | None:
        """Return the first of `prompt_candidates` that exists, or else Kiro's documented place."""
        candidates = self.prompt_candidates
        return next(filter(os.path.lexists, candidates), candidates[0] if candidates else None)

    @property
    def prompt_candidates(self) -> list[Path]:
        """Return the paths that a `file://` prompt may mean.

        They start from the agent's folder, from `.kiro/` and from the workspace, in that order.
        """
        if not self.prompt or not self.prompt.startswith("file://"):
            return []
        bases = [self.place.file.parent]
        for above in self.place.file.parents:
            if above.name in ("agents", "cli-agents"):
                bases += [above.parent, above.parent.parent]
                break
        written = self.prompt.removeprefix("file://").strip()
        paths = (absolute_path(written, base) for base in bases)
        return [path if os.path.lexists(path) else Path(os.path.normpath(path)) for path in paths]

    @property
    def may_rewrite_code(self) -> bool:
        """Tell whether the `code` tool may change files. The `read` tag grants it only to read."""
        return any(
            granted_by(name) == {"code"} or "fs_write" in granted_by(name) for name in self.tools
        )

    @property
    def tool_ids(self) -> list[str]:
        """Return the ids of the built-in tools that it selects, even those that Hookline lacks."""
        ids = selected(self.tools, self.excluded_tools)
        return [name for name in TOOLS if name in ids]


def _runs_alike(one: Hook, other: Hook) -> bool:
    fields = attrgetter("trigger", "command", "prompt", "matchers", "enabled", "dialect")
    return bool(fields(one) == fields(other))


def read_agent(path: Path, name: str, scope: Scope) -> Agent | None:
    """Read an agent, which is called `name` unless its file says otherwise.

    Return None for Markdown without front matter. Any problem is in the agent's `findings`.
    """
    agent = Agent(name=name, scope=scope, place=Place(path))
    with agent.findings.catching():
        document, body = _parse(path, agent.findings)
        if document is None:
            return None
        _fill(agent, document, body)
    if agent.errors and not agent.file.name:
        with Findings().catching():
            if named := _NAME_IN_BROKEN_FILE.search(read_source(path)):
                agent.name = named[1].strip()
    return agent


def report_not_an_agent(path: Path, findings: Findings) -> None:
    message = "Markdown without front matter is not an agent, so it is skipped."
    fix = "If it is meant as one, start it with '---', 'description: ...' and '---'."
    findings.note("not-an-agent", Place(path), message, fix)


def agent_in_json(text: str, path: Path, scope: Scope) -> Agent:
    """Read an agent from JSON text, as if that were the content of `path`."""
    agent = Agent(name=path.stem, scope=scope, place=Place(path))
    with agent.findings.catching():
        _fill(agent, parse_json(text, path, agent.findings), None)
    return agent


def _parse(path: Path, findings: Findings) -> tuple[Node | None, Sourced | None]:
    if path.suffix.lower() != ".md":
        return parse_json(read_source(path), path, findings), None
    from hookline.kiro.syntax.markdown import read_markdown

    markdown = read_markdown(path, findings, AgentFile)
    return markdown.front_matter, Sourced(markdown.body, markdown.body_place)


def _fill(agent: Agent, document: Node, body: Sourced | None) -> None:
    findings = agent.findings
    if not document.members and (body is None or document.value != {}):
        message = "The file is empty." if document.value == {} else "The file is not an object."
        raise config_error(
            "wrong-type", document.place, message, "Give it 'name' and 'tools' keys."
        )
    file = agent.file = read_shape(AgentFile, document, findings) or AgentFile()
    agent.name = (file.name or "").strip() or agent.name
    agent.prompt = body or file.prompt
    agent.tools = _names(file.tools, findings)
    agent.excluded_tools = _names(file.excluded_tools, findings)
    for name in _as_list(file.disallowed_tools):
        # The key is Claude Code's, where `Task` starts a subagent and is not the task list.
        meant = "subagent" if name == "Task" else exact_spelling(name)
        agent.excluded_tools += (correct_spelling(name, meant, findings),)
    agent.allowed_tools = _names(file.allowed_tools, findings)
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
        findings.warning("no-tools", document.place, message, fix, is_loss=True)


def _names(value: Names | str, findings: Findings) -> Names:
    return tuple(correct_spelling(name, exact_spelling(name), findings) for name in _as_list(value))


def _as_list(value: Names | str) -> Names:
    """Return the names as a tuple. V3 also accepts one string of names separated by commas."""
    if not isinstance(value, str):
        return tuple(Sourced(name.strip(), name.place) for name in value)
    place = value.place if isinstance(value, Sourced) else BUILT_IN
    return tuple(Sourced(name.strip(), place) for name in value.split(",") if name.strip())
