"""Shows events as plain text, and asks for approvals."""

from contextlib import suppress

from hookline.core.events import (
    Approval,
    ApprovalRequest,
    Event,
    Question,
    ReplyFinished,
    TextDelta,
    Tier,
)
from hookline.core.files import short_path
from hookline.frontends.output import say
from hookline.frontends.progress import Progress
from hookline.frontends.terminal.keyboard import read_answer

_KEPT_FOR = {"session": "This session", "workspace": "This workspace", "user": "Every workspace"}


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
        self.line(request.change.diff if request.change else request.title)
        say(f"This needs your approval: {request.reason}.")
        question = f"Allow? [y]es, {'[t]rust, ' if request.tiers else ''}or [n]o and a reason: "
        with suppress(EOFError):
            while True:
                answer = await read_answer(question)
                word, _, message = answer.partition(" ")
                if answer.lower() in ("y", "yes"):
                    return Approval(granted=True)
                if word.lower().rstrip(",.:") in ("n", "no"):
                    return Approval(granted=False, message=message.strip())
                wants_trust = answer.lower() in ("t", "trust") and request.tiers
                if wants_trust and (approval := await self._trust(request.tiers)):
                    return approval
        return Approval(granted=False)

    async def _trust(self, tiers: tuple[Tier, ...]) -> Approval | None:
        widths = tuple(f"{tier.label:<20} → {', '.join(tier.patterns)}" for tier in tiers)
        if (index := await self.choose(Question("Trust what?", widths))) is None:
            return None
        tier = tiers[index]
        rules = tuple(
            f"allow {name}: {text}" for name, texts in tier.rules for text in texts or "*"
        )
        keeps = (_KEPT_FOR[keep] + (f", in {short_path(p)}" if p else "") for keep, p in tier.keeps)
        index = await self.choose(Question("Keep this rule for:", tuple(keeps), rules))
        return (
            None if index is None else Approval(granted=True, tier=tier, keep=tier.keeps[index][0])
        )

    async def choose(self, question: Question) -> int | None:
        self.line(question.text)
        numbers = [str(number) for number, _ in enumerate(question.options, 1)]
        options = (f"  {n}. {option}" for n, option in zip(numbers, question.options, strict=True))
        for line in (*(f"    {detail}" for detail in question.details), *options):
            say(line.replace("\n", "\\n"))  # A line break could pass for another option.
        with suppress(EOFError):
            while (answer := await read_answer("Your choice: ")) not in numbers:
                say(f"Type a number from 1 to {len(numbers)}.")
            return numbers.index(answer)
        return None

    def _end_line(self) -> None:
        if self._mid_line:
            self._mid_line = False
            say()
