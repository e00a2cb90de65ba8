"""Asks whether a call may run, and how widely to trust it from now on."""

from collections.abc import Sequence
from itertools import count

from hookline.core.events import Approval, ApprovalRequest, Tier
from hookline.core.files import short_path
from hookline.frontends.progress import KEPT_FOR
from hookline.frontends.terminal.dialogs import OneKey, OneLine, Picker
from hookline.frontends.terminal.screen import Screen


async def ask_for_approval(screen: Screen, request: ApprovalRequest) -> Approval:
    choices = {"y": "once", "n": "no"} | ({"t": "trust"} if request.tiers else {})
    for attempt in count():
        match await screen.ask(OneKey("Allow?", choices), at_once=attempt > 0):
            case "y":
                break
            case "n":
                question = OneLine("Tell the agent why, or just press Enter:")
                if (message := await screen.ask(question, at_once=True)) is not None:
                    return Approval(granted=False, message=message)
            case _:
                if approval := await _trust(screen, request.tiers):
                    return approval
    return Approval(granted=True)


async def _trust(screen: Screen, tiers: Sequence[Tier]) -> Approval | None:
    keeps, presses = tiers[0].keeps, 0

    def next_scope(_: object) -> None:
        nonlocal presses
        presses += 1

    def footer(index: int) -> str:
        keep, path = keeps[presses % len(keeps)]
        rules = (
            f"Rule:  allow {name}: {text!s}".replace("\n", "\\n")
            for name, texts in tiers[index].rules
            for text in texts or "*"
        )
        where = f", saved in {short_path(path)}" if path else ""
        return "\n".join(
            (*rules, f"Scope: {KEPT_FOR[keep]}{where}" + " (s changes it)" * (len(keeps) > 1))
        )

    width = 22 if tiers[0].rules[0][0] == "shell" else 21  # As Kiro draws them.
    options = [f"{tier.label:<{width}}→ {', '.join(tier.patterns)}" for tier in tiers]
    picker = Picker(options, what="scope", footer=footer)
    picker.keys.add("s")(next_scope)
    if (index := await screen.ask(picker, at_once=True)) is None:
        return None
    return Approval(granted=True, tier=tiers[index], keep=keeps[presses % len(keeps)][0])
