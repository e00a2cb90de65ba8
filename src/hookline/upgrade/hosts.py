"""2.x patterns for the web see a whole URL. V3's see only its host."""

import re

from hookline.upgrade.narrowing import narrowed
from hookline.upgrade.report import Converted, Globs
from hookline.upgrade.widening import widened

_WHY = "V3 sees only the host, and not the scheme, the port or the path"


def trusted_hosts(text: str) -> Converted:
    """A host is safe to allow only if the pattern fits every URL that holds it."""
    urls = (globs.match for globs in narrowed(text).globs if not globs.exclude)
    hosts = tuple(
        url for match in urls for url in match if re.fullmatch(r"\*([a-z0-9.*-]*\*)?", url)
    )
    if hosts == ("*",):
        return Converted("exact", (Globs(hosts),))
    return Converted("stricter", (Globs(hosts),) if hosts else (), reason=_WHY)


def blocked_hosts(text: str) -> Converted:
    converted = widened(text)
    hosts = tuple(dict.fromkeys(map(_host_for, converted.match)))
    if converted.match == ["*"] or not hosts:
        return converted
    return Converted("stricter", (Globs(("*",) if "*" in hosts else hosts),), reason=_WHY)


def _host_for(url: str) -> str:
    """A wildcard in a URL may run on into the path, so only what precedes it is the host."""
    match = re.match(r"\w+://([\w.-]+)(?:(\*)|[/:?#]| \*$)", url)
    return f"{match[1].lower().rstrip('.')}{match[2] or ''}" if match else "*"
