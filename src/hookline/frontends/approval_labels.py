"""Words the choices of an approval, in the same way for every front end that can ask."""

from collections.abc import Sequence

from hookline.core.frontend import Tier

AUTONOMY_LABEL = "Go autonomous: sandbox commands, and stop asking about them and workspace edits"
SCOPE_LABELS = {"session": "this session", "workspace": "this workspace", "user": "every workspace"}


def tier_rows(tiers: Sequence[Tier]) -> list[tuple[str, Tier | None]]:
    """Return the rows of the trust picker. A row with no tier approves only this call.

    The first row is the one that Enter picks, so it is never the entire tool.
    """
    is_shell = any(capability == "shell" for capability, _ in tiers[-1].rules)
    width = 22 if is_shell else 21  # As Kiro draws them.
    rows = [(f"{tier.label:<{width}}→ {', '.join(tier.patterns)}", tier) for tier in tiers]
    return [("Just this once", None), *rows] if tiers[0].is_entire_tool else [*rows]
