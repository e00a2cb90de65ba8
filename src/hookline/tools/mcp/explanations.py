"""Says in plain words what went wrong, for the errors of the SDK and of the libraries it uses."""

import re
import socket
import ssl

import httpx2
from mcp.client.oauth import OAuthError
from pydantic import ValidationError

from hookline.tools.mcp.sign_in_errors import why_sign_in_failed

_BAD_URL = "its url is not a valid address that starts with http:// or https://"
_SDK_BAD_URL = "Expected an http or https URL"
# The SDK writes these messages itself, and gives them the same type as a server's own errors.
_WORDINGS = (
    ("Connection closed$", "the connection closed"),
    ("SSE stream (failed|ended)", "the connection closed before its answer was complete"),
    ("Failed to parse|Server response contains undecodable", "its answer is not valid MCP"),
    (
        "(?:Unexpected content type: ?|Expected response with content type .* got ')([^;']*)",
        "it answers with '{}' and not with MCP; check its url",
    ),
    (_SDK_BAD_URL, _BAD_URL),
    ("Not Found$", "there is no MCP server at that address (HTTP 404); check its url"),
    ("HTTP request failed", "the request did not get through"),
    ("Session terminated$", "it no longer knows this session"),
    ("Unsupported protocol version from the server: (.*)", "it speaks an unknown MCP version, {}"),
)


def explanation(error: BaseException) -> str:
    """Return a clause that describes `error`. What the server itself said is kept as it is."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error.__cause__, httpx2.HTTPError):  # The network's own error says more.
        error = error.__cause__
    match error:
        case OAuthError() if not str(error).startswith(_SDK_BAD_URL):
            return f"signing in failed: {why_sign_in_failed(error)}"
        case ValidationError():
            return f"its answer is not valid MCP: {_first_flaw(error)}"
        case httpx2.HTTPStatusError():
            return f"it answered HTTP {error.response.status_code} {error.response.reason_phrase}"
        case httpx2.UnsupportedProtocol() | httpx2.InvalidURL():
            return _BAD_URL
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return f"it cannot be reached: {_why_unreachable(error)}"
        case httpx2.TimeoutException():
            return "it did not answer in time"
        case httpx2.NetworkError() | httpx2.RemoteProtocolError():
            return "the connection closed before its answer was complete"
    text = str(error)
    for pattern, wording in _WORDINGS:
        if found := re.match(pattern, text):
            return wording.format(*found.groups())
    # The SDK quotes pydantic's report in some errors, and so do servers that are written with it.
    text = re.sub(r"\s*\[type=\w+, input_value=.*|\s*For further information visit \S+", "", text)
    text = re.sub(r"\d+ validation errors? for \S+", "invalid data:", text)
    return text or "it gave no reason"


def _first_flaw(error: ValidationError) -> str:
    flaw = error.errors()[0]
    # A part that starts with a capital names one of the SDK's classes, and not a field.
    place = ".".join(str(part) for part in flaw["loc"] if re.fullmatch(r"[a-z_\d]\w*", str(part)))
    if not place:
        return "it does not have the expected form"
    return f"'{place}' {'is missing' if flaw['type'] == 'missing' else 'has a wrong value'}"


def _why_unreachable(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({cause.verify_message})"
        if isinstance(cause, ssl.SSLError):
            return "no secure connection could be made; check its url"
        if isinstance(cause, socket.gaierror):
            return "its host name is unknown; check its url"
        cause = cause.__cause__ or cause.__context__
    return "nothing answers at its address; start it, or check its url"
