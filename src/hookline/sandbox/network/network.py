"""Owns the sandbox's proxy and its forwarded ports, and sets up each command's access."""

import asyncio
import secrets
import socket
from collections.abc import Mapping
from functools import partial

from hookline.core.events import Emit
from hookline.core.hosts import HostRules
from hookline.kiro.homes import Homes
from hookline.kiro.settings.sandbox import NetworkAccess
from hookline.sandbox.holder import Holder
from hookline.sandbox.network import proxy
from hookline.sandbox.network.command import CommandNetwork
from hookline.sandbox.network.package_managers import PackageManagers
from hookline.sandbox.network.ports import PortForwarder
from hookline.sandbox.network.questions import HostQuestions
from hookline.sandbox.network.registries import RegistryHosts
from hookline.sandbox.network.streams import Listener


class Network:
    """The network of one sandbox.

    Each command gets its own password for the proxy. So it is judged by its own agent's rules, and
    its result names the hosts that it found closed.
    """

    def __init__(
        self, homes: Homes, environ: Mapping[str, str], emit: Emit, questions: HostQuestions
    ) -> None:
        self.questions = questions
        self.port = 0
        """The proxy's port, on the loopback that commands see."""
        self._homes = homes
        self._environ = environ
        self._emit = emit
        self._commands: dict[str, CommandNetwork] = {}
        self._proxy = Listener(partial(proxy.serve, connector_for=self._commands.get))
        self._ports: PortForwarder | None = None
        self._registries: RegistryHosts | None = None
        self._lock = asyncio.Lock()

    async def start(self, holder: Holder | None) -> None:
        """Listen in the holder's network. With no holder, commands share the machine's loopback."""
        inside = await holder.new_socket(socket.AF_INET) if holder else socket.socket()
        inside.bind(("127.0.0.1", 0))
        self.port = await self._proxy.listen(inside)
        if holder:
            self._ports = PortForwarder(holder, self.port, self._emit)

    async def for_command(self, mode: NetworkAccess, rules: HostRules) -> CommandNetwork | None:
        """Return a new command's proxy access, or None if it is to use the machine's own network.

        If a rule closes a host, even an open network goes through the proxy, so that it holds.
        """
        is_open = mode == "DEFAULT_ALLOWED"
        if is_open and not rules.restricts:
            return None
        if mode == "COMMON_DEPENDENCIES":
            registries = await self._users_registries()
        else:
            registries = RegistryHosts((), self._environ)
        password = secrets.token_hex(12)
        url = f"http://sandbox:{password}@127.0.0.1:{self.port}"
        self._commands[password] = CommandNetwork(
            rules, registries, is_open, self.questions, self._ports, self._environ, url
        )
        return self._commands[password]

    async def close(self) -> None:
        self.questions.withdraw()
        await self._proxy.close()
        if self._ports:
            await self._ports.close()

    async def _users_registries(self) -> RegistryHosts:
        async with self._lock:
            if self._registries is None:
                managers = PackageManagers(self._environ, self._homes.user, self._homes.root)
                self._registries = RegistryHosts(await managers.registries(), self._environ)
            return self._registries
