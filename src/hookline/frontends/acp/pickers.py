"""Keeps the model and the effort that an editor's pickers show and change."""

import asyncio
from collections.abc import Iterable

from msgspec.structs import replace

from hookline.commands.model import models_to_offer
from hookline.conversation.conversation import Conversation
from hookline.conversation.models import named_model
from hookline.conversation.preview import Preview, preview_of
from hookline.core.errors import HooklineError
from hookline.core.text import Json
from hookline.workspace.options import EFFORTS, Options
from hookline.workspace.workspace import Workspace

_DEFAULT_EFFORT = "default"
_NO_MODEL = {"value": "none", "name": "Choose a model"}


class Pickers:
    """The protocol's configuration options of one session.

    A choice is held here until the conversation can take it up, which is never during a turn.
    """

    def __init__(self, workspace: Workspace, options: Options, stored_model: str = "") -> None:
        self.workspace = workspace
        self._options = options
        self._stored_model = stored_model
        self._conversation: Conversation | None = None
        self._held: set[str] = set()
        """The ids of the options whose new values the conversation has yet to take up."""
        self._applying = asyncio.Lock()

    def for_start(self, options: Options) -> Options:
        """Return `options` with the choices that were made before the conversation starts."""
        return replace(options, model=self._options.model, effort=self._options.effort)

    def choose(self, option_id: str, value: str, agent: str) -> None:
        """Hold a choice. Raises `HooklineError` if the option does not take that value."""
        if option_id == "model":
            if value.strip() in ("", _NO_MODEL["value"]):
                raise HooklineError("That names no model. Write PROVIDER:NAME.")
            model = named_model(self.workspace, value, self._current(agent).model)
            self._options = replace(self._options, model=str(model))
        elif option_id == "effort":
            effort = next((effort for effort in EFFORTS if effort == value.lower()), None)
            if not effort and value.lower() != _DEFAULT_EFFORT:
                raise HooklineError(f"The levels are: {_DEFAULT_EFFORT}, {', '.join(EFFORTS)}.")
            self._options = replace(self._options, effort=effort)
        else:
            raise HooklineError(f"There is no option '{option_id}'. Use mode, model or effort.")
        self._held.add(option_id)

    async def apply(self, conversation: Conversation) -> None:
        """Have an idle conversation take up the choices that are held. Raises `HooklineError`."""
        self._conversation = conversation
        async with self._applying:  # A prompt waits for a switch that is under way.
            held, self._held = self._held, set()
            if "effort" in held:
                conversation.state.effort = self._options.effort
            if "model" in held and self._options.model != str(conversation.model):
                await conversation.agent_switch.switch_model(self._options.model or "")

    def describe(self, modes: Json) -> list[Json]:
        """Return the options. The mode is one, as an editor that has these ignores `modes`."""
        agent = modes["currentModeId"]
        model, effort = self._current(agent)
        agents = [
            {"value": mode["id"], "name": mode["name"], "description": mode["description"]}
            for mode in modes["availableModes"]
        ]
        options = [_select("mode", "Agent", "mode", agent, agents)]
        current = str(model or _NO_MODEL["value"])
        if names := _plain(models_to_offer(self.workspace, str(model or ""))):
            names = names if model else [_NO_MODEL, *names]
            options.append(_select("model", "Model", "model", current, names))
        levels = _plain((_DEFAULT_EFFORT, *EFFORTS))
        return [
            *options,
            _select("effort", "Effort", "thought_level", effort or _DEFAULT_EFFORT, levels),
        ]

    def _current(self, agent: str) -> Preview:
        """Return the model and the effort that the next prompt will use."""
        if not (conversation := self._conversation):
            return preview_of(self.workspace, self._options, agent, self._stored_model)
        model, effort = conversation.model, conversation.effort
        if "model" in self._held and self._options.model:
            model = named_model(self.workspace, self._options.model, model)
        return Preview(model, self._options.effort if "effort" in self._held else effort)


def _select(id: str, name: str, category: str, current: str, choices: list[Json]) -> Json:
    named = {"id": id, "name": name, "category": category}
    return named | {"type": "select", "currentValue": current, "options": choices}


def _plain(values: Iterable[str]) -> list[Json]:
    return [{"value": value, "name": value} for value in values]
