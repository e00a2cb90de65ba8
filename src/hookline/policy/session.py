"""Records what the user has trusted or distrusted since the conversation began."""

from msgspec import Struct, field

from hookline.kiro.mcp.names import is_mcp, selects_tool
from hookline.kiro.settings.sandbox import NO_SANDBOX, SandboxSettings
from hookline.kiro.tool_names import granted_by, guarded_by, names_mcp
from hookline.policy.rules import Rule


class SessionTrust(Struct):
    """The tools, rules and protected files that the user has decided on in this session."""

    trusts_all: bool = False
    trusted: set[str] = field(default_factory=set)
    untrusted: set[str] = field(default_factory=set)
    rules: list[Rule] = field(default_factory=list)
    """The rules that approvals added. One that was also saved to a file has that file's scope."""
    protected_files: set[str] = field(default_factory=set)
    """The files under a built-in protection that the user has approved writing to."""
    hosts: dict[str, bool] = field(default_factory=dict)
    """Whether the user let sandboxed commands reach each host that they were asked about."""
    sandbox: SandboxSettings = NO_SANDBOX
    """The sandbox that the files, `--sandbox` and `/sandbox` ask for. See `is_sandboxed`."""
    is_autonomous: bool = False
    """Whether sandboxed commands and edits in the workspace need no approval."""
    was_offered_autonomy: bool = False

    @property
    def is_sandboxed(self) -> bool:
        """Tell whether commands run in the sandbox. Autonomy forces it on."""
        return self.sandbox.enabled or self.is_autonomous

    @property
    def sandboxes_servers(self) -> bool:
        return self.is_sandboxed and self.sandbox.mcp_sandboxing

    def trust(self, name: str) -> None:
        self.trusted |= _covered(name, granted_by(name))
        self.untrusted -= _covered(name, granted_by(name))

    def untrust(self, name: str) -> None:
        self.untrusted |= _covered(name, guarded_by(name))

    def trust_all(self) -> None:
        self.trusts_all = True
        self.untrusted.clear()

    def reset(self) -> None:
        self.trusts_all = False
        self.trusted = set()
        self.untrusted = set()
        self.protected_files = set()
        self.hosts = {}
        self.rules = [rule for rule in self.rules if rule.scope != "session"]

    def trusts(self, tool: str) -> bool:
        return self.trusts_all or _holds(self.trusted, tool)

    def distrusts(self, tool: str) -> bool:
        return _holds(self.untrusted, tool)


def _covered(name: str, ids: frozenset[str]) -> frozenset[str]:
    """Return the tool ids, plus `name` itself if it can select MCP tools.

    MCP tools are not known beforehand, so their selectors are kept as they were written.
    """
    return ids | {name} if names_mcp(name) or name == "*" else ids


def _holds(names: set[str], tool: str) -> bool:
    return any(selects_tool(name, tool) for name in names) if is_mcp(tool) else tool in names
