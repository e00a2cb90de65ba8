"""Plans the upgrade of one agent's file. Nothing is written here."""

import io
import json
from collections import Counter
from pathlib import Path

from msgspec import Struct

from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.files import real_path, short_path
from hookline.core.text import Json
from hookline.core.tool import Change
from hookline.kiro.agents.agent import Agent
from hookline.kiro.syntax.json_editor import comments_in, with_block, without_key
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import Node, read_source
from hookline.upgrade.decisions import Baseline
from hookline.upgrade.hooks import as_array, as_standalone, warn_of_changes
from hookline.upgrade.permissions import PermissionsUpgrade
from hookline.upgrade.report import Report
from hookline.upgrade.tools import gained_tools, upgraded_tools

_ONLY_IN_2X = {
    "allowed_tools": "allowedTools",
    "tools_settings": "toolsSettings",
    "use_legacy_mcp_json": "useLegacyMcpJson",
}


class UpgradeOptions(Struct, frozen=True, kw_only=True):
    """The user's choices about the form of an upgraded agent."""

    v3_only: bool = False
    markdown: bool = False
    standalone_hooks: bool = False


class AgentUpgrade:
    """Computes the file changes that upgrade one agent, and a report on them.

    Raises `HooklineError` if the agent cannot be converted as asked.
    """

    def __init__(
        self,
        agent: Agent,
        text: str,
        root: Path,
        hooks_folder: Path,
        options: UpgradeOptions,
        baseline: Baseline,
    ) -> None:
        self.report = Report()
        self.changes: list[Change] = []
        """The file changes, ordered so that no hook or restriction is missing between them."""
        self._agent = agent
        self._baseline = baseline
        self._root = root
        self._path = agent.place.file
        self._document = parse_json(text, self._path, Findings())
        self._v3_only = options.v3_only or options.markdown
        self._fields: dict[str, object] = {}
        """The new values of top-level keys, by their written spelling. None removes a key."""
        self._tools_and_permissions()
        self._hooks(hooks_folder if options.standalone_hooks else None)
        self._other_fields()
        self.json = self._edited(text)
        if options.markdown:
            markdown = Change(self._path.with_suffix(".md"), None, self._as_markdown())
            self.changes += (markdown, Change(self._path, text, None))
        elif self.json != text:
            self.changes.append(Change(self._path, text, self.json))
        kept = Counter(() if options.markdown else comments_in(self.json))
        for comment in Counter(comments_in(text)) - kept:
            line = text.count("\n", 0, text.find(comment)) + 1
            self.report.warn("lost-comment", line, f"This comment is lost: {comment}")

    def _set(self, field: str, key: str, value: object) -> None:
        """Set `key`, and remove any spelling of it in another case, which Kiro would not read."""
        node = self._agent.file.written.get(field)
        for written, member in self._document.members.items():
            if node and written != key and member.key_start == node.key_start:
                self._fields[written] = None
        old = self._document.members.get(key)
        if old is None or old.plain() != value or value is None:
            self._fields[key] = value

    def _tools_and_permissions(self) -> None:
        agent = self._agent
        tools = upgraded_tools(agent, self.report, v3_only=self._v3_only)
        if tools != list(dict.fromkeys(agent.tools)):
            self._set("tools", "tools", tools)
        excluded = gained_tools(agent, tools)
        if agent.has_legacy_trust:
            upgrade = PermissionsUpgrade(agent, self.report, self._baseline, v3_only=self._v3_only)
            excluded += upgrade.excluded_tools
            if agent.permissions is None:
                self._set("permissions", "permissions", upgrade.whole)
            elif rules := upgrade.new_rules:
                self._set(
                    "permissions",
                    "permissions",
                    _with_rules(agent.file.written["permissions"], rules),
                )
        if excluded:
            self._set(
                "excluded_tools", "excludedTools", [*map(str, agent.excluded_tools), *excluded]
            )

    def _hooks(self, folder: Path | None) -> None:
        if not (node := self._agent.file.written.get("hooks")):
            return
        entries = (
            as_array(node, self._root, self.report)
            if isinstance(node.value, dict)
            else node.plain()
        )
        if isinstance(node.value, list):
            for hook in self._agent.hooks:
                if hook.command and hook.dialect == "v2":
                    warn_of_changes(hook, hook.name, self._root, self.report)
        if folder and entries:
            text = json.dumps(as_standalone(entries), indent=2, ensure_ascii=False) + "\n"
            path = folder / f"{self._path.stem}.json"
            self.changes.append(Change(path, None, text))
            message = (
                f"In {short_path(folder)} the hooks run for every agent and get V3's payload. "
                "Kiro 2.x does not read them there."
            )
            self.report.warn("standalone-hooks", node.place.line, message)
            self._set("hooks", "hooks", None if len(self._document.members) > 1 else [])
        elif isinstance(node.value, dict):
            self._set("hooks", "hooks", entries)

    def _other_fields(self) -> None:
        file, prompt = self._agent.file, self._agent.prompt
        if prompt and prompt.startswith(("file:///", "file://~")):
            message = "Kiro V3 skips an agent whose prompt file has an absolute or ~ path."
            self.report.warn("file-prompt", prompt.place.line, message)
        if file.use_legacy_mcp_json and not file.include_mcp_json:  # 2.x refuses both together.
            self._set("use_legacy_mcp_json", "useLegacyMcpJson", None)
            self._set("include_mcp_json", "includeMcpJson", True)
        if self._v3_only:
            for field, key in _ONLY_IN_2X.items():
                self._set(field, key, None)
            self._warn_of_unread_settings()

    def _warn_of_unread_settings(self) -> None:
        node = self._agent.file.written.get("tools_settings")
        if self._agent.permissions is not None and self._agent.has_legacy_trust:
            message = "The 2.x allows are removed. Only those in 'permissions' counted, and stay."
            line = self._agent.file.written["permissions"].place.line
            self.report.warn("setting-dropped", line, message)
        elif self._agent.has_legacy_trust and self._allows_anything:
            message = "As a subagent, a profile with no 2.x field gets its parent's allows instead."
            self.report.warn("subagent-allows", (node or self._document).place.line, message)
        lines = range(node.place.line, _last_line(node) + 1) if node else ()
        for found in self._agent.findings:
            if found.place.line in lines and found.code != "not-strict-json":
                message = f"This is removed with toolsSettings. {found.message}"
                self.report.warn("setting-dropped", found.place.line, message)

    @property
    def _allows_anything(self) -> bool:
        match self._fields.get("permissions"):
            case {"policies": [_, *_]}:
                return True
            case {"rules": list(rules)}:
                return any(rule["effect"] == "allow" for rule in rules)
        return False

    def _edited(self, text: str) -> str:
        for key, value in self._fields.items():
            if value is None:
                text = without_key(text, self._path, key)
            else:
                text = with_block(text, self._path, key, value)
        return text

    def _as_markdown(self) -> str:
        from ruamel.yaml import YAML

        fields = parse_json(self.json, self._path, Findings()).plain()
        fields = {
            key: value for key, value in fields.items() if key.lower() not in ("prompt", "$schema")
        }
        body = str(self._agent.prompt or "")
        if path := self._agent.prompt_file:
            # A repository must not get a file from elsewhere copied into it.
            near = (self._root, real_path(self._path.parent.parent))
            if not any(map(real_path(path).is_relative_to, near)):
                raise HooklineError(
                    f"Its prompt, {short_path(path)}, is elsewhere. Move it here first."
                )
            body = read_source(path).replace("\r\n", "\n").strip()
            message = f"The prompt is now a copy of {short_path(path)}."
            self.report.warn(
                "file-prompt", self._agent.prompt.place.line if self._agent.prompt else 1, message
            )
        yaml, output = YAML(pure=True), io.StringIO()
        yaml.width = 2**20
        yaml.indent(sequence=4, offset=2)
        yaml.dump(fields, output)
        return f"---\n{output.getvalue()}---\n\n{body}".rstrip() + "\n"


def _with_rules(permissions: Node, rules: list[Json]) -> Json:
    written = permissions.plain()
    written = {"rules": written} if isinstance(written, list) else written
    key = next((key for key in written if key.lower() == "rules"), "rules")
    merged: Json = written | {key: [*(written.get(key) or ()), *rules]}
    return merged


def _last_line(node: Node) -> int:
    return max([node.place.line, *map(_last_line, (*node.members.values(), *node.items))])
