"""`hookline doctor`, against the scripted model."""

import json

import pytest

from hookline.frontends.cli.main import run
from tests.models.asking import use_preset
from tests.support.project import KEY
from tests.support.script import Call, Failure, Say, Stream, bash

LINES = ["model", "address", "key", "streaming", "tools", "window", "caching", "sandbox"]
HEALTHY = ("One, two, three.", bash("touch ran"), "It printed plum.")


@pytest.fixture
def doctor(project, monkeypatch, capsys):
    """Runs the command in this process, and returns its results by name."""

    def doctor(*arguments):
        for name, value in project.environ.items():
            monkeypatch.setenv(name, value)
        code = run(["doctor", "--format", "json", *arguments])
        output = capsys.readouterr()
        assert KEY not in output.out + output.err
        results = json.loads(output.out)
        assert sorted(result["check"] for result in results) == sorted(LINES)
        assert code == any(result["status"] == "failed" for result in results)
        return {result["check"]: result for result in results}

    return doctor


def failures(results):
    return {
        name: f"{result['message']} {result['fix']}"
        for name, result in results.items()
        if result["status"] == "failed"
    }


def test_a_healthy_model_and_nothing_of_the_workspace(project, model, api):
    project.use_api(api, contextWindow=200_000)
    project.write("AGENTS.md", "quince")
    project.agent(hooks={"agentSpawn": [{"command": "touch ran"}]}, prompt="quince")
    model.script(*HEALTHY)
    done = project.run("doctor", "--agent", "dev")
    lines = [line.split()[:2] for line in done.stdout.splitlines() if line[0] != " "]
    assert lines[:-1] == [*(["ok", name] for name in LINES[:-2]), ["warning", "caching"]]
    assert (done.returncode, "Fix: " in done.stdout) == (0, True)
    assert not any("quince" in request.text for request in model.requests)
    assert not project.path("ran").exists()
    assert not project.path("~/.hookline/sessions").exists()


def test_cached_tokens_are_reported(doctor, model):
    usage = {"prompt_tokens": 5400, "prompt_tokens_details": {"cached_tokens": 5120}}
    choice = {"delta": {"content": "plum"}, "finish_reason": "stop"}
    model.script(*HEALTHY[:2], Stream([{"choices": [choice], "usage": usage}]))
    results = doctor()
    assert results["caching"]["message"].startswith("5,120 of 5,400")
    assert results["window"]["status"] == "warning"
    assert "contextWindow" in results["window"]["fix"]


@pytest.mark.parametrize(("enabled", "status"), [(False, "warning"), (True, "failed")])
def test_a_missing_sandbox_fails_only_where_it_is_asked_for(
    doctor, project, model, enabled, status
):
    project.environ["PATH"] = str(project.home)
    project.write(".kiro/settings/sandbox.json", {"enabled": enabled})
    model.script(*HEALTHY)
    result = doctor()["sandbox"]
    assert (result["status"], "bubblewrap" in result["fix"]) == (status, True)


def refusal(status, message):
    return Failure(status, {"error": {"message": message}})


@pytest.mark.parametrize(
    ("steps", "line", "advice"),
    [
        ([refusal(401, f"Bad key {KEY}")], "key", "MOCK_KEY"),
        ([refusal(402, "Pay")], "key", "billing"),
        ([refusal(404, "No such model")], "model", "Check the name"),
        ([Failure(200, "<html>")], "address", "127.0.0.1"),
        ([refusal(503, "Busy")], "streaming", "Try again"),
        ([refusal(429, "Slow down")], "streaming", "429"),
        ([Stream([], drop=True)], "streaming", "check the server"),
        (["One.", "I ran it."], "tools", "--jinja"),
        (["One.", Call("execute_bash", "{")], "tools", "invalid tool call"),
        ([*HEALTHY[:2], refusal(400, "Bad role")], "tools", "Bad role"),
        (["One.", Say(calls=[bash("ls")], input_tokens=2048), "ok"], "window", "truncated"),
    ],
)
def test_a_failure_is_on_its_own_line_and_is_not_retried(doctor, model, steps, line, advice):
    model.script(*steps)
    failed = failures(doctor())
    assert list(failed) == [line]
    assert advice in failed[line]
    assert len(model.requests) == len(steps)


def test_a_missing_key(doctor, project, model):
    del project.environ["MOCK_KEY"]
    assert "Set MOCK_KEY" in failures(doctor())["key"]


def test_a_key_command(doctor, project, model):
    provider = {"baseUrl": model.url, "apiKeyCommand": "exit 3"}
    project.configure({"providers": {"mock": provider}})
    assert "exit code 3" in failures(doctor())["key"]
    del project.environ["MOCK_KEY"]
    provider["apiKeyCommand"] = f"echo {KEY}"
    project.configure({})
    model.script(refusal(401, f"Bad key {KEY}"))
    assert "refused the key" in failures(doctor())["key"]


def test_a_server_that_is_down(doctor, model):
    model.close()
    assert "Start the server" in failures(doctor())["address"]


def test_a_server_that_hangs(doctor, model, monkeypatch):
    monkeypatch.setattr("hookline.conversation.doctor.trial._SECONDS_FOR_A_VENDOR", 0.2)
    model.script(Stream([60]))
    assert "took over" in failures(doctor())["streaming"]


@pytest.mark.parametrize(
    ("traits", "status"), [({}, "warning"), ({"contextWindow": 32_768}, "failed")]
)
def test_ollamas_small_window(doctor, project, model, traits, status):
    use_preset(project, "ollama", "m", **traits)
    model.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": 4096}]}
    model.script(*HEALTHY)
    window = doctor()["window"]
    assert (window["status"], "4,096" in window["message"]) == (status, True)
    assert "OLLAMA_CONTEXT_LENGTH" in window["fix"]


@pytest.mark.parametrize("where", ["settings", "agent"])
def test_a_provider_that_only_the_folder_names_needs_trust(doctor, project, model, where):
    providers = project.settings["providers"] | {"other": {"baseUrl": model.url}}
    project.configure({"providers": providers})
    project.agent(model="other:m")
    chosen = {"chat.defaultAgent": "dev"} if where == "agent" else {"chat.defaultModel": "other:m"}
    project.write(".kiro/settings/cli.json", chosen)
    assert "--trust-workspace" in failures(doctor())["model"]
    assert not model.requests + model.visits
    for flags in (["--trust-workspace"], ["--model", "other:m"]):
        model.script(*HEALTHY)
        assert "other:m" in doctor(*flags)["model"]["message"]
