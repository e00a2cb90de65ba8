"""Implements `/model`, `/effort` and `/usage`."""

from collections.abc import Iterator

from hookline.conversation.conversation import Conversation
from hookline.conversation.models import model_facts
from hookline.core.errors import HooklineError
from hookline.core.files import short_path
from hookline.core.frontend import Question, options_from
from hookline.core.messages import Usage
from hookline.core.money import dollars, price_advice
from hookline.core.text import columns
from hookline.workspace.options import EFFORTS
from hookline.workspace.settings import SettingsEditor
from hookline.workspace.workspace import Workspace

SAVE = "set-current-as-default"


async def model_command(conversation: Conversation, name: str) -> str:
    if name == SAVE:
        path = SettingsEditor(conversation.workspace).set(
            "chat.defaultModel", str(conversation.model)
        )
        return f"Saved {conversation.model} as your default in {short_path(path)}."
    if not name:
        current = conversation.model
        models = {str(current): current} | conversation.workspace.offers().models(str(current))
        rows = columns(map(model_facts, models.values())).split("\n")
        if not conversation.frontend.can_ask:
            return "* " + "\n  ".join(rows)
        text = "Which model? For another, write /model PROVIDER:NAME."
        details = ("Prices are for a million tokens in and out.",)
        question = Question(text, options_from(rows), details, current=0, shortens_names=True)
        if (index := await conversation.frontend.choose(question)) is None:
            return ""
        name = list(models)[index]
    await conversation.agent_switch.switch_model(name)
    return f"The model is now {conversation.model}."


def known_models(conversation: Conversation) -> Iterator[str]:
    """Return the models to offer, starting with the current one. No server is asked."""
    return models_to_offer(conversation.workspace, str(conversation.model))


def models_to_offer(workspace: Workspace, current: str) -> Iterator[str]:
    return filter(None, (current, *workspace.offers().models(current)))


async def effort_command(conversation: Conversation, level: str) -> str:
    if not level and conversation.frontend.can_ask:
        current = EFFORTS.index(conversation.effort) if conversation.effort else None
        text = "How hard should it think?"
        question = Question(text, options_from(EFFORTS), default=current or 0, current=current)
        index = await conversation.frontend.choose(question)
        level = "" if index is None else EFFORTS[index]
    if level:
        if not (chosen := next((effort for effort in EFFORTS if effort == level.lower()), None)):
            raise HooklineError(f"The levels are: {', '.join(EFFORTS)}.")
        conversation.effort = chosen
    return f"The effort is {conversation.effort or 'left to the model'}."


async def usage_command(conversation: Conversation, _: str) -> str:
    def row(name: str, usage: Usage) -> tuple[str, ...]:
        about = "~" if usage.estimated else ""
        return (
            name,
            f"{about}{usage.input_tokens:,}",
            f"{about}{usage.cache_read_tokens:,} ({usage.cached_share:.0%})",
            f"{about}{usage.output_tokens:,}",
            "unknown" if usage.cost_usd is None else about + dollars(usage.cost_usd),
        )

    rows = row("This run", conversation.usage), row("This session", conversation.history.usage)
    table = columns([("Tokens", "In", "Of those, cached", "Out", "Cost"), *rows])
    model = conversation.model
    if model.rates or conversation.usage.cost_usd:
        return table
    return f"{table}\nThe price of {model} is unknown. {price_advice(str(model))}"
