"""Makes a harmless copy of a real `.kiro/` folder, and says naively what its files ask for.

Nothing here imports Hookline, so that a fault in its loader cannot hide in the expectations.
"""

import ctypes
import glob
import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

STUB_SERVER = str(Path(__file__).with_name("stub_server.py"))
CLONE_NEWNET = 0x40000000
DENIED_PROBE = "echo denied-for-{}"
"""A command that the copy adds to each 2.x agent's denies. It is harmless if the deny fails."""

READ = {"read_file", "list_directory"}
WRITE = {"fs_write", "fs_append", "str_replace"}
TOOLS = {
    **dict.fromkeys(("read", "fs_read"), READ),
    **dict.fromkeys(("write", "fs_write"), WRITE),
    **{name: {"execute_bash"} for name in ("shell", "execute_bash")},
    **{name: {"invoke_sub_agent"} for name in ("subagent", "use_subagent", "crew")},
    **{name: {"web_fetch"} for name in ("web", "web_fetch")},
    **{name: {name} for name in ("code", "introspect", "todo_list")},
    "grep": {"grep_search"},
    "glob": {"file_search"},
}
TOOLS["*"] = TOOLS["@builtin"] = set().union(*TOOLS.values())


@dataclass
class Agent:
    """One agent as its file describes it."""

    name: str
    path: Path
    fields: dict
    twin: dict = field(default_factory=dict)
    """The fields of a JSON agent that this Markdown one replaces. Its denies still bind."""

    @property
    def tools(self):
        return set().union(*(TOOLS.get(name, ()) for name in self.fields.get("tools", ())))

    @property
    def allowed_tools(self):
        return set().union(*(TOOLS.get(name, ()) for name in self.fields.get("allowedTools", ())))

    @property
    def delegates(self):
        names = []
        for key in ("availableAgents", "trustedAgents"):
            names += self.setting("invoke_sub_agent", key, with_twin=True)
        return list(dict.fromkeys(names)) if "invoke_sub_agent" in self.tools else []

    def setting(self, tool, key, with_twin=False):
        """The entries of one list in `toolsSettings`, under any name of the tool."""
        entries = []
        for fields in (self.fields, self.twin) if with_twin else (self.fields,):
            for name, section in fields.get("toolsSettings", {}).items():
                if tool in TOOLS.get(name, ()):
                    entries += section.get(key, ())
        return entries

    def patterns(self, effect, capability, with_exceptions=False):
        """The patterns of its V3 rules, by default only of those that have no exceptions."""
        patterns = []
        for rule in self.fields.get("permissions", {}).get("rules", ()):
            is_wanted = (rule["effect"], rule["capability"]) == (effect, capability)
            if is_wanted and (with_exceptions or "exclude" not in rule):
                patterns += rule.get("match", ())
        return patterns

    def hooks(self, tools_used):
        """What the stubs of its hooks must write in a turn that uses these tools."""
        lines = set()
        for trigger, hooks in self.fields.get("hooks", {}).items():
            for hook in hooks:
                is_matched = TOOLS.get(hook.get("matcher", "*"), set()) & tools_used
                if is_matched or not trigger.endswith("ToolUse"):
                    lines.add(hook["command"].split()[1])
        return lines


