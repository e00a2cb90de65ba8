"""Writes the table of windows and prices from the data that ships with `genai-prices`.

Run it with the project's Python after raising that package's pin. It uses no network.
"""

import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.metadata import distribution
from pathlib import Path

import msgspec
from genai_prices import types
from genai_prices.data import providers

from hookline.models.price_table import TABLE, VENDOR_HOSTS, Entry, Rate

# Each field of `Rate`, with the package's key for it.
KEYS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_hour": "cache_write_1h_mtok",
}


def pattern(clause: types.MatchLogic) -> str:
    """Return a regular expression that finds the names that `clause` matches."""
    match clause:
        case types.ClauseEquals(text):
            return f"^{re.escape(text.lower())}$"
        case types.ClauseStartsWith(text):
            return f"^{re.escape(text.lower())}"
        case types.ClauseEndsWith(text):
            return f"{re.escape(text.lower())}$"
        case types.ClauseContains(text):
            return re.escape(text.lower())
        case types.ClauseRegex(regex):
            return regex
        case types.ClauseOr(clauses):
            return "|".join(map(pattern, clauses))
        case types.ClauseAnd(clauses):
            return "^" + "".join(f"(?=.*(?:{pattern(each)}))" for each in clauses)


def name_tests(clause: types.MatchLogic) -> Iterator[tuple[str, str]]:
    """Yield the alternatives of `clause`, each as a field of `Entry` and a text for it."""
    match clause:
        case types.ClauseOr(clauses):
            for each in clauses:
                yield from name_tests(each)
        case types.ClauseEquals(text):
            yield "names", text.lower()
        case types.ClauseStartsWith(text):
            yield "prefixes", text.lower()
        case types.ClauseEndsWith(text):
            yield "suffixes", text.lower()
        case types.ClauseContains(text):
            yield "parts", text.lower()
        case _:
            yield "patterns", pattern(clause)


def dollars(price: Decimal | types.TieredPrices, above: int) -> float:
    """Return the price for a request that has more than `above` input tokens."""
    if isinstance(price, types.TieredPrices):
        reached = [tier.price for tier in price.tiers if tier.start <= above]
        return float(reached[-1] if reached else price.base)
    return float(price)


def in_utc(moment: time) -> time:
    return datetime.combine(date(2000, 1, 2), moment).astimezone(UTC).time()


def rates(period: types.ConditionalPrice) -> Iterator[Rate]:
    """Yield one rate for each tier of a period, or none if the model is not priced by the token."""
    stated = {key: price for key, price in vars(period.prices).items() if price is not None}
    if not stated:  # This is how the package says that a model is free.
        stated = {"input_mtok": Decimal(0), "output_mtok": Decimal(0)}
    prices = {field: stated[key] for field, key in KEYS.items() if key in stated}
    if "input" not in prices or "output" not in prices:
        return
    match period.constraint:
        case None:
            when = {}
        case types.StartDateConstraint(start):
            when = {"since": start}
        case types.TimeOfDateConstraint(start, end):
            when = {"hours": (in_utc(start), in_utc(end))}
        case unknown:
            raise SystemExit(f"The table cannot express {unknown}.")
    tiered = [price for price in prices.values() if isinstance(price, types.TieredPrices)]
    for above in sorted({0, *(tier.start for price in tiered for tier in price.tiers)}):
        amounts = {field: dollars(price, above) for field, price in prices.items()}
        yield Rate(**amounts, above=above, **when)


def entry(model: types.ModelInfo) -> Entry:
    tests: dict[str, tuple[str, ...]] = {}
    for field, text in name_tests(model.match):
        tests[field] = (*tests.get(field, ()), text)
    periods = model.prices
    if not isinstance(periods, list):
        periods = [types.ConditionalPrice(prices=periods)]
    all_rates = tuple(rate for period in periods for rate in rates(period))
    return Entry(**tests, window=model.context_window, rates=all_rates)


def table() -> str:
    """Return the table as JSON, with one model on each line so that a diff can be read."""
    package = distribution("genai-prices")
    sections = []
    for provider in providers:
        if provider.id in VENDOR_HOSTS:
            models = [model for model in provider.models if not model.id.endswith(":batch")]
            lines = ",\n".join(msgspec.json.encode(entry(model)).decode() for model in models)
            sections.append(f'"{provider.id}": [\n{lines}\n]')
    source = f"Written by scripts/{Path(__file__).name} from genai-prices {package.version}."
    head = f'"source": "{source}",\n"license": {json.dumps(package.read_text("licenses/LICENSE"))}'
    return "{\n" + ",\n".join((head, *sections)) + "\n}\n"


if __name__ == "__main__":
    TABLE.write_text(table(), encoding="utf-8")
