"""Looks a model up in the table of windows and prices, which `scripts/prices.py` writes."""

import re
from datetime import date, datetime, time
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

TABLE = Path(__file__).with_suffix(".json")

# The vendors in the table, by their ids in `genai-prices`, with a pattern for their hosts.
VENDOR_HOSTS = {
    "anthropic": r"api\.anthropic\.com",
    "aws": r"bedrock-runtime[\w.-]*\.amazonaws\.com",
    "azure": r".+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
    "deepseek": r"api\.deepseek\.com",
    "google": r"generativelanguage\.googleapis\.com",
    "groq": r"api\.groq\.com",
    "mistral": r"api\.mistral\.ai",
    "openai": r"(\w+\.)?api\.openai\.com",
    "openrouter": r"openrouter\.ai",
    "x-ai": r"api\.x\.ai",
}
_RESOLD = {"azure": ("openai", "anthropic", "deepseek", "x-ai")}
"""The vendors whose entries also hold at a reseller that has none of its own for a model."""


class Rate(Struct, frozen=True, array_like=True, omit_defaults=True):
    """Dollars for a million tokens of each kind, and the requests to which they apply."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_hour: float | None = None
    """The price of writing to a cache that is kept for an hour."""
    above: int = 0
    """The rate is for all tokens of a request that has more input tokens than this."""
    since: date | None = None
    hours: tuple[time, time] | None = None
    """The part of each day, in UTC, in which the rate applies. It may cross midnight."""

    def applies(self, input_tokens: int, now: datetime) -> bool:
        """Tell whether the rate is for a request of this size at `now`, which is in UTC."""
        if self.above and input_tokens <= self.above:
            return False
        if self.hours:
            start, end = self.hours
            if end < start:
                return not end <= now.time() < start
            return start <= now.time() < end
        return self.since is None or now.date() >= self.since


class Entry(Struct, frozen=True, omit_defaults=True):
    """One model of the table: the ways to spell its name, its window and its rates."""

    names: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    window: int | None = None
    rates: tuple[Rate, ...] = ()
    """The last rate that applies to a request is its price."""

    def matches(self, name: str) -> bool:
        return (
            name in self.names
            or name.startswith(self.prefixes)
            or name.endswith(self.suffixes)
            or any(part in name for part in self.parts)
            or any(re.search(pattern, name) for pattern in self.patterns)
        )


def vendor_at(host: str) -> str | None:
    """Return the vendor that runs `host`, or None if it is not one in the table."""
    for vendor, pattern in VENDOR_HOSTS.items():
        if re.fullmatch(pattern, host):
            return vendor
    return None


def look_up(vendor: str, name: str) -> Entry:
    """Return the vendor's entry for a model, or an empty one if the table lacks it."""
    for seller in (vendor, *_RESOLD.get(vendor, ())):
        for entry in _entries(seller):
            if entry.matches(name.lower()):
                return entry
    return Entry()


@cache
def _entries(vendor: str) -> list[Entry]:
    """Decode one vendor's part of the table, and skip the rest."""
    sections = msgspec.json.decode(TABLE.read_bytes(), type=dict[str, msgspec.Raw])
    return msgspec.json.decode(sections[vendor], type=list[Entry])
