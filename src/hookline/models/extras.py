"""Works out the headers and body fields that a user adds to a provider's requests."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hookline.core.errors import HooklineError
from hookline.core.text import Json
from hookline.kiro.settings.models import ProviderSettings
from hookline.models.catalog import Provider

VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def headers_for(
    provider: str, preset: Provider, own: ProviderSettings, environ: Mapping[str, str]
) -> dict[str, str]:
    """Return the provider's extra headers, by lower-case name. Raises `HooklineError`."""
    setting = f"providers.{provider}.headers"
    written = list(vendor_headers(preset, environ))
    for name, value in _expanded(own.headers, setting, environ).items():
        written.append((setting, name, value.strip()))  # The settings come last, so they win.
    for source, name, value in written:
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise HooklineError(
                f"{source} holds a header that cannot be sent. Each needs a name without spaces, "
                "and a value that is one line of ASCII text."
            )
    return {name.lower(): value for _, name, value in written}


def extra_body_for(provider: str, own: ProviderSettings, environ: Mapping[str, str]) -> Json:
    """Return the provider's extra body, with its variables filled in. Raises `HooklineError`."""
    body: Json = _expanded(own.extra_body, f"providers.{provider}.extraBody", environ)
    return body


def vendor_headers(preset: Provider, environ: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Yield the variable, name and value of each header that the vendor's own variables set."""
    for name, variable in preset.header_envs.items():
        if value := environ.get(variable, "").strip():
            yield variable, name, value
    if variable := preset.header_lines_env:
        for line in environ.get(variable, "").splitlines():
            name, colon, value = line.partition(":")
            if colon:  # The vendor's SDK skips other lines too.
                yield variable, name.strip(), value.strip()


def _expanded(value: Any, setting: str, environ: Mapping[str, str]) -> Any:
    """Return a JSON value with the variables in its strings filled in."""
    if isinstance(value, dict):
        return {name: _expanded(member, setting, environ) for name, member in value.items()}
    if isinstance(value, list):
        return [_expanded(item, setting, environ) for item in value]
    if not isinstance(value, str):
        return value
    for variable in VARIABLE.findall(value):
        if not environ.get(variable, "").strip():
            raise HooklineError(f"{setting} needs {variable}. Set it.")
    return VARIABLE.sub(lambda match: environ[match[1]].strip(), value)