class Setup:
    """A copy of a set-up in which hooks and servers are stubs and Markdown ends in a mark."""

    def __init__(self, source, root):
        self.root, self.kiro = root, root / ".kiro"
        shutil.copytree(source, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
        for path in root.rglob("*.md"):
            path.write_bytes(path.read_bytes() + f"\n\n{self.mark(path)}\n".encode())
        for path in (*self.kiro.rglob("*.json"), *self.kiro.rglob("*.kiro.hook")):
            value = read_json(path)
            stub(value, path.stem)
            if path.parent.name == "agents" and "toolsSettings" in value:
                add_denied_probe(value)
            path.write_text(json.dumps(value, indent=2))
        self.agents = self._agents()

    def mark(self, path):
        return f"[end of {path.resolve().relative_to(self.root)}]"

    def sign_of(self, path):
        """Text that the model sees only if it was given the file to its end."""
        return self.mark(path) if path.suffix == ".md" else path.read_text().strip()

    def _agents(self):
        agents = {}
        for path in sorted(self.kiro.glob("agents/*.json")):
            fields = read_json(path)
            agents[fields["name"]] = Agent(fields["name"], path, fields)
        prompt_files = {self._prompt_file(agent) for agent in agents.values()}
        for path in sorted(self.kiro.glob("agents/*.md")):
            fields = front_matter(path)
            assert not {"hooks", "mcpServers"} & set(fields), f"{path} needs stubs"
            if "tools" in fields and path not in prompt_files:
                name = fields.get("name", path.stem)
                twin = agents[name].fields if name in agents else {}
                agents[name] = Agent(name, path, fields, twin)
        return agents

    def _prompt_file(self, agent):
        prompt = agent.fields.get("prompt") or ""
        if not prompt.startswith("file://"):
            return None
        places = (base / prompt[7:] for base in (agent.path.parent, self.kiro, self.root))
        return next(path.resolve() for path in places if path.exists())

    def prompt(self, agent):
        if path := agent.path if agent.path.suffix == ".md" else self._prompt_file(agent):
            return self.sign_of(path)
        return (agent.fields.get("prompt") or "").strip()

    def resources(self, agent):
        paths = []
        for uri in agent.fields.get("resources", ()):
            if uri.startswith("file://"):
                names = glob.glob(uri[7:], root_dir=self.root, recursive=True)
                paths += (self.root / name for name in names)
        on_demand = self.steering("fileMatch", "manual", "auto")
        return [path for path in paths if path.is_file() and path not in on_demand]

    def mcp_tools(self, agent):
        """Each stub server has the one tool `probe`."""
        servers, shared = {}, self.kiro / "settings/mcp.json"
        includes = agent.fields.get("includeMcpJson") or agent.fields.get("useLegacyMcpJson")
        if includes and shared.exists():
            servers |= read_json(shared)["mcpServers"]
        servers |= agent.fields.get("mcpServers", {})
        return {
            "mcp_" + re.sub(r"\W", "_", name.lower()) + "_probe"
            for name, server in servers.items()
            if {"*", "@mcp", f"@{name}"} & set(agent.fields["tools"]) and not server.get("disabled")
        }

    def steering(self, *modes):
        paths = sorted(self.kiro.glob("steering/**/*.md"))
        return [path for path in paths if front_matter(path).get("inclusion", "always") in modes]

    def file_that_brings_in(self, steering):
        patterns = front_matter(steering)["fileMatchPattern"]
        first = patterns.split(",")[0] if isinstance(patterns, str) else patterns[0]
        return literal_paths([first])[0]

    def skills(self):
        paths = sorted(self.kiro.glob("skills/*/SKILL.md"))
        return {front_matter(path).get("name", path.parent.name): path for path in paths}

    def saved_prompts(self):
        return sorted(self.kiro.glob("prompts/**/*.md"))


@contextmanager
def only_loopback():
    """Put this thread and all that it starts in a new network namespace, where that is allowed."""
    if sys.platform != "linux" or not shutil.which("ip"):
        yield
        return
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as original:
        is_inside = libc.unshare(CLONE_NEWNET) == 0
        try:
            if is_inside:
                subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            if is_inside:
                assert libc.setns(original.fileno(), CLONE_NEWNET) == 0


def read_json(path):
    return json.loads(re.sub(r"(?m)^\s*//.*", "", path.read_text("utf-8-sig")))


def front_matter(path):
    """The fields at the top of a Markdown file, line by line where they are not valid YAML."""
    if not (found := re.match(r"---\n(.*?)\n---", path.read_text("utf-8-sig", "replace"), re.S)):
        return {}
    return _fields_in(found[1])


@cache
def _fields_in(text):
    try:
        return yaml.safe_load(text) or {}
    except yaml.YAMLError:
        return dict(re.findall(r"(?m)^(\w+): *(.*)", text))


def stub(value, label):
    """Replace every server and every command in a JSON value, however deep it lies."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            stub(item, f"{label}.{index}")
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "mcpServers":
                for name, server in item.items():
                    for replaced in ("url", "type", "headers", "env"):
                        server.pop(replaced, None)
                    server |= {
                        "command": sys.executable,
                        "args": ["-S", STUB_SERVER, name, "probe"],
                    }
            elif key == "command":
                value[key] = f'echo {label} >>"$HOME/fired"'
            else:
                stub(item, f"{label}.{key}")


def add_denied_probe(fields):
    settings = fields["toolsSettings"]
    section = settings.setdefault("execute_bash" if "execute_bash" in settings else "shell", {})
    section.setdefault("deniedCommands", []).append(DENIED_PROBE.format(fields["name"]))


def literal_commands(patterns):
    """A command for each pattern that is plain words, perhaps with anchors and a last wildcard."""
    commands = []
    for pattern in patterns:
        words = re.sub(r"\.?\*$", "", pattern.removeprefix("^").removesuffix("$"))
        if re.fullmatch(r"[\w./][\w ./=:-]*", words):
            commands.append(words + "x" if words.endswith(" ") else words)
    return commands


def literal_paths(patterns):
    """A path for each pattern that has no other wildcard than stars."""
    plain = (pattern for pattern in patterns if re.fullmatch(r"[\w.*][\w./*-]*", pattern))
    return [pattern.replace("**", "sub").replace("*", "x") for pattern in plain]
