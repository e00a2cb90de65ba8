"""Converts 2.x web patterns, which match a whole URL, to V3 patterns, which match only its host."""

import re

from hookline.upgrade.narrowing import narrowed
from hookline.upgrade.report import Converted, Globs
from hookline.upgrade.widening import widened

_WHY = "V3 sees only the host, and not the scheme, the port or the path"


def trusted_hosts(text: str) -> Converted:
    """Convert an allow, keeping a host only if the pattern matches every URL that contains it."""
    urls = (globs.match for globs in narrowed(text).globs if not globs.exclude)
    hosts = tuple(
        url for match in urls for url in match if re.fullmatch(r"\*([a-z0-9.*-]*\*)?", url)
    )
    if hosts == ("*",):
        return Converted("exact", (Globs(hosts),))
    return Converted("stricter", (Globs(hosts),) if hosts else (), reason=_WHY)


def blocked_hosts(text: str) -> Converted:
    """Convert a deny to host patterns that block at least the same URLs."""
    converted = widened(text)
    hosts = tuple(dict.fromkeys(map(_host_for, converted.match)))
    if converted.match == ["*"] or not hosts:
        return converted
    return Converted("stricter", (Globs(("*",) if "*" in hosts else hosts),), reason=_WHY)


def _host_for(url: str) -> str:
    """Return a host pattern that covers a URL glob.

    A wildcard may extend into the path, so only the text before it is known to be in the host.
    """
    match = re.match(r"\w+://([\w.-]+)(?:(\*)|[/:?#]| \*$)", url)
    return f"{match[1].lower().rstrip('.')}{match[2] or ''}" if match else "*"
