"""Fills in a form with one question for each field, and lets the user review the answers."""

from collections.abc import Awaitable, Callable
from typing import Any

from hookline.core.events import Notice
from hookline.core.forms import Field, Form, FormAnswer
from hookline.core.frontend import Frontend, Option, Question, options_from
from hookline.core.text import Json, one_line, printable

AskForText = Callable[[str], Awaitable[str | None]]

_DECLINE = Option("Decline", "decline")


class _DismissedError(Exception):
    """The user closed a question without answering it."""


async def fill_in(form: Form, frontend: Frontend, ask: AskForText | None) -> FormAnswer:
    """Ask for each field in turn. Without `ask`, a field that must be typed keeps its default."""
    try:
        return await _Interview(frontend, ask).run(form)
    except _DismissedError:
        return "cancel"


class _Interview:
    """Asks for a form's fields one by one, until the user sends or declines the answers."""

    def __init__(self, frontend: Frontend, ask: AskForText | None) -> None:
        self._frontend = frontend
        self._ask = ask

    async def run(self, form: Form) -> FormAnswer:
        typed = (f for f in form.fields if f.is_required and not f.choices and f.default is None)
        if not self._ask and (labels := ", ".join(field.label for field in typed)):
            why = f"That is declined, since {labels} cannot be typed in here."
            self._frontend.show(Notice(f"{form.text}\n{why}"))
            return "decline"
        start = Option("Answer" if form.fields else "Accept")
        if await self._choose(
            Question(form.text, (start, _DECLINE), tuple(map(_heading, form.fields)))
        ):
            return "decline"
        values: Json = {field.name: field.default for field in form.fields}
        while form.fields:
            for field in form.fields:
                values[field.name] = await self._value(field, values[field.name])
            review = tuple(f"{f.label}: {_shown(f, values[f.name])}" for f in form.fields)
            options = (Option("Send"), Option("Change them"), _DECLINE)
            chosen = await self._choose(Question("Send these answers?", options, review))
            if options[chosen] is _DECLINE:
                return "decline"
            if chosen == 0:
                break
        return {name: value for name, value in values.items() if value is not None}

    async def _value(self, field: Field, current: Any) -> Any:
        if not field.choices:
            return await self._typed(field, current)
        return await (self._several if field.type == "array" else self._one)(field, current)

    async def _typed(self, field: Field, current: Any) -> Any:
        if not self._ask:
            return current
        hint = "" if field.is_required else " [optional]"
        question = f"{_heading(field)}{hint if current is None else f' [{current}]'}:"
        while (text := await self._ask(printable(one_line(question, 600)))) is not None:
            if not text and (current is not None or not field.is_required):
                return current
            if text and (value := field.parse(text)) is not None:
                return value
            self._frontend.show(Notice(f"{field.label} needs {field.expected}."))
        raise _DismissedError

    async def _one(self, field: Field, current: Any) -> Any:
        choices = [*field.choices, *([] if field.is_required else [(None, "Leave it out")])]
        default = next((n for n, (value, _) in enumerate(choices) if value == current), 0)
        options = options_from(label for _, label in choices)
        return choices[await self._choose(Question(_heading(field), options, (), default))][0]

    async def _several(self, field: Field, current: Any) -> Any:
        picked = {n for n, (value, _) in enumerate(field.choices) if value in (current or ())}
        done = len(field.choices)
        while True:
            marked = (
                f"[{'x' if n in picked else ' '}] {label}"
                for n, (_, label) in enumerate(field.choices)
            )
            question = Question(_heading(field), options_from((*marked, "Done")), (), done)
            if (index := await self._choose(question)) != done:
                picked ^= {index}
            elif not picked and not field.is_required:
                return None
            elif field.is_in_range(len(picked)):
                return [field.choices[n][0] for n in sorted(picked)]
            else:
                self._frontend.show(Notice(f"{field.label} needs {field.expected}."))

    async def _choose(self, question: Question) -> int:
        if (index := await self._frontend.choose(question)) is None:
            raise _DismissedError
        return index


def _heading(field: Field) -> str:
    return f"{field.label} ({field.description})" if field.description else field.label


def _shown(field: Field, value: Any) -> str:
    if value is None:
        return "(left out)"
    values = value if isinstance(value, list) else [value]
    return ", ".join(label for each, label in field.choices if each in values) or str(value)
