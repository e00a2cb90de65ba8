"""Tells the secrets in a provider's headers, extra body and key command from ordinary values.

Masking an ordinary value corrupts every file that mentions it, and takes every variable that holds
it away from commands. So a value that only might be a secret is masked only while it is in use.
"""

import re
from collections.abc import Iterator, Mapping

from hookline.core.lazy_pattern import LazyPattern
from hookline.kiro.settings.models import ProviderSettings
from hookline.models.catalog import Provider
from hookline.models.extras import VARIABLE, vendor_headers

# These two match a name that `_in_snake_case` has respelt.
_SECRET_NAME = LazyPattern(
    r"(key|token|secret|auth|authorization|authentication|bearer|password|passwd|cookie|credential"
    r"|signature)s?(_|$)"
)
_ORDINARY_NAME = LazyPattern(
    r"(^|_)(id|name|type|url|file|path|home|pwd|region|profile|model|user|team|workspace|project"
    r"|org|organization|referer|title|agent|beta|version"
    r"|(cache|idempotency|partition|routing|public)_key|(stop|bos|eos|pad)_token)s?$"
)
_GENERATED_TOKEN = LazyPattern(r"(?=.*\d)\w[\w.+=-]{15,}")
_PRINTED_WORD = LazyPattern(r"""\s*(?:echo|printf)\s(?:.*\s)?['"]?(\w[\w.+/=-]*)(?:\\n)?['"]?\s*""")
_COMMAND_SYNTAX = LazyPattern(r"[|;&<>`(]")


def declared_secrets(own: ProviderSettings, environ: Mapping[str, str]) -> set[str]:
    """Return the values that a provider's settings plainly mark as secrets."""
    found = set(_command_secrets(own.api_key_command or ""))
    for name, written in (*own.headers.items(), *_strings(own.extra_body)):
        if _is_secret(name):
            found |= _with_credential(_filled_in(written, environ))
        for variable in VARIABLE.findall(written):
            if _is_secret(name) or _is_secret(variable):
                found.add(environ.get(variable, "").strip())
    return found - {""}


def secrets_in_use(preset: Provider, own: ProviderSettings, environ: Mapping[str, str]) -> set[str]:
    """Return the declared secrets, and whatever else the provider is sent that may be one."""
    found = declared_secrets(own, environ)
    headers = [(name, value) for _, name, value in vendor_headers(preset, environ)]
    for name, value in (*headers, *own.headers.items()):
        looks_generated = _GENERATED_TOKEN.match(value.rpartition(" ")[2])
        if _is_secret(name) or (looks_generated and not _is_ordinary(name)):
            found |= _with_credential(_filled_in(value, environ))
    for name, written in (*own.headers.items(), *_strings(own.extra_body)):
        for variable in VARIABLE.findall(written):
            if not (_is_ordinary(name) or _is_ordinary(variable)):
                found.add(environ.get(variable, "").strip())
    return found - {""}


def _command_secrets(command: str) -> Iterator[str]:
    """Yield a key that the command spells out, as in `echo KEY` or `login --token KEY`."""
    if not _COMMAND_SYNTAX.search(command) and (printed := _PRINTED_WORD.fullmatch(command)):
        yield printed[1]
    for name, value in re.findall(r"""(?<![\w-])(?=([\w-]+)[\s'"=:]+([^\s'";&|)]+))""", command):
        # A bare word is a subcommand, as in `get-token PROFILE`, and does not name what follows.
        is_label = name.startswith("-") or re.search(rf"""{name}['"]?[=:]""", command)
        is_named = name.lower() == "bearer" or (is_label and _is_secret(name))
        if is_named and _GENERATED_TOKEN.fullmatch(value):
            yield value


def _strings(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string in a JSON value, after the names of the fields that lead to it."""
    if isinstance(value, dict):
        for field, member in value.items():
            yield from _strings(member, f"{name}.{field}")
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
    elif isinstance(value, str):
        yield name, value


def _filled_in(written: str, environ: Mapping[str, str]) -> str:
    """Fill in the variables that are set. An idle provider's may well be missing."""
    return VARIABLE.sub(lambda match: environ.get(match[1], "").strip(), written)


def _with_credential(value: str) -> set[str]:
    """Return the value, and what follows a scheme such as "Bearer" in it."""
    return {value.strip(), value.strip().rpartition(" ")[2]}


def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(_in_snake_case(name))) and not _is_ordinary(name)


def _is_ordinary(name: str) -> bool:
    return bool(_ORDINARY_NAME.search(_in_snake_case(name)))


def _in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z\d])|[\W_]+", "_", name).lower()
