"""The hosts that `COMMON_DEPENDENCIES` opens: the user's registries, and their download hosts."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from hookline.core.hosts import canonical_host
from hookline.sandbox.network.outside import DEFAULT_PORTS, Target, UpstreamProxy, tls_context
from hookline.sandbox.network.package_managers import Kind, Registry

_SECONDS = 10
_MAX_BYTES = 2**20
# The page of each kind of index that tells where its files are, and the links on that page. The
# pages are fixed, since whoever publishes some other package may be able to choose its links.
_DOWNLOAD_LINKS: dict[Kind, tuple[str, str]] = {
    "python": ("pip/", r"""<a\s[^>]*?href=["'](https?://[^"']+)"""),
    "npm": ("npm/latest", r'"tarball"\s*:\s*"(https?://[^"]+)'),
    "cargo": ("config.json", r'"dl"\s*:\s*"(https?://[^"]+)'),
}


class RegistryHosts:
    """Knows the registries' hosts, each with its port, since one host may run other services."""

    def __init__(self, registries: Iterable[Registry], environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._targets = {each: target for each in registries if (target := target_of(each.url))}
        self.hosts = {target.host for target in self._targets.values()}
        """The hosts that the package managers name, which may therefore be private."""
        self._used: set[Target] = set()
        self._downloads: dict[Registry, asyncio.Task[set[Target]]] = {}

    async def includes(self, target: Target) -> bool:
        """Tell whether `target` is a registry, or where a registry that is in use keeps its files.

        A registry that no command has used is never contacted.
        """
        if target in self._targets.values():
            self._used.add(target)
            return True
        for registry, own in self._targets.items():
            if own in self._used and registry not in self._downloads:
                self._downloads[registry] = asyncio.create_task(self._download_hosts(registry))
        # Later commands share these look-ups, so one that is stopped must not cancel them.
        downloads = await asyncio.shield(asyncio.gather(*self._downloads.values()))
        return any(target in found for found in downloads)

    async def _download_hosts(self, registry: Registry) -> set[Target]:
        if registry.kind not in _DOWNLOAD_LINKS:
            return set()
        page, link = _DOWNLOAD_LINKS[registry.kind]
        text = await self._get(f"{registry.url.rstrip('/')}/{page}", self._targets[registry])
        return set(filter(None, map(target_of, re.findall(link, text))))

    async def _get(self, url: str, target: Target) -> str:
        """Return the start of a page, or nothing if it cannot be had. No redirect is followed."""
        import httpx2

        body = bytearray()
        with suppress(httpx2.HTTPError, httpx2.InvalidURL, OSError):
            upstream = UpstreamProxy.for_target(target, urlsplit(url).scheme, self._environ)
            proxy, tls = upstream.url.geturl() if upstream else None, tls_context(self._environ)
            async with (
                asyncio.timeout(_SECONDS),
                httpx2.AsyncClient(proxy=proxy, verify=tls, trust_env=False) as http,
                http.stream("GET", url) as response,
            ):
                async for chunk in response.raise_for_status().aiter_bytes():
                    body += chunk
                    if len(body) > _MAX_BYTES:
                        break
        return body.decode(errors="replace")


def target_of(url: str) -> Target | None:
    """Return the host and port of an http or https address, or None if it is malformed."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if host := canonical_host(parts.hostname or ""):
            return Target(host, parts.port or DEFAULT_PORTS[parts.scheme])
    return None
