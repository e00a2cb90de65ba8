"""Implements `/spec` and `/todos`."""

from hookline.conversation.conversation import Conversation
from hookline.conversation.specs import PHASES, Spec, spec_names
from hookline.core.errors import HooklineError
from hookline.core.events import Outcome
from hookline.core.files import short_path
from hookline.core.frontend import Option, Question
from hookline.core.text import columns, first_words

_APPROVE, _EDIT = range(2)
_CHOICES = (
    Option("Approve it, and go on"),
    Option("Edit it first"),
    Option("Stop here, and discuss it", "decline"),
)


async def spec_command(conversation: Conversation, arguments: str) -> Outcome | str:
    verb, name, rest = first_words(arguments, 2)
    try:
        match verb:
            case "" | "list":
                specs = (Spec(conversation, each) for each in spec_names(conversation))
                table = columns((spec.name, spec.progress()) for spec in specs)
                return table or "There is no spec. Start one with '/spec new NAME DESCRIPTION'."
            case "new":
                return await _write(conversation, Spec(conversation, name, is_new=True), rest)
            case "view":
                return _view(Spec(conversation, name), rest.removesuffix(".md"))
            case "run":
                numbers = [word.rstrip(".") for word in rest.split() if word != "--optional"]
                return await Spec(conversation, name).run(numbers, optional="--optional" in rest)
        return await _write(conversation, Spec(conversation, verb), f"{name} {rest}".strip())
    except OSError as error:
        raise HooklineError(f"Cannot use {error.filename}: {error.strerror}.") from None


def _view(spec: Spec, phase: str) -> str:
    if phase and phase not in spec.written:
        raise HooklineError(f"The spec has: {', '.join(spec.written) or 'no document yet'}.")
    return "\n\n".join(map(spec.text_of, [phase] if phase else spec.written)) or "It is empty."


async def _write(conversation: Conversation, spec: Spec, description: str) -> Outcome | str:
    """Write the spec's missing documents in order. Asking for this approves the existing ones."""
    go_on = f"'/spec {spec.name}' goes on."
    for phase in (phase for phase in PHASES if phase not in spec.written):
        outcome, path = await spec.write(phase, description), short_path(spec.path_of(phase))
        if outcome.reason != "end_turn":
            return outcome
        if phase not in spec.written:
            asked = "" if conversation.frontend.can_ask else f"{outcome.answer}\n"
            return f"{asked}{path} is not written yet. Answer the agent; then {go_on}"
        if phase != PHASES[-1] and not await _is_approved(conversation, spec, phase):
            return f"Wrote {path}. Once you agree with it, {go_on}"
        description = ""
    return f"The spec is complete. '/spec run {spec.name}' carries it out."


async def _is_approved(conversation: Conversation, spec: Spec, phase: str) -> bool:
    frontend, path = conversation.frontend, spec.path_of(phase)
    while frontend.can_ask:
        details = tuple(spec.text_of(phase).splitlines())
        answer = await frontend.choose(Question(f"Is {short_path(path)} right?", _CHOICES, details))
        if answer != _EDIT:
            return answer == _APPROVE
        await frontend.edit(path)
    return False


async def todos_command(conversation: Conversation, _: str) -> str:
    return "\n".join(map(str, conversation.history.todos)) or "The agent has no task list."
