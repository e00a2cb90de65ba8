"""Puts costs into words, the same for every front end."""

import json


def dollars(cost: float) -> str:
    """Return an amount with enough digits that a small cost never reads as nothing."""
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def price_advice(model: str) -> str:
    """Return the sentence that tells the user how to state the price of `model`."""
    setting = f'"models": {{{json.dumps(model)}: {{"price": {{"input": 3, "output": 15}}}}}}'
    return f"Add its price to the settings, in dollars for a million tokens, as in {setting}."
