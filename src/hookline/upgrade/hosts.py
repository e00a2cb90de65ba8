"""Converts 2.x web patterns, which match a whole URL, to V3 patterns, which match only its host."""

import re

from hookline.upgrade.narrowing import narrowed
from hookline.upgrade.report import Converted, Globs
from hookline.upgrade.widening import widened

_WHY = "V3 sees only the host, and not the scheme, the port or the path"


def trusted_hosts(text: str) -> Converted:
    """Convert an allow, keeping a host only if the pattern matches every URL that contains it."""
    urls = (globs.match for globs in narrowed(text).globs if not globs.exclude)
    hosts = tuple(url for match in urls for url in match if _is_a_host_of(text, url))
    if hosts == ("*",):
        return Converted("exact", (Globs(hosts),))
    return Converted("stricter", (Globs(hosts),) if hosts else (), reason=_WHY)


def _is_a_host_of(text: str, url: str) -> bool:
    """Tell whether a URL glob can stand as a host pattern for the allow `text`.

    An allow that spells out a host also opens its private addresses, so the glob may spell out only
    what the original does.
    """
    is_spelt_out = all(piece in text.replace("\\", "") for piece in url.split("*"))
    return is_spelt_out and bool(re.fullmatch(r"\*([a-z0-9.*-]*\*)?", url))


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
