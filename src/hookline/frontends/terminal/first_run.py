"""Offers the models that need no key, when none is configured."""

from hookline.core.events import Question, options_from
from hookline.frontends.terminal.console import Console
from hookline.workspace.workspace import OFFERS

_OTHERS = "local:FILE.gguf, local:OWNER/REPO:FILE, ollama:NAME or PROVIDER:NAME"


async def ask_for_model(console: Console) -> str:
    """Return the model that the user picks. Raise `EOFError` if they pick none."""
    offers = [f"{offer.model:<11} {offer.size:<13} {offer.about}" for offer in OFFERS]
    text = "No model is configured. The first ones run on this machine, after one download:"
    question = Question(text, options_from((*offers, "Another...")))
    while (index := await console.choose(question)) is not None:
        if index < len(OFFERS):
            return OFFERS[index].model
        if name := await console.ask(f"Name it as {_OTHERS}:"):
            return name
    raise EOFError
