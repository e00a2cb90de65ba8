"""The window that a self-hosted server reports, and the warnings about what it drops."""

import pytest

from hookline.core.events import Compacted
from hookline.core.messages import ToolSpec, Usage
from hookline.kiro.settings.files import Settings
from hookline.models.choice import ModelChooser
from hookline.models.self_hosted import LLAMA_CPP, OLLAMA, ServerFacts, ServerProbe
from hookline.models.truncation import TruncationDetector
from tests.models.asking import request, use_preset
from tests.support.script import Failure, Say, call
from tests.support.window import Windowed


def props(window, **more):
    return {"default_generation_settings": {"n_ctx": window}, **more}


def loaded(**windows):
    return {"models": [{"name": f"{n}:latest", "context_length": w} for n, w in windows.items()]}


def window_after(project, *prompts):
    windows = []
    project.converse(
        *prompts, lambda conversation: windows.append(conversation.active.meter.window)
    )
    return windows[0]


def test_llama_cpp_is_asked_once(project, model):
    model.pages["/props"] = props(8192)
    model.script("one", "two")
    assert window_after(project, "go", "on") == 8192
    assert model.visits == ["/props"]


@pytest.mark.parametrize("provider", ["ollama", "mock"])
def test_ollama_loads_the_model_before_the_context_is_chosen(project, model, provider):
    def load():
        model.pages["/api/ps"] = loaded(other=99_000, **{"gpt-5": 4096})
        return {"done": True}

    use_preset(project, provider, "GPT-5")
    project.write(".kiro/steering/large.md", "plum " * 4000)
    model.pages |= {"/api/ps": loaded(other=99_000), "/api/generate": load}
    model.script("ok")
    assert window_after(project, "go") == 4096
    assert model.last.text.count("plum") < 4000


def test_no_model_is_loaded_until_there_is_a_prompt(project, model):
    use_preset(project, "ollama", "m")
    model.pages["/api/ps"] = loaded()
    assert window_after(project) is None
    assert model.visits == ["/api/ps"]


def test_a_window_that_comes_with_the_first_reply_counts_in_that_turn(project, model):
    def first(_):
        model.pages["/api/ps"] = loaded(m=9000)
        return call("list_directory", path=".")

    use_preset(project, "ollama", "m")
    model.pages["/api/ps"] = loaded()
    model.script(first, "ok")
    assert window_after(project, "go") == 9000


def test_the_servers_window_starts_a_compaction(project, model):
    model.pages["/props"] = props(12_000)
    server = Windowed(model, 12_000)
    assert project.converse(*["word " * 1000] * 9).of(Compacted)
    assert not server.overflows


def test_the_users_window_wins_and_nothing_is_asked(project, model):
    project.use_api("chat", contextWindow=50_000)
    model.pages["/props"] = props(8192)
    model.script("ok")
    assert (window_after(project, "go"), model.visits) == (50_000, [])


@pytest.mark.parametrize(
    "page",
    [
        "<html>",
        [],
        props(0),
        props("many"),
        loaded(m=-1),
        Failure(500),
        Failure(503),
        Failure(302, "", {"location": "/elsewhere"}),
    ],
)
def test_a_useless_answer_changes_nothing(project, model, page):
    model.pages |= {"/props": page, "/api/ps": page}
    model.script("one", "two", "three")
    assert window_after(project, "go", "on", "more") is None
    assert len(model.requests) == 3
    assert len(model.visits) <= 3


def test_a_silent_server_does_not_stop_the_run(project, model, monkeypatch):
    monkeypatch.setattr("hookline.models.self_hosted._ANSWER_SECONDS", 0.05)
    model.pages["/props"] = model.closing.wait
    model.script("ok")
    assert project.converse("go").outcome.reason == "end_turn"


def chosen(name, **environ):
    keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"), "k")
    return ModelChooser(Settings(), keys | environ).choose(name)[0]


@pytest.mark.parametrize(
    ("name", "environ", "is_asked"),
    [
        ("anthropic", {}, False),
        ("anthropic", {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}, False),
        ("openai", {}, False),
        ("openrouter", {}, False),
        ("bedrock", {}, False),
        ("openai:m", {"OPENAI_BASE_URL": "https://models.example.com/v1"}, False),
        ("openai:m", {"OPENAI_BASE_URL": "http://gpu.example.com:8080/v1"}, True),
        ("openai:m", {"OPENAI_BASE_URL": "https://192.168.1.4/v1"}, True),
        ("ollama:m", {}, True),
        ("ollama:m", {"OLLAMA_HOST": "https://ollama.com"}, False),
    ],
)
def test_a_vendor_is_never_asked(name, environ, is_asked):
    assert ServerProbe(chosen(name, **environ)).is_finished is not is_asked


WITH_TOOLS = request(tools=[ToolSpec("large", "x" * 4400, {})])
UNKNOWN = ServerFacts()


@pytest.mark.parametrize(
    ("facts", "counts", "advice"),
    [
        (ServerFacts(OLLAMA, 4096), [(4500, 3152, 0)], "truncated. Raise OLLAMA_CONTEXT_LENGTH"),
        (ServerFacts(OLLAMA, 4096), [(1500, 1500, 0), (9000, 3000, 0)], "OLLAMA_CONTEXT_LENGTH"),
        (UNKNOWN, [(4500, 3152, 0)], "truncated"),
        (UNKNOWN, [(1440, 320, 0)], "--jinja"),
        (ServerFacts(LLAMA_CPP, 8192), [(1440, 320, 319), (1500, 380, 320)], "--jinja"),
        (ServerFacts(LLAMA_CPP, 32_768, False), [(9000, 7900, 0)], "--jinja"),
        (ServerFacts(LLAMA_CPP, 32_768, True), [(2000, 2000, 0), (3000, 2100, 0)], None),
        (UNKNOWN, [(4500, 3800, 0)], None),
        (UNKNOWN, [(9000, 1500, 7400)], None),
        (UNKNOWN, [(9000, 5500, 3400)], None),
        (UNKNOWN, [(9000, 9000, 0), (10_500, 1500, 0)], None),
        (UNKNOWN, [(1440, 10, 0)], None),
    ],
)
def test_what_the_counts_show(facts, counts, advice):
    detector, model = TruncationDetector(), chosen("openai:m", OPENAI_BASE_URL="http://gpu/v1")
    warnings = [
        detector.warning(model, facts, WITH_TOOLS, sent, Usage(read, 1, cached))
        for sent, read, cached in counts
    ]
    assert [advice in text for text in warnings if text] == ([True] if advice else [])


def test_dropped_tools_reach_the_user(project, model, api):
    model.pages["/props"] = props(32_768)
    model.script(Say("I have fixed it.", input_tokens=320))
    (notice,) = project.converse("go").notices
    assert "never saw its tools. Start llama-server with --jinja" in notice
