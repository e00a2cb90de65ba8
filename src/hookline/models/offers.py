"""Works out which models can be offered to the user. No server is contacted."""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec

from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.kiro.settings.files import Settings
from hookline.models.catalog import EMBEDDED, PROVIDERS
from hookline.models.choice import ModelChooser, embedded_name
from hookline.models.local.launcher import can_start
from hookline.models.model import Model


class Offer(Struct, frozen=True):
    """One way to get a model, for a user who has not chosen one."""

    name: str
    """A provider, or an embedded model."""
    about: str
    missing_key: str = ""
    """The variable that the user has to set first."""
    needs_model_name: bool = False


class Offers:
    """The models and providers that can work with these settings and this environment."""

    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._environ = environ
        self._chooser = ModelChooser(settings, environ)

    def models(self, current: str) -> dict[str, Model]:
        """Return each model that is set up, except `current`, by the name that selects it."""
        settings = self._settings
        names = (
            settings.default_model,
            *settings.model_aliases.values(),
            *(pattern for pattern in settings.models if not re.search(r"[*?\[]", pattern)),
            *(
                f"{name}:{_default_model(name)}"
                for name in self._providers()
                if _default_model(name)
            ),
        )
        found, seen = {}, {current}
        for name in map(str, filter(None, names)):
            with suppress(HooklineError):
                model, notice = self._chooser.choose(name, current)
                if not notice and str(model) not in seen and self.is_installed(model.provider):
                    found[name] = model
                    seen.add(str(model))
        return found

    def for_first_start(self) -> Iterator[Offer]:
        """Yield the providers that are set up, then the other usual ones, and downloads last."""
        ready = list(self._providers())
        for name in ready:
            # Without a key, "openai" is some compatible server, which has models of its own.
            has_default = name != "openai" and _default_model(name)
            yield Offer(name, "is set up", needs_model_name=not has_default)
        if "ollama" not in ready and shutil.which("ollama", path=self._environ.get("PATH")):
            yield Offer("ollama", "is installed", needs_model_name=True)
        for name, preset in PROVIDERS.items():
            if preset.is_chosen_by_key and name not in ready:
                yield Offer(name, f"needs {preset.key_envs[0]}", missing_key=preset.key_envs[0])
        if "bedrock" not in ready and self.is_installed("bedrock"):
            yield Offer("bedrock", "uses your AWS credentials")
        if self.is_installed("local"):
            for name, download in EMBEDDED.items():
                yield Offer(embedded_name(name), f"downloads {download.size}: {download.about}")

    def is_installed(self, provider: str) -> bool:
        """Tell whether Hookline has the optional libraries that a provider needs."""
        if provider == "local":
            return can_start(self._environ)
        return provider != "bedrock" or find_spec("botocore") is not None

    def _providers(self) -> Iterator[str]:
        """Yield the providers that have a key, an address or settings, and lack nothing else."""
        named = list(map(str, self._settings.providers))
        for name, preset in PROVIDERS.items():
            variables = (*preset.key_envs, preset.base_url_env or "")
            if any(self._environ.get(variable, "").strip() for variable in variables):
                named.append(name)
        for name in filter(self.is_installed, dict.fromkeys(named)):
            with suppress(HooklineError):
                self._chooser.providers.model(name, "NAME")
                yield name


def _default_model(provider: str) -> str | None:
    return PROVIDERS[provider].default_model if provider in PROVIDERS else None
