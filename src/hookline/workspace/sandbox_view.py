"""What a sandboxed command may read, write and reach, for `/sandbox` and `hookline why`."""

import os
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from hookline.core.files import short_path
from hookline.core.text import columns, one_line
from hookline.kiro.settings.sandbox import NetworkAccess
from hookline.policy.policy import Policy
from hookline.policy.rules import Rule

NETWORK_MEANINGS: dict[NetworkAccess, str] = {
    "DEFAULT_BLOCKED": "only the hosts that you allow",
    "COMMON_DEPENDENCIES": "your package registries, and the hosts that you allow",
    "DEFAULT_ALLOWED": "every host",
}
_MOST_PATHS_SHOWN = 20


class SandboxView(Struct, frozen=True, kw_only=True):
    """The sandbox as it is for one agent. Its fields are the keys of the JSON output."""

    enabled: bool
    autonomous: bool
    mcp_sandboxing: bool
    network: NetworkAccess
    hosts: list[str]
    """The `sandbox_network` rules, each as its effect and its hosts."""
    writable: list[str]
    read_only: list[str]
    """The paths within the writable ones that cannot be changed."""
    hidden: list[str]
    problem: str | None = None
    """Why the sandbox cannot start on this machine, if it was tried and cannot."""

    def __str__(self) -> str:
        state = "on, and autonomous" if self.autonomous else "on"
        if self.problem:
            state = "off, since it cannot start; if it could, it would be:"
        elif not self.enabled:
            state = "off; with /sandbox on, it would be:"
        rows = (
            ("Sandbox", state),
            ("Writable", _listed(self.writable, "a private /tmp and package caches")),
            ("Read-only", _listed(self.read_only, "everything else")),
            ("Hidden", _listed(self.hidden) or "nothing"),
            ("Network", f"{self.network}: {NETWORK_MEANINGS[self.network]}"),
            *([("Host rules", "; ".join(map(one_line, self.hosts)))] if self.hosts else []),
            ("MCP servers", "inside" if self.mcp_sandboxing else "outside"),
        )
        return "\n\n".join(filter(None, (columns(rows), self.problem)))


def sandbox_view(policy: Policy) -> SandboxView:
    """Apply the rules to the files that exist, as the start of a command would. Nothing runs."""
    from hookline.policy.file_rules import file_rules
    from hookline.sandbox.git import shared_git_folders
    from hookline.sandbox.index import BoundaryIndex, Mode
    from hookline.sandbox.layout import Layout

    homes, session, layout = policy.homes, policy.session, Layout({})
    with closing(BoundaryIndex(homes, file_rules(policy), shared_git_folders(homes.root))) as index:
        layout.add(index.boundaries(), index.git, str(homes.root))
    paths: dict[Mode, list[str]] = {"writable": [], "read-only": [], "hidden": []}
    for path, mode in layout.in_order():
        if mode != layout.mode_of(os.path.dirname(path)):
            paths[mode].append(path)
    return SandboxView(
        enabled=session.is_sandboxed,
        autonomous=session.is_autonomous,
        mcp_sandboxing=session.sandbox.mcp_sandboxing,
        network=session.sandbox.network,
        hosts=[
            _host_rule_text(rule)
            for rule in policy.rules.rules
            if rule.capability == "sandbox_network"
        ],
        writable=paths["writable"],
        read_only=paths["read-only"],
        hidden=paths["hidden"],
    )


def _host_rule_text(rule: Rule) -> str:
    hosts, exceptions = (", ".join(p.text for p in each) for each in (rule.match, rule.exclude))
    return f"{rule.effect} {hosts or '*'}" + (f" except {exceptions}" if exceptions else "")


def _listed(paths: list[str], *others: str) -> str:
    shown = [one_line(short_path(Path(path))) for path in paths[:_MOST_PATHS_SHOWN]]
    more = [f"{len(paths) - len(shown)} more"] if len(paths) > len(shown) else []
    return ", ".join((*shown, *more, *others))
