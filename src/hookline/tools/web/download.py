"""Downloads one page, connecting only to an address that has been checked."""

import asyncio
import re
import socket
from urllib.parse import unquote, urljoin, urlsplit

import httpx2

from hookline import __version__
from hookline.core.errors import ToolError
from hookline.core.hosts import is_public
from hookline.core.process import python_module
from hookline.core.tool import RunContext, ToolOutput

MAX_BYTES = 10 * 2**20
SECONDS = 30
_HTML_CONVERTED = 2**20
_TEXT = re.compile(r"text/|json|xml|javascript|yaml|^$")
# A server reads /%73ecret as /secret, so a rule must too.
_NEEDLESS_ESCAPE = re.compile("%(2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e)", re.IGNORECASE)


async def download(url: httpx2.URL, context: RunContext) -> ToolOutput | str:
    """Return the page as a tool's output, or the URL that it redirects to."""
    try:
        async with asyncio.timeout(SECONDS):
            response, body = await _get(url, await _address_of(url, context))
            if response.has_redirect_location:
                return urljoin(str(url), response.headers["location"])
            text = await _readable(response, body, str(url), context)
    except TimeoutError:
        raise ToolError(f"Getting the page from {url.host} took over {SECONDS} s.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError) as error:
        raise ToolError(f"Cannot fetch from {url.host}: {str(error) or 'no answer'}.") from None
    status = "" if response.is_success else f"[HTTP {response.status_code}]\n"
    return ToolOutput(status + text, failed=not response.is_success)


def parsed(text: str) -> httpx2.URL:
    """Return `text` as an http or https URL, or raise `ToolError`.

    Rules must see the host that is connected to, so two parsers have to agree on it.
    """
    try:
        url = httpx2.URL(_NEEDLESS_ESCAPE.sub(lambda match: unquote(match[0]), text.strip()))
        is_plain = url.scheme in ("http", "https") and not url.userinfo
        if is_plain and url.raw_host and urlsplit(str(url)).hostname == url.raw_host.decode():
            return url
    except (httpx2.InvalidURL, ValueError):
        pass
    raise ToolError("Give a whole http or https address, without a user or a password.")


async def resolved(host: str) -> list[str]:
    """Return the IP addresses of `host`, with IPv4 first."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in sorted(found, key=lambda entry: entry[0])]


async def _address_of(url: httpx2.URL, context: RunContext) -> str:
    """Return the IP address to connect to. A private one needs a rule that names its host."""
    host = url.raw_host.decode()
    try:
        addresses = await resolved(host)
    except socket.gaierror:
        raise ToolError(f"There is no host {host}.") from None
    if not all(map(is_public, addresses)) and not context.is_named_in_a_rule(str(url)):
        raise ToolError(
            f"Refused: {host} is a private or local address. "
            "The user can allow it with a web_fetch rule that names this host."
        )
    return addresses[0]


async def _get(url: httpx2.URL, address: str) -> tuple[httpx2.Response, bytes]:
    """Request `url` from `address`, since resolving the host again could give another address."""
    headers = {"host": url.netloc.decode(), "user-agent": f"hookline/{__version__}"}
    async with (
        httpx2.AsyncClient(
            timeout=None, verify=url.scheme == "https", trust_env=is_public(address)
        ) as http,
        http.stream(
            "GET",
            url.copy_with(host=address),
            headers=headers,
            extensions={"sni_hostname": url.raw_host.decode()},
        ) as response,
    ):
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_BYTES:
                raise ToolError(f"The page is over {MAX_BYTES // 2**20} MiB.")
    return response, bytes(body)


async def _readable(response: httpx2.Response, body: bytes, url: str, context: RunContext) -> str:
    """Return the body as text, with HTML converted to Markdown in a child process."""
    kind = response.headers.get("content-type", "").partition(";")[0].lower()
    if "html" not in kind:
        if not _TEXT.search(kind):
            raise ToolError(f"The page is {kind}, which is not text.")
        return body.decode(response.encoding or "utf-8", errors="replace")
    markdown = bytearray()
    converter = await context.spawn(
        python_module("hookline.tools.web.to_markdown", url, response.charset_encoding or ""),
        sink=markdown.extend,
        error_sink=lambda _: None,
        stdin=body[:_HTML_CONVERTED],
        unsandboxed=True,
    )
    try:
        await converter.exits_within(SECONDS)
    finally:
        await converter.kill()
    if converter.exit_code:
        raise ToolError("The page's HTML is too broken to read.")
    cut = "\n[Only the first 1 MiB of the page was read.]" if len(body) > _HTML_CONVERTED else ""
    return markdown.decode() + cut
