"""Works out the headers that a user adds to a provider's requests, and which extras are secret."""

import re
from collections.abc import Iterator, Mapping

from hookline.core.errors import HooklineError
from hookline.kiro.settings.models import ProviderSettings
from hookline.models.catalog import Provider

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_NAME = re.compile("key|token|secret|auth|password|cookie|credential|signature", re.I)
_PUBLIC_HEADER = re.compile("(referer|title|agent|beta|version|organization|project)$", re.I)
_GENERATED_TOKEN = re.compile(r"(?=.*\d)\w[\w.+=-]{15,}")


def headers_for(
    provider: str, preset: Provider, own: ProviderSettings, environ: Mapping[str, str]
) -> dict[str, str]:
    """Return the provider's extra headers, by lower-case name. Raises `HooklineError`."""
    headers = {}
    for source, name, value in _written_headers(provider, preset, own, environ):
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise HooklineError(
                f"{source} holds a header that cannot be sent. Each needs a name without spaces, "
                "and a value that is one line of ASCII text."
            )
        headers[name.lower()] = value
    for value in own.headers.values():
        for variable in _VARIABLE.findall(value):
            if not environ.get(variable, "").strip():
                raise HooklineError(f"providers.{provider}.headers needs {variable}. Set it.")
    return headers


def secrets_of(preset: Provider, own: ProviderSettings, environ: Mapping[str, str]) -> set[str]:
    """Return the secrets in a provider's headers, extra body and key command.

    Masking an ordinary value, such as a team's name, would corrupt every file that mentions it. So
    a value is secret only if its name says so, or if it looks like a generated token.
    """
    found = set(_secret_fields(own.extra_body))
    command_words = re.split(r"""[\s'"=]+""", own.api_key_command or "")
    found.update(filter(_GENERATED_TOKEN.fullmatch, command_words))
    for _, name, value in _written_headers("", preset, own, environ):
        credential = value.rpartition(" ")[2]  # A scheme such as "Bearer" may come first.
        is_token = _GENERATED_TOKEN.match(credential) and not _PUBLIC_HEADER.search(name)
        if is_token or _SECRET_NAME.search(name):
            found |= {value, credential}
    for name, written in own.headers.items():
        if _SECRET_NAME.search(name):  # The secret may be only a part of the value.
            found.update(environ.get(v, "").strip() for v in _VARIABLE.findall(written))
    return found - {""}


def _written_headers(
    provider: str, preset: Provider, own: ProviderSettings, environ: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    """Yield the source, name and value of each header. The settings come last, so they win."""
    for name, variable in preset.header_envs.items():
        if value := environ.get(variable, "").strip():
            yield variable, name, value
    if variable := preset.header_lines_env:
        for line in environ.get(variable, "").splitlines():
            name, colon, value = line.partition(":")
            if colon:  # The vendor's SDK skips other lines too.
                yield variable, name.strip(), value.strip()
    for name, written in own.headers.items():
        value = _VARIABLE.sub(lambda match: environ.get(match[1], "").strip(), written)
        yield f"providers.{provider}.headers", name, value.strip()


def _secret_fields(value: object, is_secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _secret_fields(member, is_secret or bool(_SECRET_NAME.search(name)))
    elif isinstance(value, list):
        for item in value:
            yield from _secret_fields(item, is_secret)
    elif isinstance(value, str) and is_secret:
        yield value
