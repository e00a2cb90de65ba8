"""Defines the built-in rules: protections, default allows and presets."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from hookline.kiro.homes import Homes
from hookline.kiro.permissions.files import CAPABILITIES
from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.path_patterns import escaped
from hookline.policy.rules import Effect, Rule, RuleScope, make_rule


def _each(program: str, forms: str) -> list[str]:
    """Return one command pattern for each of the comma-separated `forms` of `program`."""
    return [f"{program} {form}".strip() for form in forms.split(",")]


_DEFAULT_COMMANDS = (
    *_each("", "pwd,whoami,uname,cal,id,groups,tty,uptime,free,lsb_release,which"),
    *_each("", "date *,basename *,dirname *,sleep *"),
    *_each("git status", ",-s,--short,-b,--branch"),
    *_each("git branch", ",-v,-vv,-a,-r,--list *"),
    *_each("git", "diff,version,tag,tag -l *,tag --list *,remote,remote -v,remote show *"),
    *_each("git", "reflog,reflog show *,log *,blame *,ls-files *,ls-tree *,merge-base *"),
    *_each("git", "rev-parse *,rev-list *,name-rev *,describe *,shortlog *"),
    *_each("cargo", "locate-project,version,--version,metadata *,tree *,search *"),
    *_each("npm", "whoami,--version,audit *,list *,ls *,view *,outdated *,search *,info *,show *"),
    *_each("docker", "version,info,ps *,images *,inspect *,logs *,top *,stats *,port *"),
    *_each("docker", "history *,diff *"),
    *_each("kubectl", "version,cluster-info,api-resources,get *,describe *,logs *,top *,explain *"),
    *_each("rustup", "version,--version,show *,which *"),
)
_DEVELOPER_COMMANDS = (
    *_each("git", "add *,commit *,switch *,branch *,merge *,fetch *,pull *"),
    *_each("", "cargo *,npm *,bun *,yarn *"),
)
_FILE_COMMANDS = (
    *_each("git", "checkout *,restore *,stash *"),
    *_each("", "mkdir *,touch *,mv *,cp *"),
)
_PRESET_PARTS = {
    "edit-workspace": ("read-workspace",),
    "dev-shell": ("read-only-shell",),
}


def protections(homes: Homes, *, trusted: bool) -> Iterator[Rule]:
    """Yield the rules that keep an agent from changing its rules or planting code to run later."""
    kiro = escaped(homes.kiro)

    def rule(effect: Effect, why: str, *paths: str) -> Rule:
        return make_rule("fs_write", effect, "kiro", homes, paths, label=why)

    def in_both(*names: str) -> list[str]:
        return [f"{top}/{name}" for top in ("**/.kiro", kiro) for name in names]

    state = ("workspace-roots", "sandbox-state", "web-session", "cloud-cache", "sandbox-curl")
    yield rule(
        "deny",
        "it holds the agent's settings and permissions",
        *(*in_both("settings"), ".kiroignore", escaped(homes.hookline), escaped(homes.managed)),
        *(f"{kiro}/{name}" for name in (*state, "powers/installed/*/mcp.json")),
    )
    agents = [escaped(homes.agent_folder)] if homes.agent_folder else []
    yield rule(
        "ask",
        "it decides what agents may do and run",
        *(*in_both("agents", "hooks", "workflows", "powers"), "cli-agents", "mcp.json", *agents),
    )
    yield rule(
        "ask", "git or an editor may run what it says", ".git", ".vscode", "*.code-workspace"
    )
    if not trusted:
        why = "it steers later sessions, and this folder is not trusted"
        yield rule("ask", why, *in_both("steering", "skills", "extensions"))
        yield rule("deny", why, f"{kiro}/memories", f"{kiro}/sessions")


def defaults(homes: Homes, *, with_commands: bool) -> Iterator[Rule]:
    """Yield the default allows, which include common read-only commands if `with_commands`."""
    yield make_rule("fs_read", "allow", "default", homes, ["./**"])
    yield Rule("skill", "allow", "default", label="the agent's own skills")
    if with_commands:
        commands = make_rule("shell", "allow", "default", homes, _DEFAULT_COMMANDS)
        yield replace(commands, read_only=True)


def skill_rules(folders: Iterable[Path], homes: Homes) -> Iterator[Rule]:
    """Yield an allow for reading skill folders, except the home folder and those above it."""
    too_wide = {homes.user, *homes.user.parents}
    if own := [escaped(folder) for folder in folders if folder not in too_wide]:
        yield make_rule("fs_read", "allow", "default", homes, own, label="it is the agent's skill")


def preset_rules(name: Sourced, scope: RuleScope, homes: Homes) -> Iterator[Rule]:
    """Yield the rules of a named preset.

    `approve-for-me` yields none, as in a Kiro that has no classifier.
    """
    place, label = name.place, f"preset {name}"
    wanted = (name, *_PRESET_PARTS.get(name, ()))
    if name == "allow-all":
        yield from (Rule(c, "allow", scope, place, label=label) for c in CAPABILITIES["all"])
    if name == "read-all":
        for capability in ("fs_read", "web_fetch", "web_search"):
            yield Rule(capability, "allow", scope, place, label=label)
    if "read-workspace" in wanted:
        yield make_rule("fs_read", "allow", scope, homes, ["./**"], place=place)
    if name == "edit-workspace":
        yield make_rule("fs_write", "allow", scope, homes, ["./**"], place=place)
    if "read-only-shell" in wanted:
        yield Rule("shell", "allow", scope, place, read_only=True, label=label)
    if name == "dev-shell":
        yield make_rule("shell", "allow", scope, homes, _DEVELOPER_COMMANDS, place=place)
        on_files = make_rule("shell", "allow", scope, homes, _FILE_COMMANDS, place=place)
        yield replace(on_files, in_workspace=True)
