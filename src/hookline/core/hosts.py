"""Host names and addresses, and what the rules say about reaching one from the sandbox."""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Literal, Protocol

from msgspec import Struct

from hookline.core.frontend import Keep

_NAT64 = ip_network("64:ff9b::/96")
_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_LONGEST_NAME = 253


class HostRuling(Struct, frozen=True):
    """What a `sandbox_network` rule, or the user's earlier answer, says about a host."""

    effect: Literal["deny", "ask", "allow"]
    explanation: str
    names_host: bool
    """Whether the rule spells out this very host, which a private address needs."""


class HostRules(Protocol):
    """One agent's `sandbox_network` rules, as the sandbox's proxy consults them."""

    @property
    def restricts(self) -> bool:
        """Tell whether any rule denies a host or asks about one."""

    def ruling(self, host: str) -> HostRuling | None:
        """Return what holds for `host`, or None if no rule matches it."""

    def keeps(self, host: str) -> Sequence[Keep]:
        """Return the scopes in which an approval of `host` would take effect."""

    def remember(self, host: str, keep: Keep | None) -> None:
        """Allow `host` in a scope, or with None refuse it for the session.

        Raises `HooklineError` if the rule cannot be saved. It then holds for the session.
        """


def canonical_host(text: str) -> str | None:
    """Return the one spelling of a host that rules see, or None if `text` is not a host."""
    host = text.strip().lower().removesuffix(".")
    with suppress(ValueError):
        address = IPv6Address(host.removeprefix("[").removesuffix("]"))
        return None if address.scope_id else str(address.ipv4_mapped or address)
    try:
        host = host.encode("idna").decode()
    except UnicodeError:
        return None
    if len(host) > _LONGEST_NAME or not _NAME.fullmatch(host):
        return None
    with suppress(OSError):  # A resolver takes 0x7f.1 and 2130706433 for 127.0.0.1.
        return socket.inet_ntoa(socket.inet_aton(host))
    return host


def is_public(text: str) -> bool:
    """Tell whether an IP address is on the internet, and not on this machine or its network."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        inside = ip_address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or inside or address
    return address.is_global and not address.is_multicast


def is_loopback(host: str) -> bool:
    """Tell whether a canonical host means this machine, whatever a name server says."""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost" or host.endswith(".localhost")
