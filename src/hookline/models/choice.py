"""Chooses a provider and a model from the name that the user gave, or by default."""

import re
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.errors import HooklineError, did_you_mean
from hookline.kiro.settings.files import Settings
from hookline.models.catalog import (
    EMBEDDED,
    KIRO_IDS,
    PROVIDERS,
    RETIRED,
)
from hookline.models.model import Model
from hookline.models.providers import Providers


def embedded_name(name: str) -> str:
    """Return the name that selects one of the embedded models."""
    return f"local:{name}".removesuffix(":default")


class ModelListing(Struct, frozen=True):
    """One row of the list of models that the user can choose from."""

    model: str
    ready: bool
    """Whether the model has the key that it needs. No server is contacted to find this out."""
    note: str


class NoModelError(HooklineError):
    """Reports that no model is named and no key is set, and lists the ways to choose one."""

    def __init__(self) -> None:
        chosen_by_key = [p for p in PROVIDERS.values() if p.is_chosen_by_key]
        keys = ", ".join(preset.key_envs[0] for preset in chosen_by_key)
        others = ", ".join(name for name, preset in PROVIDERS.items() if preset.opt_in)
        lines = [
            f"No model is configured. Set one of {keys}, or choose one:",
            "  --model bedrock          with your AWS credentials and the 'bedrock' extra",
            "  --model ollama:NAME      a model of your Ollama server",
            f"  --model PROVIDER:NAME    a model of {others}",
            "With Hookline's 'local' extra, these need no key and no server:",
            *(f"  --model {row.model:<17}{row.note}" for row in _embedded_rows()),
            "  --model local:FILE.gguf  a file of yours, or local:OWNER/REPO:FILE to download one",
        ]
        super().__init__("\n".join(lines))


class ModelChooser:
    """Turns a model's name into a `Model`, using the settings and the environment."""

    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._environ = environ
        self.providers = Providers(settings, environ)

    def listing(self) -> list[ModelListing]:
        """Return the embedded models, and one row for each other provider."""
        listed = _embedded_rows()
        for provider in dict.fromkeys((*PROVIDERS, *map(str, self._settings.providers))):
            if provider != "local":
                preset = PROVIDERS.get(provider)
                name = preset.default_model if preset and preset.default_model else "NAME"
                try:
                    ready, note = True, self.providers.model(provider, name).address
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
        model = self.providers.model(provider, respelt or default)
        if respelt:
            model = self.with_substitutes(model)
        first = named[0] if named else "auto"
        if first == "auto" or self._split(first) or _provider_model_name(provider, first):
            return model, None
        fix = f'To choose, set "modelAliases": {{"{first}": "PROVIDER:NAME"}} in the settings.'
        return model, f"'{first}' is not a model of {provider}, so {model} is used. {fix}"

    def with_substitutes(self, model: Model) -> Model:
        """Return `model`, or its successor if it is retired, with its family to fall back on."""
        from hookline.models.families import nearest_ids

        names = (_provider_model_name(model.provider, id_) for id_ in nearest_ids(model.name))
        family = [self.providers.model(model.provider, name) for name in names if name]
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
        presets = {name: p for name, p in PROVIDERS.items() if p.is_chosen_by_key}
        for name, preset in presets.items():
            if any(self._environ.get(variable, "").strip() for variable in preset.key_envs):
                return name
        for name, own in self._settings.providers.items():
            if name in presets and own.api_key_command:
                return str(name)
        raise NoModelError


def _embedded_rows() -> list[ModelListing]:
    return [
        ModelListing(embedded_name(name), True, f"{download.about} ({download.size})")
        for name, download in EMBEDDED.items()
    ]


def _provider_model_name(provider: str, kiro_id: str) -> str | None:
    """Return the provider's name for a Kiro model id, or None if it does not serve that model."""
    kiro_id = kiro_id.lower().removesuffix("-1m")
    for pattern, spelling in KIRO_IDS.get(provider, ()):
        if re.fullmatch(pattern, kiro_id):
            return spelling.format(id=kiro_id, dashed=kiro_id.replace(".", "-"))
    return None
