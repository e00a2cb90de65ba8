"""The first start without a model, and the list of `/model`."""

import re

import pytest

from tests.support.emulator import ENTER
from tests.support.project import KEY


@pytest.fixture
def without_extras(project):
    """Variables under which the command cannot find the optional libraries."""
    hide = "import sys\nsys.modules.update(xllamacpp=None, botocore=None)\n"
    project.write("~/site/sitecustomize.py", hide)
    return {"PYTHONPATH": str(project.path("~/site"))}


def options(screen):
    screen.wait_for(r"to navigate.*Another\.\.\.")
    return [row[2:].split()[0] for row in screen.text.split("type to filter\n")[1].splitlines()]


def test_a_first_start_offers_providers_and_names_the_key(project, terminal, without_extras):
    project.path("~/.hookline/settings.json").unlink()
    screen = terminal(PATH="/nowhere", **without_extras)
    assert options(screen)[:5] == ["anthropic", "openai", "openrouter", "gemini", "Another..."]
    assert "install Hookline's 'local' extra" in screen.text
    screen.send("gemini", ENTER)
    assert screen.ended() == 0
    assert "export GEMINI_API_KEY=" in screen.text
    assert not project.path("~/.hookline/settings.json").exists()


def test_what_is_set_up_comes_first_and_downloads_last(project, terminal, without_extras):
    project.path("~/.hookline/settings.json").unlink()
    project.write("~/bin/ollama", "")
    project.path("~/bin/ollama").chmod(0o755)
    environ = {"PATH": str(project.path("~/bin")), "HOOKLINE_INSTALLER": "true", **without_extras}
    screen = terminal(GROQ_API_KEY=KEY, **environ)
    listed = options(screen)
    assert "…" not in screen.text.partition("to navigate")[2]
    assert listed[:3] == ["groq", "ollama", "anthropic"]
    assert listed[6:9] == ["local", "local:tiny", "Another..."]


def test_a_first_start_saves_the_model_that_worked(project, model, terminal):
    project.write("~/.hookline/settings.json", {"providers": project.settings["providers"]})
    model.script("ok")
    screen = terminal()
    screen.wait_for("> mock +is set up")
    screen.send("Another", ENTER)
    screen.wait_for("Name it")
    screen.send("mock:misspelt", ENTER)
    screen.say("/model mock:chosen")
    screen.wait_for("is now mock:chosen")
    screen.say("hi")
    screen.wait_for("Saved mock:chosen")


def test_the_list_has_only_what_is_set_up_with_window_and_price(project, terminal, without_extras):
    models = {
        "mock:大": {"contextWindow": 1_048_576, "price": {"input": 0.25, "output": 15}},
        "mock:free": {"contextWindow": 32_000, "price": {"input": 0, "output": 0}},
        "mock:size-?": {},
        "openai:gpt-5": {},
        "local:tiny": {},
    }
    project.configure({"models": models, "modelAliases": {"big": "mock:大"}})
    screen = terminal(ANTHROPIC_API_KEY=KEY, AWS_BEARER_TOKEN_BEDROCK=KEY, **without_extras)
    screen.say("/model")
    screen.wait_for("to filter.*anthropic.*window")
    rows = [re.split("  +", row[2:]) for row in screen.text.split("to filter\n")[1].splitlines()]
    assert rows[:3] == [
        ["mock:m", "unknown window", "unknown (current)"],
        ["mock:大", "1.05M window", "$0.25 / $15"],
        ["mock:free", "32k window", "free"],
    ]
    assert rows[3][0] == "anthropic:claude-sonnet-5"
    assert not re.search("local|bedrock|ollama|openai|size-", screen.text)
    screen.send("free", ENTER)
    screen.wait_for("is now mock:free")


def test_a_long_name_gives_way_to_the_price(project, terminal, without_extras):
    name = "mock:accounts/fireworks/models/大-qwen3-coder-480b-a35b-instruct-2507"
    facts = {"contextWindow": 256_000, "price": {"input": 0.45, "output": 1.8}}
    project.configure({"models": {name: facts, "mock:m": facts}})
    screen = terminal("chat", "--model", name, **without_extras)
    screen.say("/model")
    screen.wait_for(r"> mock:acc\S+…\S+-2507  256k window  \$0.45 / \$1.80? \(current\)\n")
    screen.send("qwen3")
    screen.wait_for("1 of 2 with 'qwen3'")
