"""Decides on the connections of one sandboxed command, and makes those that are allowed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hookline.core.hosts import HostRules, is_loopback, is_public
from hookline.sandbox.network import outside
from hookline.sandbox.network.outside import Target, UpstreamProxy
from hookline.sandbox.network.ports import PortForwarder
from hookline.sandbox.network.proxy import ClosedHostError, Connection
from hookline.sandbox.network.questions import HostQuestions
from hookline.sandbox.network.registries import RegistryHosts

_OWN_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_MAX_HOSTS_TOLD = 5


@dataclass
class CommandNetwork:
    """One command's access to hosts outside the sandbox, and the hosts that it was refused."""

    rules: HostRules
    registries: RegistryHosts
    is_open: bool
    """Whether a host that no rule matches is allowed, as with `DEFAULT_ALLOWED`."""
    questions: HostQuestions
    ports: PortForwarder | None
    environ: Mapping[str, str]
    """The user's environment, which may name a proxy of their own."""
    proxy_url: str
    _closed: dict[Target, str] = field(default_factory=dict)

    @property
    def variables(self) -> dict[str, str]:
        """Return the variables that send the command's programs to the proxy."""
        direct = ",".join(host for host in _OWN_LOOPBACK if not self._may_lead_outside(host))
        values = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), self.proxy_url)
        values["no_proxy"] = direct
        in_capitals = {name.upper(): value for name, value in values.items()}
        return values | in_capitals | {"NODE_USE_ENV_PROXY": "1"}

    def take_note(self) -> str:
        """Return what the model is told of the hosts that were closed since it was last told."""
        closed, self._closed = self._closed, {}
        told = [f"{target} ({reason})" for target, reason in closed.items()]
        return f"The sandbox closed the connection to {', '.join(told)}." if told else ""

    async def connect(self, target: Target, *, is_tunnel: bool) -> Connection:
        is_own = target.host in _OWN_LOOPBACK
        if is_own and self.ports and (inside := await self.ports.connect(target.port)):
            return Connection(inside)
        try:
            # A closed name is never resolved, since the question alone would carry data out.
            may_be_private = await self._permit(target)
            return await self._connect(target, is_tunnel, may_be_private)
        except ClosedHostError as error:
            if len(self._closed) < _MAX_HOSTS_TOLD:
                self._closed[target] = str(error)
            raise

    async def _permit(self, target: Target) -> bool:
        """Check that the host is allowed, and return whether it may have a private address.

        Raises `ClosedHostError` if it is not allowed.
        """
        host = target.host
        ruling = self.rules.ruling(host)
        is_registry = await self.registries.includes(target) if not ruling else False
        if ruling is None and (self.is_open or is_registry):
            return self.is_open or host in self.registries.hosts
        if ruling is None and host in _OWN_LOOPBACK and host in self.registries.hosts:
            # Only the registry keeps this name out of `no_proxy`. The command means its own server.
            raise ConnectionRefusedError
        if ruling is None or ruling.effect == "ask":
            await self.questions.settle(target, self.rules)
            ruling = self.rules.ruling(host)
        if ruling is None:
            raise ClosedHostError("no sandbox_network rule allows it, and nobody approved it")
        if ruling.effect != "allow":
            raise ClosedHostError(ruling.explanation)
        if self.is_open or ruling.names_host:
            return True
        return await self.registries.includes(target) and host in self.registries.hosts

    async def _connect(self, target: Target, is_tunnel: bool, may_be_private: bool) -> Connection:
        upstream = UpstreamProxy.for_target(target, "https" if is_tunnel else "http", self.environ)
        addresses = [] if upstream and may_be_private else await outside.resolve(target.host)
        is_private = is_loopback(target.host) or not all(map(is_public, addresses))
        if is_private and not (may_be_private or await self._is_approved_by_name(target)):
            raise ClosedHostError("a private address needs a sandbox_network rule with its name")
        if upstream and is_tunnel:
            return Connection(await upstream.tunnel(target))
        if upstream:
            return Connection(await upstream.connect(), upstream)
        # These are the addresses that were checked. Resolving again could give others.
        return Connection(await outside.connect(addresses, target.port))

    async def _is_approved_by_name(self, target: Target) -> bool:
        """Ask about a private host that only a registry's page has named."""
        if self.rules.ruling(target.host) is None:
            await self.questions.settle(target, self.rules)
        ruling = self.rules.ruling(target.host)
        return bool(ruling and ruling.effect == "allow" and ruling.names_host)

    def _may_lead_outside(self, host: str) -> bool:
        """Tell whether a name for loopback can also mean the machine's, and so needs the proxy."""
        if ruling := self.rules.ruling(host):
            return ruling.effect != "deny" and (ruling.names_host or host in self.registries.hosts)
        return self.is_open or host in self.registries.hosts
