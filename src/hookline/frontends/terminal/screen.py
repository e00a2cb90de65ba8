"""Shows events as plain text, and asks for approvals."""

from contextlib import suppress
from difflib import unified_diff

from hookline.core.events import (
    Approval,
    ApprovalRequest,
    Event,
    Question,
    ReplyFinished,
    TextDelta,
)
from hookline.core.tool import Change
from hookline.frontends.output import say
from hookline.frontends.progress import Progress
from hookline.frontends.terminal.keyboard import read_answer


class Screen:
    can_ask = True

    def __init__(self) -> None:
        self._progress = Progress()
        self._mid_line = False

    def show(self, event: Event) -> None:
        if isinstance(event, TextDelta) and event.text:
            say(event.text, end="")
            self._mid_line = not event.text.endswith("\n")
        elif isinstance(event, ReplyFinished):
            self._end_line()
        elif line := self._progress.line_for(event):
            self.line(line)

    def line(self, text: str) -> None:
        self._end_line()
        say(text)

    async def approve(self, request: ApprovalRequest) -> Approval:
        self.line(_diff(request.change) if request.change else request.title)
        say(f"This needs your approval: {request.reason}.")
        while True:
            try:
                answer = await read_answer("Allow? [y]es, or [n]o and a reason: ")
            except EOFError:
                return Approval(granted=False)
            word, _, message = answer.partition(" ")
            if answer.lower() in ("y", "yes"):
                return Approval(granted=True)
            if word.lower().rstrip(",.:") in ("n", "no"):
                return Approval(granted=False, message=message.strip())

    async def choose(self, question: Question) -> int | None:
        self.line(question.text)
        for detail in question.details:
            say(f"    {detail}".replace("\n", "\\n"))
        numbers = [str(number) for number, _ in enumerate(question.options, 1)]
        for number, option in zip(numbers, question.options, strict=True):
            say(f"  {number}. {option}")
        with suppress(EOFError):
            while (answer := await read_answer("Your choice: ")) not in numbers:
                say(f"Type a number from 1 to {len(numbers)}.")
            return numbers.index(answer)
        return None

    def _end_line(self) -> None:
        if self._mid_line:
            self._mid_line = False
            say()


def _diff(change: Change) -> str:
    before, after = ((text or "").splitlines() for text in (change.before, change.after))
    old_name = "/dev/null" if change.before is None else str(change.path)
    lines = unified_diff(before, after, old_name, str(change.path), lineterm="")
    return "\n".join(lines) or f"Write {change.path}, with no line changed"
