"""Resolves the model that the user named, or the default, to a provider, an address and a key."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.messages import Author
from hookline.core.text import Json
from hookline.kiro.settings.files import Settings
from hookline.kiro.settings.models import Api, ProviderSettings, Traits
from hookline.models.catalog import (
    EMBEDDED,
    KIRO_IDS,
    MODELS,
    PROVIDERS,
    RESPONSES_HOSTS,
    RESPONSES_MODELS,
    RETIRED,
    Provider,
    TraitValues,
)
from hookline.models.extras import headers_for, secrets_of
from hookline.models.families import nearest_ids
from hookline.models.price_table import Rate
from hookline.models.prices import known_rates, known_window, vendor_of

_KEY_HEADERS = {"authorization", "x-api-key", "api-key"}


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
    key_command: str = ""
    """The command that prints the key. The model's client runs it."""
    headers: dict[str, str] = {}
    extra_body: Json = {}
    secrets: frozenset[str] = frozenset()
    """The values among the headers and the extra body that must never be shown."""
    replaces: str | None = None
    """The retired model that was asked for, if this one stands in for it."""
    substitutes: "tuple[Model, ...]" = ()
    """The models to try, in order, if the provider does not know this one."""
    may_lack_responses: bool = False
    """Whether the Responses API is only assumed, so that Chat Completions may be needed."""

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
        chosen_by_key = [p for p in PROVIDERS.values() if p.needs_key and not p.opt_in]
        keys = ", ".join(preset.key_envs[0] for preset in chosen_by_key)
        others = ", ".join(name for name, preset in PROVIDERS.items() if preset.opt_in)
        lines = [
            "No model is configured. Choose one:",
            *(f"  --model {offer.model:<17}{offer.about} ({offer.size})" for offer in OFFERS),
            "  --model local:FILE.gguf  a file of yours, or local:OWNER/REPO:FILE to download one",
            "  --model ollama:NAME      a model of your Ollama server",
            f"  --model PROVIDER:NAME    a model of {others}",
            f"  or set one of {keys}",
        ]
        super().__init__("\n".join(lines))


class MissingKeyError(HooklineError):
    """Reports that the chosen provider's key is not set, or cannot be a key."""

    category = "auth"


class ModelChooser:
    """Turns a model's name into a `Model`, using the settings and the environment."""

    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._environ = environ

    def key_variables(self) -> set[str]:
        """Return the names of the key variables that are hidden whichever model is in use."""
        own = {entry.api_key_env for entry in self._settings.providers.values()}
        presets = {name for p in PROVIDERS.values() if not p.opt_in for name in p.key_envs}
        return {name for name in own | presets if name}

    def secrets(self) -> set[str]:
        """Return the secrets that any provider's headers, extra body or key command hold."""
        found: set[str] = set()
        for provider in {*PROVIDERS, *self._settings.providers}:
            found |= secrets_of(*self._definition(provider), self._environ)
        return found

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
        # No Bedrock id can be mistaken for a Kiro id.
        respelt = _provider_model_name(provider, default) if provider == "bedrock" else None
        for preference in named:
            if self._split(preference):
                break
            if name := _provider_model_name(provider, preference):
                respelt = name
                break
        model = self._model(provider, respelt or default)
        if respelt:
            model = self.with_substitutes(model)
        first = named[0] if named else "auto"
        if first == "auto" or self._split(first) or _provider_model_name(provider, first):
            return model, None
        fix = f'To choose, set "modelAliases": {{"{first}": "PROVIDER:NAME"}} in the settings.'
        return model, f"'{first}' is not a model of {provider}, so {model} is used. {fix}"

    def with_substitutes(self, model: Model) -> Model:
        """Return `model` with the rest of its family to fall back on, or its heir if retired."""
        names = (_provider_model_name(model.provider, id_) for id_ in nearest_ids(model.name))
        family = [self._model(model.provider, name) for name in names if name]
        if str(model) in RETIRED:
            model = replace(family.pop(0), replaces=str(model))
        return replace(model, substitutes=tuple(family))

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
            is_opt_in = match not in self._settings.providers and PROVIDERS[match].opt_in
            # An agent's bare "mistral" or "deepseek" names a family of models, not a provider.
            return None if is_opt_in and not colon else (match, name)
        if not colon:
            return None
        hint = did_you_mean(provider, known) or f" Use one of: {', '.join(dict.fromkeys(known))}."
        raise HooklineError(f"'{preference}' names an unknown provider, '{provider}'.{hint}")

    def _provider_with_key(self) -> str:
        presets = {name: p for name, p in PROVIDERS.items() if p.needs_key and not p.opt_in}
        for name, preset in presets.items():
            if any(self._environ.get(variable, "").strip() for variable in preset.key_envs):
                return name
        for name, own in self._settings.providers.items():
            if name in presets and own.api_key_command:
                return str(name)
        raise NoModelError

    def _definition(self, provider: str) -> tuple[Provider, ProviderSettings]:
        """Return the preset that applies to a provider, and the user's entry for it."""
        own = self._settings.providers.get(provider, ProviderSettings())
        preset = PROVIDERS.get(provider)
        if preset is None or (preset.opt_in and own.base_url):
            preset = Provider("chat", "")
        return preset, own

    def _model(self, provider: str, name: str) -> Model:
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
            extra_body=own.extra_body,
            secrets=frozenset(secrets_of(preset, own, self._environ)),
            may_lack_responses=is_assumed and api == "responses",
        )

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
        if not re.fullmatch(
            "[A-Z_][A-Z0-9_]*", names[0]
        ):  # It may be a pasted key: do not show it.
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
    return _with_path(host, "/v1")


def _with_path(url: str, path: str) -> str:
    return url.strip().rstrip("/").removesuffix(path) + path


def _checked_url(text: str, source: str) -> str:
    try:
        url = urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.geturl().rstrip("/")
    except ValueError:
        pass
    raise HooklineError(f"Set {source} to an address such as http://127.0.0.1:8000/v1.")
