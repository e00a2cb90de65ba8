"""Says why a sign-in failed, in terms of `mcp.json`. The SDK's advice is for programmers."""

import re

from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

_CAUSES = {
    "access_denied": "access was denied",
    "insecure_server_url": "it would send credentials without encryption; use an https:// url",
    "invalid_settings": (
        "'oauth.redirectUri' must be a loopback address with a port, such as 127.0.0.1:7778"
    ),
    "resource_mismatch": "its OAuth metadata describes another server; check its url",
    "issuer_not_listed": "it does not name the authorization server of 'oauth.clientId'",
    "iss_mismatch": "the answer came from another authorization server than the one that was asked",
    "iss_missing": "the authorization server did not name itself in its answer, as it promised to",
    "pkce_not_advertised": "its authorization server does not offer PKCE, which MCP requires",
}


def why_sign_in_failed(error: OAuthError) -> str:
    """Return a clause that describes `error`, with a fix if the user has one."""
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"Hookline cannot register itself with {error.issuer}; register a client there, "
            "and set 'oauth.clientId' and 'oauth.redirectUri'"
        )
    if error.reason == "port_unavailable":
        return "the port for the browser's answer is in use; free it, or change 'oauth.redirectUri'"
    cause = _CAUSES.get(error.reason) or re.sub(r"\. [^.]*ServerSettings.*", "", str(error))
    if error.description and error.description not in cause:
        cause += f" ({error.description})"
    return cause
