"""Choosing sends nothing, so these tests may name the vendors' own addresses."""

import pytest

from hookline.core.errors import HooklineError
from hookline.workspace.workspace import Workspace
from tests.support.project import KEY


@pytest.fixture
def chooser(project):
    def chooser(settings=None, **environ):
        project.write("~/.hookline/settings.json", settings or {})
        return Workspace(project.root, project.environ | environ).models

    return chooser


@pytest.mark.parametrize(
    ("flag", "agent", "default", "chosen"),
    [
        ("ollama:a:8b", "ollama:b", "ollama:c", "ollama:a:8b"),
        (None, "Ollama:b", "ollama:c", "ollama:b"),
        (None, None, "ollama:c", "ollama:c"),
        (None, None, None, "anthropic:claude-sonnet-5"),
        ("local", None, None, "local"),
        ("auto", None, "ollama:c", "ollama:c"),
        ("claude-opus-4.6", None, None, "anthropic:claude-opus-4-6"),
        ("claude-sonnet-4", None, None, "anthropic:claude-sonnet-4-6"),
        ("claude-sonnet-4.5-1m", None, "openrouter", "openrouter:anthropic/claude-sonnet-4.5"),
        (None, "claude-haiku-4.5", None, "ollama:small"),
    ],
)
def test_the_order(chooser, flag, agent, default, chosen):
    settings = {"modelAliases": {"claude-haiku-4.5": "ollama:small"}}
    settings |= {"chat.defaultModel": default} if default else {}
    models = chooser(settings, ANTHROPIC_API_KEY=KEY, OPENROUTER_API_KEY=KEY)
    model, notice = models.choose(flag, agent)
    assert (str(model), notice) == (chosen, None)


def test_a_kiro_id_never_leaves_the_chosen_provider(chooser):
    models = chooser({"chat.defaultModel": "local"}, ANTHROPIC_API_KEY=KEY)
    model, notice = models.choose("claude-sonnet-4.6")
    assert str(model) == "local"
    assert '"modelAliases": {"claude-sonnet-4.6": "PROVIDER:NAME"}' in notice


@pytest.mark.parametrize(
    ("environ", "provider", "api"),
    [
        ({"ANTHROPIC_AUTH_TOKEN": KEY, "OPENAI_API_KEY": KEY}, "anthropic", "anthropic"),
        ({"ANTHROPIC_API_KEY": " ", "OPENAI_API_KEY": f"{KEY}\n"}, "openai", "responses"),
        (
            {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "http://gateway.test/v1"},
            "openai",
            "responses",
        ),
        ({"OPENROUTER_API_KEY": KEY}, "openrouter", "chat"),
        ({"GOOGLE_API_KEY": KEY}, "gemini", "chat"),
    ],
)
def test_a_key_in_the_environment_picks_its_provider(chooser, environ, provider, api):
    model, _ = chooser(**environ).choose()
    assert (model.provider, model.api, model.key) == (provider, api, KEY)
    assert KEY not in repr(model)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("box.test", "http://box.test:11434/v1"),
        ("box.test/", "http://box.test:11434/v1"),
        ("box.test:9/v1", "http://box.test:9/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("https://box.test/", "https://box.test/v1"),
    ],
)
def test_ollama_host(chooser, host, url):
    assert chooser(OLLAMA_HOST=host).choose("ollama:m")[0].base_url == url


def test_openais_own_fields_are_not_sent_to_a_compatible_server(chooser):
    own, _ = chooser(OPENAI_API_KEY=KEY).choose()
    other, _ = chooser(OPENAI_BASE_URL="http://gateway.test/v1").choose("openai:m")
    assert (own.traits.system_role, other.traits.system_role) == ("developer", "system")


@pytest.mark.parametrize(
    ("wish", "window"),
    [
        ("ollama:qwen", 3),
        ("ollama:claude-x", 2),
        ("anthropic:claude-sonnet-4-5", 200_000),
        ("local", 4),
        ("local:tiny", 8192),
        ("local:claude-opus-5-distill.gguf", 32_768),
    ],
)
def test_traits_are_layered(chooser, wish, window):
    models = {"ollama:q*": {"contextWindow": 3}, "local": {"contextWindow": 4}}
    settings = {"providers": {"ollama": {"contextWindow": 2}}, "models": models}
    assert chooser(settings, ANTHROPIC_API_KEY=KEY).choose(wish)[0].traits.context_window == window


@pytest.mark.parametrize(
    ("wish", "entry", "environ", "message"),
    [
        (None, {}, {}, "No model is configured"),
        ("antropic:m", {}, {}, "Did you mean 'anthropic'"),
        ("qwen3:8b", {}, {}, "Use one of: work, anthropic"),
        ("ollama", {}, {}, "--model ollama:NAME"),
        ("openai:m", {}, {}, "Set OPENAI_API_KEY"),
        ("openai:m", {}, {"OPENAI_API_KEY": f"{KEY}…"}, "Copy it again"),
        ("openai:m", {}, {"OPENAI_BASE_URL": "box.test:80"}, "Set OPENAI_BASE_URL to"),
        ("work:m", {}, {}, "Set providers.work.baseUrl to"),
        ("work:m", {"baseUrl": "http://box.test:port"}, {}, "Set providers.work.baseUrl to"),
        (
            "work:m",
            {"baseUrl": "http://box.test", "apiKeyEnv": KEY},
            {},
            "must name an environment",
        ),
    ],
)
def test_a_mistake_names_its_fix(chooser, wish, entry, environ, message):
    with pytest.raises(HooklineError, match=message) as caught:
        chooser({"providers": {"work": entry}}, **environ).choose(wish)
    assert KEY not in str(caught.value)


def test_the_listing_says_what_has_its_key(chooser):
    listed = chooser(GEMINI_API_KEY=KEY).listing()
    ready = [entry.model for entry in listed if entry.ready]
    assert ready[:4] == ["local", "local:tiny", "gemini:gemini-flash-latest", "ollama:NAME"]
    assert [name.partition(":")[0] for name in ready[4:]] == ["lmstudio", "bedrock"]  # No key.
    assert KEY not in str(listed)
