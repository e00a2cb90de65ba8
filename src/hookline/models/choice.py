"""Resolves the model that the user named, or the default, to a provider, an address and a key."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from msgspec import Struct

from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.messages import Author
from hookline.kiro.settings.files import Settings
from hookline.kiro.settings.models import Api, ProviderSettings, Traits
from hookline.models.catalog import EMBEDDED, KIRO_IDS, MODELS, PROVIDERS, Provider, TraitValues
from hookline.models.price_table import Rate
from hookline.models.prices import known_rates, known_window, vendor_of


class Model(Struct, frozen=True):
    """One model at one address, with all that is needed to send it a request."""

    provider: str
    name: str
    api: Api
    base_url: str
    traits: Traits
    key: str = ""
    key_env: str | None = None
    """The environment variable that holds the key, or that should hold it."""
    rates: tuple[Rate, ...] = ()
    """What the model costs. It is empty if the price is unknown."""
    users_traits: frozenset[str] = frozenset()
    """The names of the traits that the user's settings state."""

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}".removesuffix(":default")

    def __repr__(self) -> str:
        return f"Model({self})"  # The default repr would show the key.

    @property
    def author(self) -> Author:
        return Author(self.provider, self.api, self.name)

    @property
    def address(self) -> str:
        """Return the base URL without any password or query, so that it is safe to show."""
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


class Offer(Struct, frozen=True):
    """An embedded model that can be offered to a user who has no key and no server."""

    model: str
    size: str
    about: str


OFFERS = tuple(
    Offer(f"local:{name}".removesuffix(":default"), download.size, download.about)
    for name, download in EMBEDDED.items()
)


class ModelListing(Struct, frozen=True):
    """One row of the list of models that the user can choose from."""

    model: str
    ready: bool
    """Whether the model has the key that it needs. No server is contacted to find this out."""
    note: str


class NoModelError(HooklineError):
    """Reports that no model is named and no key is set, and lists the ways to choose one."""

    def __init__(self) -> None:
        keys = ", ".join(preset.key_envs[0] for preset in PROVIDERS.values() if preset.needs_key)
        lines = [
            "No model is configured. Choose one:",
            *(f"  --model {offer.model:<17}{offer.about} ({offer.size})" for offer in OFFERS),
            "  --model local:FILE.gguf  a file of yours, or local:OWNER/REPO:FILE to download one",
            "  --model ollama:NAME      a model of your Ollama server",
            f"  or set one of {keys}",
        ]
        super().__init__("\n".join(lines))


