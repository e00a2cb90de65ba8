"""Explains whether a sandboxed command could reach a host, for `hookline why`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from hookline.policy.decision import Reason
from hookline.policy.hosts import HostJudge
from hookline.policy.policy import Policy
from hookline.sandbox.network.package_managers import PackageManagers
from hookline.sandbox.network.registries import RegistryHosts
from hookline.workspace.workspace import Workspace


def why_host(workspace: Workspace, policy: Policy, host: str) -> Reason:
    """Decide by the rules, and then by `networkAccess`. No registry is contacted."""
    reason, mode = HostJudge(policy).reason(host), policy.session.sandbox.network
    if not reason.is_default_ask or mode == "DEFAULT_BLOCKED":
        return reason
    allowed = replace(reason, effect="allow", scope="default", pattern=f"networkAccess: {mode}")
    if mode == "DEFAULT_ALLOWED":
        return allowed
    if reason.resource in _registry_hosts(workspace):
        return replace(allowed, detail="it is a registry of your package managers")
    return replace(reason, detail="it is open only if a registry in use keeps its files there")


def _registry_hosts(workspace: Workspace) -> set[str]:
    homes, environ = workspace.homes, workspace.secrets.child_environ
    search = PackageManagers(environ, homes.user, homes.root).registries()
    with ThreadPoolExecutor() as thread:  # A program may call this from its own event loop.
        return RegistryHosts(thread.submit(asyncio.run, search).result(), environ).hosts
