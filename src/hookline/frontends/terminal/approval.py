"""Asks whether a call may run, and how widely to trust it from now on."""

from collections.abc import Sequence

from hookline.core.files import short_path
from hookline.core.frontend import Approval, ApprovalRequest, Tier
from hookline.frontends.approval_labels import SCOPE_LABELS, tier_rows
from hookline.frontends.terminal.dialogs import KeyDialog, Picker, StillTypingError, TextDialog
from hookline.frontends.terminal.screen import Screen


async def ask_for_approval(screen: Screen, request: ApprovalRequest) -> Approval:
    choices = {"y": "once", "n": "no"} | ({"t": "trust"} if request.tiers else {})
    if request.offers_autonomy:
        choices["a"] = "autonomous (sandbox, no more asking)"
    at_once = False
    while True:
        try:
            question = KeyDialog("Allow?", choices, screen.composer.buffer)
            key = await screen.ask(question, at_once=at_once)
            if approval := await _answer_for_key(key, screen, request):
                return approval
            at_once = True
        except StillTypingError:
            at_once = False


async def _answer_for_key(key: str, screen: Screen, request: ApprovalRequest) -> Approval | None:
    """Return the answer that a key leads to, or None if the user goes back."""
    if key == "t":
        return await _trust(screen, request.tiers)
    if key in ("y", "a"):
        return Approval(granted=True, autonomous=key == "a")
    message = await screen.ask(TextDialog("Tell the agent why, or just press Enter:"), at_once=True)
    return None if message is None else Approval(granted=False, message=message)


async def _trust(screen: Screen, tiers: Sequence[Tier]) -> Approval | None:
    """Let the user pick a tier of trust and its scope. Return None if they go back."""
    keeps, presses = tiers[0].keeps, 0
    rows = tier_rows(tiers)

    def next_scope(_: object) -> None:
        nonlocal presses
        presses += 1

    def footer(index: int) -> str:
        if not (tier := rows[index][1]):
            return "No rule is added."
        keep, path = keeps[presses % len(keeps)]
        rules = (f"Rule:  {text}".replace("\n", "\\n") for text in tier.descriptions)
        where = f", saved in {short_path(path)}" if path else ""
        hint = " (s changes it)" if len(keeps) > 1 else ""
        return "\n".join((*rules, f"Scope: {SCOPE_LABELS[keep]}{where}{hint}"))

    picker = Picker([label for label, _ in rows], is_decision=True, subject="scope", footer=footer)
    picker.yield_to_draft(screen.composer.buffer, "t")
    picker.keys.add("s")(next_scope)
    if (index := await screen.ask(picker, at_once=True)) is None:
        return None
    return Approval(granted=True, tier=rows[index][1], keep=keeps[presses % len(keeps)][0])
