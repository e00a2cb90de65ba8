"""Prices and windows, checked against the package that the table is made from."""

import random
import runpy
from datetime import UTC, datetime, timedelta
from pathlib import Path

import genai_prices
import pytest
from genai_prices.data import providers

from hookline.core.messages import Usage
from hookline.models.price_table import TABLE, VENDOR_HOSTS, look_up
from hookline.models.prices import cost_of
from hookline.models.wire import reported_cost
from hookline.workspace.workspace import Workspace

KEYS = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"), "k")


def chosen(project, name, **environ):
    environ |= project.environ | KEYS | {"GEMINI_API_KEY": "k"}
    return Workspace(project.root, environ).models.choose(name)[0]


def test_the_table_is_what_the_script_writes():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/prices.py"))
    assert TABLE.read_text().splitlines() == script["table"]().splitlines()


@pytest.mark.parametrize("vendor", VENDOR_HOSTS)
def test_costs_and_windows_agree_with_genai_prices(vendor):
    rng, compared = random.Random(vendor), 0
    [provider] = [each for each in providers if each.id == vendor]
    for name in (model.id for model in provider.models if not model.id.endswith(":batch")):
        entry, theirs = look_up(vendor, name), provider.find_model(name, all_providers=providers)
        if not entry.rates:
            continue
        assert entry.window == theirs.context_window, name
        for size in (rng.randrange(1, 100_000), 200_000, 272_001):
            now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=rng.randrange(12_000))
            read, written = rng.randint(0, size // 2), rng.randint(0, size // 2)
            usage, is_long = Usage(size, rng.randrange(9000), read, written), rng.random() < 0.5
            counts = genai_prices.Usage(
                input_tokens=size,
                output_tokens=usage.output_tokens,
                cache_read_tokens=read,
                cache_write_tokens=written,
                cache_write_1h_tokens=written if is_long else 0,
            )
            prices = theirs.get_prices(now)
            if getattr(prices, "requests_kcount", None):
                continue  # The table has no fees for a request.
            expected = float(prices.calc_price(counts)["total_price"])
            cost = cost_of(usage, entry.rates, caches_for_an_hour=is_long, now=now)
            assert cost == pytest.approx(expected, abs=1e-9), name
            compared += 1
    assert compared > len(provider.models)


@pytest.mark.parametrize(
    ("name", "environ", "price"),
    [
        ("anthropic", {}, 2),
        ("anthropic", {"ANTHROPIC_BASE_URL": "https://gateway.example"}, 2),
        ("anthropic:claude-unheard-of", {}, None),
        ("bedrock", {}, 2),
        ("bedrock:us.anthropic.claude-sonnet-4-6", {}, 3.3),
        ("openrouter", {}, 2),
        ("openai:gpt-4.1", {}, 2),
        ("openai:gpt-4.1", {"OPENAI_BASE_URL": "https://eu.api.openai.com/v1"}, 2),
        ("openai:gpt-4.1", {"OPENAI_BASE_URL": "https://team.openai.azure.com/openai/v1"}, 2),
        ("openai:gpt-4.1", {"OPENAI_BASE_URL": "http://127.0.0.1:8000/v1"}, None),
        ("mock:claude-sonnet-5", {}, None),
        ("local", {}, 0),
        ("ollama:qwen3", {}, 0),
        ("ollama:gpt-oss:120b-cloud", {}, None),
        ("ollama:qwen3", {"OLLAMA_HOST": "https://ollama.example"}, None),
    ],
)
def test_whose_price_holds(project, name, environ, price):
    rates = chosen(project, name, **environ).rates
    assert (rates[0].input if rates else None) == price


def test_a_vendors_name_with_the_users_own_address_has_no_price(project):
    project.configure({"providers": {"anthropic": {"baseUrl": "http://127.0.0.1:8000"}}})
    assert chosen(project, "anthropic:claude-sonnet-5").rates == ()


def test_the_users_price_replaces_the_tables(project):
    project.configure({"models": {"anthropic:*": {"price": {"input": 1, "output": 4}}}})
    rates = chosen(project, "anthropic").rates
    assert cost_of(Usage(1000, 100, 500, 200), rates, caches_for_an_hour=True) == 0.0014


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("anthropic", 1_000_000),
        ("anthropic:claude-haiku-4-5", 200_000),
        ("anthropic:claude-unheard-of", 200_000),
        ("bedrock", 1_000_000),
        ("bedrock:global.openai.gpt-5.6-sol", 272_000),
        ("openai", 272_000),
        ("openrouter:openai/gpt-5.6-sol", 272_000),
        ("openai:gpt-4.1", 1_000_000),
        ("openai:o3", 200_000),
        ("gemini:gemini-2.5-pro", 1_000_000),
        ("mock:anthropic/claude-sonnet-4.6", 1_000_000),
        ("ollama:gemma-4-31b-it", None),
    ],
)
def test_windows(project, name, window):
    assert chosen(project, name).traits.context_window == window


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0}, 0),
        ({"cost": 0.5, "cost_details": {"upstream_inference_cost": 0.5}}, 0.5),
        ({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 10}}, 10.5),
        ({"cost_in_usd_ticks": 5_000_000}, 0.0005),
        *(({"cost": odd}, None) for odd in (None, "free", -1, {"total": 1}, float("nan"))),
    ],
)
def test_a_servers_own_figure(usage, cost):
    assert reported_cost(usage) == cost


def test_a_sum_with_an_unknown_part_is_unknown():
    known = Usage(1, 1, cost_usd=0.1)
    assert (Usage() + known + known + known).cost_usd == 0.3
    assert (known + known - known).cost_usd == 0.1
    assert (known + Usage(1, 1) + known).cost_usd is None
