"""Checks single files, wherever they are. A file's kind follows from its name, or its keys."""

from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from hookline.check.agents import check_agent
from hookline.check.documents import check_references
from hookline.check.engines import check_engines
from hookline.check.generations import check_generations
from hookline.check.hooks import check_hooks
from hookline.check.layout import check_stray_permissions
from hookline.check.payloads import check_payloads
from hookline.check.rules import check_agent_rules, check_rules
from hookline.core.diagnostics import Findings, Place
from hookline.core.manual import manual_page
from hookline.kiro.agents.agent import read_agent, report_not_an_agent
from hookline.kiro.agents.folder import is_document_of_an_agent
from hookline.kiro.discovery import files_under
from hookline.kiro.documents import load_skills, read_prompt, read_skill, read_steering
from hookline.kiro.homes import Homes
from hookline.kiro.hooks.reader import read_hook_file
from hookline.kiro.mcp.files import read_mcp_file
from hookline.kiro.permissions.files import read_permission_file
from hookline.kiro.powers import read_power
from hookline.kiro.settings.files import read_settings_file
from hookline.kiro.settings.lsp import read_lsp_file
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.markdown import read_markdown
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.tasks import read_tasks
from hookline.policy.sources import rules_of_permissions

Kind = Literal[
    "agent",
    "hooks",
    "lsp",
    "mcp",
    "permissions",
    "settings",
    "steering",
    "skill",
    "prompt",
    "tasks",
    "power",
]
SUFFIXES = (".json", ".json.bak", ".md", ".yaml", ".yml", ".kiro.hook")

_BY_NAME: dict[str, Kind] = {
    "lsp.json": "lsp",
    "mcp.json": "mcp",
    "permissions.json": "permissions",
    "cli.json": "settings",
    "settings.json": "settings",
    "skill.md": "skill",
    "agents.md": "steering",
    "tasks.md": "tasks",
    "power.md": "power",
    "plugin.json": "power",
}
_BY_FOLDER: dict[tuple[str, str], Kind] = {
    ("agents", ".json"): "agent",
    ("agents", ".md"): "agent",
    ("cli-agents", ".json"): "agent",
    ("hooks", ".json"): "hooks",
    ("steering", ".md"): "steering",
    ("prompts", ".md"): "prompt",
}


def check_file(path: Path, homes: Homes, findings: Findings, kind: Kind | None = None) -> None:
    """Check one file as `kind`, or as the kind that its place or its content suggests."""
    if root := workspace_of(path, homes):
        homes = replace(homes, root=root)
    with findings.catching():
        if kind := kind or _kind_by_place(path) or _kind_by_content(path):
            _check(path, kind, homes, findings)
        else:
            message = "This is no kind of file that configures Hookline, so it was not checked."
            fix = f"See {manual_page('check')} for the kinds."
            findings.note("unknown-file", Place(path), message, fix)


def check_folder(folder: Path, homes: Homes, findings: Findings, kind: Kind | None = None) -> None:
    """Check each file under a folder, except the documents and data of a power or a skill."""
    files = list(files_under(folder, SUFFIXES, findings))
    bundles = [file.parent for file in files if _kind_by_place(file) in ("power", "skill")]
    for file in files:
        if _kind_by_place(file) or not any(map(file.is_relative_to, bundles)):
            check_file(file, homes, findings, kind)


def workspace_of(path: Path, homes: Homes) -> Path | None:
    top = next((above for above in path.parents if above.name in (".kiro", ".amazonq")), None)
    return top.parent if top and top != homes.kiro else None


def _kind_by_place(path: Path) -> Kind | None:
    name, suffix = path.name.lower(), path.suffix.lower()
    if name.endswith(".kiro.hook"):
        return "hooks"
    folders = [folder.name for folder in path.parents]
    if ".kiro" in folders[1:]:  # Here an agent may be called `tasks.md`, and a skill's notes too.
        top = folders[folders.index(".kiro") - 1]
        if kind := _BY_FOLDER.get((top, suffix)):
            return kind
    if name in _BY_NAME or (name.startswith("permissions.") and suffix in (".yaml", ".yml")):
        return _BY_NAME.get(name, "permissions")
    return _BY_FOLDER.get((path.parent.name, suffix))


def _kind_by_content(path: Path) -> Kind | None:
    name = path.name.lower()
    if not name.endswith(SUFFIXES):
        return None
    if any(folder.name == ".kiro" for folder in path.parents) and ".json.bak" not in name:
        return None
    if name.endswith((".yaml", ".yml")):
        return "permissions"
    if name.endswith(".md"):
        front_matter = read_markdown(path, Findings()).front_matter
        keys = map(str.lower, front_matter.members) if front_matter else ()
        return "steering" if "inclusion" in keys else "agent"
    return _kind_by_keys(set(parse_json(read_source(path), path, Findings()).members) - {"$schema"})


def _kind_by_keys(keys: set[str]) -> Kind:
    if keys & {"tools", "prompt", "allowedTools", "toolsSettings", "resources"}:
        return "agent"
    if keys & {"when", "trigger"} or (
        "hooks" in keys and ("version" in keys or "name" not in keys)
    ):
        return "hooks"
    if keys & {"rules", "policies"}:
        return "permissions"
    if "providers" in keys or any("." in key for key in keys):
        return "settings"
    if keys == {"languages"}:
        return "lsp"
    return "mcp" if keys == {"mcpServers"} else "agent"


def _check(path: Path, kind: Kind, homes: Homes, findings: Findings) -> None:
    match kind:
        case "agent":
            _check_agent_file(path, homes, findings)
        case "hooks":
            hooks = read_hook_file(path, findings)
            check_hooks(hooks, homes.root, findings)
            check_payloads(hooks, homes.root, findings)
        case "lsp":
            read_lsp_file(path, "workspace", findings)
        case "mcp":
            read_mcp_file(path, findings)
        case "permissions":
            permissions = read_permission_file(path, findings)
            check_rules(list(rules_of_permissions(permissions, "user", homes)), (), findings)
            check_stray_permissions(homes, findings, only=path)
        case "settings":
            in_workspace = path == homes.workspace_kiro / "settings/cli.json"
            read_settings_file(path, "workspace" if in_workspace else "global", findings)
        case "steering":
            is_global = path.is_relative_to(homes.kiro)
            document = read_steering(path, "global" if is_global else "workspace", findings)
            check_references(document, homes, findings)
        case "skill" | "prompt":
            (read_skill if kind == "skill" else read_prompt)(path, "workspace", findings)
        case "power":
            read_power(path.parent, findings)
        case "tasks":
            read_tasks(path, findings)


def _check_agent_file(path: Path, homes: Homes, findings: Findings) -> None:
    if path.suffix.lower() == ".md" and is_document_of_an_agent(path, homes):
        return
    if not (agent := read_agent(path, path.stem, "workspace")):
        report_not_an_agent(path, findings)
        return
    findings.extend(agent.findings)
    if agent.file.written:
        skills = (skill.name for skill in load_skills(homes, Findings()))
        check_agent(agent, homes, skills, findings)
        check_engines(agent, findings)
        check_agent_rules(agent, homes, (), findings)
        check_generations(agent, findings)
        check_hooks(agent.hooks, homes.root, findings)
        check_payloads(agent.hooks, homes.root, findings)
