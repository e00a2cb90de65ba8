"""Asks which model to use, when none is configured."""

from hookline.core.frontend import Question, options_from
from hookline.core.text import columns
from hookline.frontends.terminal.console import Console
from hookline.workspace.workspace import Workspace

_OTHERS = "PROVIDER:NAME, as in ollama:qwen3:8b"
_WITHOUT_EXTRA = "For a model that needs no key, install Hookline's 'local' extra."


async def ask_for_model(console: Console, workspace: Workspace) -> str:
    """Return the model that the user picks.

    Raise `EOFError` if they pick none, or have to set a key first.
    """
    offers = list(workspace.offers().for_first_start())
    labels = columns((offer.name, offer.about) for offer in offers).split("\n")
    text = "No model is configured. Which provider do you use?"
    details = () if workspace.offers().is_installed("local") else (_WITHOUT_EXTRA,)
    question = Question(text, options_from((*labels, "Another...")), details)
    while (index := await console.choose(question)) is not None:
        if index == len(offers):
            if name := await console.ask(f"Name it as {_OTHERS}:"):
                return name
        elif (offer := offers[index]).missing_key:
            console.finished(
                "Set your key in the shell, and then start Hookline again:\n"
                f"  export {offer.missing_key}=YOUR_KEY\n"
                "To keep it, add that line to your shell's profile."
            )
            break
        elif not offer.needs_model_name:
            return offer.name
        elif name := await console.ask(f"Which model of {offer.name}?"):
            return f"{offer.name}:{name.removeprefix(f'{offer.name}:')}"
    raise EOFError
