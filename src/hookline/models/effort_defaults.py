"""Finds the effort that Kiro's setting `chat.modelDefaults` gives a model."""

import re

from hookline.kiro.settings.files import Settings
from hookline.kiro.settings.models import Effort
from hookline.models.model import Model


def default_effort(settings: Settings, model: Model) -> Effort | None:
    """Return the effort that the settings give `model`, or None if they give none.

    A key of the setting is a Kiro model id, an alias, or the model's `PROVIDER:NAME`.
    """
    for key, defaults in settings.model_defaults.items():
        if settings.model_aliases.get(key, key) == str(model) or _is_spelling_of(key, model.name):
            return defaults.level
    return None


def _is_spelling_of(kiro_id: str, name: str) -> bool:
    """Tell whether `name` is a provider's name for the Kiro model id.

    Providers write dashes for dots, and add a vendor before the id or a version after it.
    """
    dashed_id = re.escape(kiro_id.lower().replace(".", "-"))
    pattern = rf"(.*[/-])?{dashed_id}(-\d{{8}})?(-v\d[:\d]*)?"
    return bool(re.fullmatch(pattern, name.lower().replace(".", "-")))
