"""Makes the servers that listen in the sandbox reachable on the machine's own loopback."""

import asyncio
import socket
import sys
from contextlib import closing, suppress
from ipaddress import ip_address
from pathlib import Path

from hookline.core.events import Emit, Notice
from hookline.sandbox.holder import Holder
from hookline.sandbox.network.streams import Listener, Stream, splice

_POLL_SECONDS = 0.3
_MAX_PORTS = 64
# If Hookline runs as root, a command could otherwise pose as one of the system's services.
_LOWEST_PORT = 1024
_LISTENING = "0A"


class PortForwarder:
    """Listens on 127.0.0.1 at each port that a sandboxed server uses, for as long as it does."""

    def __init__(self, holder: Holder, proxy_port: int, emit: Emit) -> None:
        self._holder = holder
        self._proxy_port = proxy_port
        self._emit = emit
        self._listener = Listener(self._serve)
        self._taken: set[int] = set()
        self._watching = asyncio.create_task(self._watch())

    async def connect(self, port: int) -> Stream | None:
        """Connect to the sandboxed server at `port`, or return None if there is none."""
        address = self._servers().get(port)
        if address is None:
            return None
        inside = await self._holder.new_socket(
            socket.AF_INET6 if ":" in address else socket.AF_INET
        )
        try:
            await asyncio.get_running_loop().sock_connect(inside, (address, port))
        except BaseException:
            inside.close()
            raise
        return Stream(*await asyncio.open_connection(sock=inside))

    async def close(self) -> None:
        self._watching.cancel()
        await asyncio.gather(self._watching, return_exceptions=True)
        await self._listener.close()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            servers = await asyncio.to_thread(self._servers)
            wanted = set(sorted(port for port in servers if port >= _LOWEST_PORT)[:_MAX_PORTS])
            self._taken &= wanted
            for port in self._listener.ports - wanted:
                self._listener.stop_listening(port)
            for port in wanted - self._listener.ports:
                await self._forward(port)

    async def _forward(self, port: int) -> None:
        try:
            await self._listener.listen(socket.create_server(("127.0.0.1", port)))
        except OSError:
            if port not in self._taken:
                self._taken.add(port)
                text = f"Port {port} is in use on this machine, so it does not lead to the sandbox."
                self._emit(Notice(text))

    async def _serve(self, browser: Stream) -> None:
        if server := await self.connect(browser.writer.get_extra_info("sockname")[1]):
            with closing(server):
                await splice(browser, server)

    def _servers(self) -> dict[int, str]:
        """Return the address of each server that listens in the sandbox, by its port."""
        servers: dict[int, str] = {}
        for table, loopback in (("tcp6", "::1"), ("tcp", "127.0.0.1")):
            with suppress(OSError):  # The holder has ended, or the kernel lacks IPv6.
                rows = Path(f"/proc/{self._holder.pid}/net/{table}").read_text().splitlines()
                for _, local, _, state, *_ in map(str.split, rows[1:]):
                    if state == _LISTENING:
                        address, port = local.split(":")
                        servers[int(port, 16)] = _address_from(address) or loopback
        servers.pop(self._proxy_port, None)
        return servers if self._holder.is_alive else {}


def _address_from(digits: str) -> str | None:
    """Decode an address that the kernel prints as 32-bit words. None stands for every address."""
    words = (int(digits[at : at + 8], 16) for at in range(0, len(digits), 8))
    address = ip_address(b"".join(word.to_bytes(4, sys.byteorder) for word in words))
    return None if address.is_unspecified else str(address)