class ModelChooser:
    """Turns a model's name into a `Model`, using the settings and the environment."""

    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._environ = environ

    def key_variables(self) -> set[str]:
        """Return the names of all environment variables that may hold a provider's key."""
        own = {entry.api_key_env for entry in self._settings.providers.values()}
        presets = {name for preset in PROVIDERS.values() for name in preset.key_envs}
        return {name for name in own | presets if name}

    def listing(self) -> list[ModelListing]:
        """Return the embedded models, and one row for each other provider."""
        listed = [
            ModelListing(offer.model, True, f"{offer.about} ({offer.size})") for offer in OFFERS
        ]
        for provider in dict.fromkeys((*PROVIDERS, *map(str, self._settings.providers))):
            if provider != "local":
                preset = PROVIDERS.get(provider)
                name = preset.default_model if preset and preset.default_model else "NAME"
                try:
                    ready, note = True, self._model(provider, name).address
                except HooklineError as error:
                    ready, note = False, str(error)
                listed.append(ModelListing(f"{provider}:{name}", ready, note))
        return listed

    def choose(self, *preferences: str | None) -> tuple[Model, str | None]:
        """Return the model for the first preference that is set, and a notice or None.

        The notice says that another model had to be used instead. A Kiro model id never selects a
        provider, so it cannot send source code to one that the user did not choose.
        """
        named = [
            self._unaliased(preference)
            for preference in (*preferences, self._settings.default_model)
            if preference
        ]
        explicit = next(filter(None, map(self._split, named)), None)
        provider, default = explicit or (self._provider_with_key(), "")
        if provider == "bedrock":  # No Bedrock id can be mistaken for a Kiro id.
            default = _provider_model_name(provider, default) or default
        for preference in named:
            if self._split(preference):
                break
            if name := _provider_model_name(provider, preference):
                default = name
                break
        model = self._model(provider, default)
        first = named[0] if named else "auto"
        if first == "auto" or self._split(first) or _provider_model_name(provider, first):
            return model, None
        fix = f'To choose, set "modelAliases": {{"{first}": "PROVIDER:NAME"}} in the settings.'
        return model, f"'{first}' is not a model of {provider}, so {model} is used. {fix}"

    def names_provider(self, preference: str) -> bool:
        """Tell whether `preference` names a provider directly, and not through an alias."""
        if preference in self._settings.model_aliases:
            return False
        return self._split(preference.strip()) is not None

    def _unaliased(self, preference: str) -> str:
        return str(self._settings.model_aliases.get(preference, preference)).strip()

    def _split(self, preference: str) -> tuple[str, str] | None:
        """Split a preference into its provider and name, or return None for a bare model id."""
        provider, colon, name = preference.partition(":")
        known = [str(known) for known in (*self._settings.providers, *PROVIDERS)]
        if match := next((k for k in known if k.lower() == provider.lower()), None):
            return match, name
        if not colon:
            return None
        hint = did_you_mean(provider, known) or f" Use one of: {', '.join(dict.fromkeys(known))}."
        raise HooklineError(f"'{preference}' names an unknown provider, '{provider}'.{hint}")

    def _provider_with_key(self) -> str:
        for name, preset in PROVIDERS.items():
            if preset.needs_key and any(self._environ.get(k, "").strip() for k in preset.key_envs):
                return name
        raise NoModelError

    def _model(self, provider: str, name: str) -> Model:
        own = self._settings.providers.get(provider, ProviderSettings())
        preset = PROVIDERS.get(provider, Provider("chat", ""))
        name = name or preset.default_model or ""
        if not name:
            raise HooklineError(f"Name a model of {provider}, as in --model {provider}:NAME.")

        from_environ = self._environ.get(preset.base_url_env or "")
        if from_environ and provider == "ollama":
            from_environ = _ollama_url(from_environ)
        source = f"providers.{provider}.baseUrl"
        if from_environ and not own.base_url:
            source = preset.base_url_env or source
        base_url = _checked_url(own.base_url or from_environ or preset.base_url, source)
        at_vendor = base_url == preset.base_url
        compatible = provider == "openai" and from_environ and not own.base_url
        api: Api = own.api or ("chat" if compatible else preset.api)

        traits = preset.traits | (preset.vendor_traits if at_vendor else {})
        for pattern, values in MODELS:
            if re.search(pattern, f"{api} {provider}:{name}"):
                traits |= values
        written = _written_traits(own)
        for pattern, overrides in self._settings.models.items():
            if any(fnmatchcase(f"{provider}:{name}", p) for p in (pattern, f"{pattern}:default")):
                written |= _written_traits(overrides)
        traits |= written

        vendor = vendor_of(provider, base_url, is_own_address=bool(own.base_url))
        traits.setdefault("context_window", known_window(vendor, name))
        rates = known_rates(provider, name, base_url, vendor, traits.get("price"))

        key_envs = (own.api_key_env,) if own.api_key_env else preset.key_envs
        required = bool(own.api_key_env) or (preset.needs_key and at_vendor)
        key, key_env = self._key(provider, key_envs, required)
        return Model(
            provider,
            name,
            api,
            base_url,
            Traits(**traits),
            key,
            key_env,
            rates=rates,
            users_traits=frozenset(written),
        )

    def _key(self, provider: str, names: tuple[str, ...], required: bool) -> tuple[str, str | None]:
        """Return the key from the first of `names` that is set, and that variable's name."""
        for name in names:
            if key := self._environ.get(name, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise HooklineError(f"{name} holds characters that no key has. Copy it again.")
                return key, name
        if not required:
            return "", next(iter(names), None)
        if not re.fullmatch(
            "[A-Z_][A-Z0-9_]*", names[0]
        ):  # It may be a pasted key: do not show it.
            setting = f"providers.{provider}.apiKeyEnv"
            raise HooklineError(f"{setting} must name an environment variable that is set.")
        raise HooklineError(f"{provider} needs a key. Set {names[0]}, or choose another --model.")


def _written_traits(shape: Traits) -> TraitValues:
    """Return only the traits that the user's settings state explicitly."""
    return {
        name: getattr(shape, name) for name in Traits.__struct_fields__ if name in shape.written
    }


def _provider_model_name(provider: str, kiro_id: str) -> str | None:
    """Return the provider's name for a Kiro model id, or None if it does not serve that model."""
    kiro_id = kiro_id.lower().removesuffix("-1m")
    for pattern, spelling in KIRO_IDS.get(provider, ()):
        if re.fullmatch(pattern, kiro_id):
            return spelling.format(id=kiro_id, dashed=kiro_id.replace(".", "-"))
    return None


def _ollama_url(host: str) -> str:
    """Turn a value of OLLAMA_HOST, which may lack the scheme and the port, into a base URL."""
    host = host.strip()
    if "://" not in host:
        name, slash, path = host.partition("/")
        port = "" if re.search(r":\d+$", name) else ":11434"
        host = f"http://{name}{port}{slash}{path}"
    return host.rstrip("/").removesuffix("/v1") + "/v1"


def _checked_url(text: str, source: str) -> str:
    try:
        url = urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.geturl().rstrip("/")
    except ValueError:
        pass
    raise HooklineError(f"Set {source} to an address such as http://127.0.0.1:8000/v1.")
