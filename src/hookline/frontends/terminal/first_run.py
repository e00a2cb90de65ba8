"""Offers the models that need no key, when none is configured."""

from hookline.api.workspace import OFFERS
from hookline.frontends.output import say
from hookline.frontends.terminal.keyboard import QUIT, read_answer


async def ask_for_model() -> str:
    say("No model is configured. These run on this machine, after one download:")
    for number, offer in enumerate(OFFERS, 1):
        say(f"  {number}. {offer.model:<11} {offer.size:<13} {offer.about}")
    say("Or name one: local:FILE.gguf, local:OWNER/REPO:FILE, ollama:NAME or PROVIDER:NAME.")
    choices = {str(number): offer.model for number, offer in enumerate(OFFERS, 1)}
    while True:
        answer = await read_answer("Model: ")
        if answer in QUIT:
            raise EOFError
        if answer in choices or ":" in answer or answer in choices.values():
            return choices.get(answer, answer)
        say(f"Type {' or '.join(choices)}, or a name with a colon.")
