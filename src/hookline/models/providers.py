"""Resolves a model of a provider to an address, a key and traits."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from hookline.core.errors import HooklineError
from hookline.kiro.settings.files import Settings
from hookline.kiro.settings.models import Api, ProviderSettings, Traits
from hookline.models.catalog import (
    MODELS,
    PROVIDERS,
    RESPONSES_HOSTS,
    RESPONSES_MODELS,
    Provider,
    TraitValues,
)
from hookline.models.credentials import declared_secrets, secrets_in_use
from hookline.models.extras import extra_body_for, headers_for
from hookline.models.model import Model
from hookline.models.prices import known_rates, known_window, vendor_of

_KEY_HEADERS = {"authorization", "x-api-key", "api-key"}


class MissingKeyError(HooklineError):
    """Reports that the chosen provider's key is not set, or cannot be a key."""

    category = "auth"


class Providers:
    """The built-in providers and the user's own, as the settings and environment define them."""

    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._environ = environ

    def key_variables(self) -> set[str]:
        """Return the names of the key variables that are hidden whichever model is in use."""
        own = {entry.api_key_env for entry in self._settings.providers.values()}
        presets = {name for p in PROVIDERS.values() if not p.opt_in for name in p.key_envs}
        return {name for name in own | presets if name}

    def declared_secrets(self) -> set[str]:
        """Return the values that are masked whichever model is in use."""
        entries = self._settings.providers.values()
        return {secret for own in entries for secret in declared_secrets(own, self._environ)}

    def possible_secrets(self) -> set[str]:
        """Return the values that would be masked if every provider in the settings were in use."""
        definitions = map(self._definition, self._settings.providers)
        return {
            s for preset, own in definitions for s in secrets_in_use(preset, own, self._environ)
        }

    def model(self, provider: str, name: str) -> Model:
        """Return the provider's model `name`, or else its default. Raises `HooklineError`."""
        preset, own = self._definition(provider)
        name = name or preset.default_model or ""
        if not name:
            raise HooklineError(f"Name a model of {provider}, as in --model {provider}:NAME.")

        from_environ = self._environ.get(preset.base_url_env or "")
        if from_environ and provider == "ollama":
            from_environ = _ollama_url(from_environ)
        if from_environ and preset.url_path:
            from_environ = _with_path(from_environ, preset.url_path)
        source = f"providers.{provider}.baseUrl"
        if (from_environ or not preset.base_url) and not own.base_url:
            source = preset.base_url_env or source
        base_url = _checked_url(own.base_url or from_environ or preset.base_url, source)
        at_vendor = base_url == preset.base_url
        compatible = provider == "openai" and from_environ and not own.base_url
        api: Api = own.api or preset.api
        is_assumed = bool(compatible and not own.api and not at_vendor)
        if is_assumed and not _expects_responses(base_url, name):
            api = "chat"

        vendor = vendor_of(provider, base_url, is_own_address=bool(own.base_url))
        traits = self._traits(provider, name, api, vendor, at_vendor)
        rates = known_rates(provider, traits.base_model or name, base_url, vendor, traits.price)
        headers = headers_for(provider, preset, own, self._environ)
        key, key_env = "", None
        if not own.api_key_command:
            key_envs = (own.api_key_env,) if own.api_key_env else preset.key_envs
            needs_key = preset.needs_key and (at_vendor or not preset.base_url)
            required = bool(own.api_key_env) or (needs_key and not _KEY_HEADERS & headers.keys())
            key, key_env = self._key(provider, key_envs, required)
        return Model(
            provider,
            name,
            api,
            base_url,
            traits,
            key,
            key_env,
            rates=rates,
            users_traits=frozenset(self._users_traits(provider, name)),
            key_command=own.api_key_command or "",
            headers=headers,
            extra_body=extra_body_for(provider, own, self._environ),
            secrets=frozenset(secrets_in_use(preset, own, self._environ)),
            may_lack_responses=is_assumed and api == "responses",
        )

    def _definition(self, provider: str) -> tuple[Provider, ProviderSettings]:
        """Return the preset that applies to a provider, and the user's entry for it."""
        own = self._settings.providers.get(provider, ProviderSettings())
        preset = PROVIDERS.get(provider)
        if preset is None or (preset.opt_in and own.base_url):
            preset = Provider("chat", "")
        return preset, own

    def _traits(
        self, provider: str, name: str, api: Api, vendor: str | None, at_vendor: bool
    ) -> Traits:
        """Return the preset's traits, overridden by the catalog's and then by the user's."""
        preset, _ = self._definition(provider)
        written = self._users_traits(provider, name)
        name = written.get("base_model") or name

        traits = preset.traits | (preset.vendor_traits if at_vendor else {})
        for pattern, values in MODELS:
            if re.search(pattern, f"{api} {provider}:{name}"):
                traits |= values
        traits |= written
        traits.setdefault("context_window", known_window(vendor, name))
        if (limit := preset.default_output_limit) and not traits.get("max_output_tokens"):
            window = traits["context_window"]
            traits["max_output_tokens"] = min(limit, window // 4 or 1) if window else limit
        return Traits(**traits)

    def _users_traits(self, provider: str, name: str) -> TraitValues:
        written = _written_traits(self._definition(provider)[1])
        for pattern, overrides in self._settings.models.items():
            if any(fnmatchcase(f"{provider}:{name}", p) for p in (pattern, f"{pattern}:default")):
                written |= _written_traits(overrides)
        return written

    def _key(self, provider: str, names: tuple[str, ...], required: bool) -> tuple[str, str | None]:
        """Return the key from the first of `names` that is set, and that variable's name."""
        for name in names:
            if key := self._environ.get(name, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise MissingKeyError(
                        f"{name} holds characters that no key has. Copy it again."
                    )
                return key, name
        if not required:
            return "", next(iter(names), None)
        # What is no variable's name may be a pasted key, which must not be shown.
        if not re.fullmatch("[A-Z_][A-Z0-9_]*", names[0]):
            setting = f"providers.{provider}.apiKeyEnv"
            raise MissingKeyError(f"{setting} must name an environment variable that is set.")
        raise MissingKeyError(f"{provider} needs a key. Set {names[0]}, or choose another --model.")


def _expects_responses(base_url: str, name: str) -> bool:
    """Tell whether an address that stands in for OpenAI's is likely to have the Responses API."""
    host = urlsplit(base_url).hostname or ""
    return host.endswith(RESPONSES_HOSTS) or bool(re.fullmatch(RESPONSES_MODELS, name))


def _written_traits(shape: Traits) -> TraitValues:
    """Return only the traits that the user's settings state explicitly."""
    return {
        name: getattr(shape, name) for name in Traits.__struct_fields__ if name in shape.written
    }


def _ollama_url(host: str) -> str:
    """Turn a value of OLLAMA_HOST, which may lack the scheme and the port, into a base URL."""
    host = host.strip()
    if "://" not in host:
        name, slash, path = host.partition("/")
        port = "" if re.search(r":\d+$", name) else ":11434"
        host = f"http://{name}{port}{slash}{path}"
    return _with_path(host, "/v1")


def _with_path(url: str, path: str) -> str:
    """Return `url` ending in `path`. It may be the whole address of a request to Azure."""
    base = re.sub(r"/openai/(deployments/|responses\b|v1/).*", "", url.strip())
    return base.rstrip("/").removesuffix(path) + path


def _checked_url(text: str, source: str) -> str:
    try:
        url = urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.geturl().rstrip("/")
    except ValueError:
        pass
    raise HooklineError(f"Set {source} to an address such as http://127.0.0.1:8000/v1.")
