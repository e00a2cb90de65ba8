"""Decides which window and prices hold for a model, and works out what a request cost."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import urlsplit

from hookline.core.messages import Usage
from hookline.kiro.settings.models import Price
from hookline.models.catalog import FAMILIES, PROVIDERS
from hookline.models.price_table import Rate, look_up, vendor_at

_FREE = (Rate(0, 0),)
_THIS_MACHINE = r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1?"


def vendor_of(provider: str, base_url: str, *, is_own_address: bool) -> str | None:
    """Return the vendor whose price list holds at `base_url`, or None for anyone else's server.

    A vendor's own variable, such as ANTHROPIC_BASE_URL, is taken to name a gateway to it. That
    does not hold for OPENAI_BASE_URL, which is the usual way to reach any compatible server, nor
    for an address from the settings, which `is_own_address` marks.
    """
    if vendor := vendor_at(_host(base_url)):
        return vendor
    if is_own_address or provider == "openai" or provider not in PROVIDERS:
        return None
    return vendor_at(_host(PROVIDERS[provider].base_url))


def known_window(vendor: str | None, name: str) -> int | None:
    """Return a model's window at its vendor, or else that which its maker states."""
    if vendor and (window := look_up(vendor, name).window):
        return window
    for pattern, maker, usual_window in FAMILIES:
        if found := re.search(pattern, name):
            return look_up(maker, name[found.start() :]).window or usual_window
    return None


def known_rates(
    provider: str, name: str, base_url: str, vendor: str | None, price: Price | None
) -> tuple[Rate, ...]:
    """Return a model's rates, or none if they are unknown. `price` is the user's own word."""
    if price:
        return (Rate(price.input, price.output, price.cache_read, price.cache_write),)
    if provider == "local":
        return _FREE
    if provider == "ollama" and re.fullmatch(_THIS_MACHINE, _host(base_url)):
        # Ollama passes a model with a cloud tag on to its paid service.
        return () if name.endswith((":cloud", "-cloud")) else _FREE
    return look_up(vendor, name).rates if vendor else ()


def cost_of(
    usage: Usage, rates: Sequence[Rate], *, caches_for_an_hour: bool, now: datetime | None = None
) -> float | None:
    """Return the dollars that one request cost, or None if that is unknown.

    What the server itself reported wins. Cached tokens with no price of their own count as input.
    """
    if usage.cost_usd is not None or not rates:
        return usage.cost_usd
    rate = _rate_for(usage.input_tokens, rates, now)
    read_price = rate.input if rate.cache_read is None else rate.cache_read
    write_price = rate.input if rate.cache_write is None else rate.cache_write
    if caches_for_an_hour and rate.cache_write_hour is not None:
        write_price = rate.cache_write_hour
    uncached = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    millionths = (
        uncached * rate.input
        + usage.cache_read_tokens * read_price
        + usage.cache_write_tokens * write_price
        + usage.output_tokens * rate.output
    )
    return round(millionths / 1_000_000, Usage.COST_DIGITS)


def usual_price(rates: Sequence[Rate]) -> str:
    """Put into words what a million tokens in and out cost now, in a request of usual size."""
    if not rates:
        return "unknown"
    rate = _rate_for(0, rates)
    return f"${rate.input:.4g} / ${rate.output:.4g}" if rate.input or rate.output else "free"


def _rate_for(input_tokens: int, rates: Sequence[Rate], now: datetime | None = None) -> Rate:
    now = now or datetime.now(UTC)
    return next((rate for rate in reversed(rates) if rate.applies(input_tokens, now)), rates[0])


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""
