"""The real llama.cpp server and a real model, which is downloaded once into .cache/."""

import asyncio
import os
import subprocess
from contextlib import suppress

import pytest
from msgspec.structs import replace

from hookline.core.errors import HooklineError
from hookline.core.events import TextDelta
from hookline.core.messages import ToolSpec
from hookline.kiro.settings.files import Settings
from hookline.models.choice import ModelChooser
from hookline.models.client import ModelClient
from hookline.models.failures import ModelError
from hookline.models.local.launcher import serving
from tests.models.asking import of, prompt, request, result
from tests.support.hub import CACHE, download_environ, hub_answering
from tests.support.project import PATIENCE, is_running, wait_until
from tests.support.server import APIS

pytestmark = pytest.mark.xdist_group("local-model")
every_api = pytest.mark.parametrize("wire", APIS)

WEIGHTS = CACHE / "models" / "SmolLM2-135M-Instruct.gguf"
FRANCE = "What is the capital of France?"
ONE_THREAD = {"OMP_THREAD_LIMIT": "1"}
"""The threads of llama.cpp spin while they wait for each other, for minutes on a busy machine."""
COMMAND = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
SHELL = ToolSpec("execute_bash", "Runs a command.", COMMAND)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    environ = download_environ(tmp_path_factory.mktemp("home")) | ONE_THREAD
    model, _ = ModelChooser(Settings(), {}).choose("local:tiny")
    server = serving(model, CACHE, environ, [].append)
    with asyncio.Runner() as runner:
        try:
            yield runner.run(server.__aenter__())
        except HooklineError as error:
            if str(error).startswith("Cannot download"):
                pytest.skip(str(error))
            raise
        runner.run(server.__aexit__(None, None, None))


@pytest.fixture
def project(project):
    project.environ |= ONE_THREAD
    return project


@pytest.fixture
def downloaded(project, tiny):
    """The project's home as it is after a first run."""
    project.path("~/.hookline/models").mkdir()
    project.path(f"~/.hookline/models/{WEIGHTS.name}").symlink_to(WEIGHTS)


def ask(model, *messages, tools=(), events=None):
    async def run():
        client = ModelClient(model, Settings(max_retries=0, reply_timeout=PATIENCE))
        try:
            emit = ([] if events is None else events).append
            return await client.reply(request(*messages, tools=tools), emit)
        finally:
            await client.close()

    return asyncio.run(run())


@every_api
def test_an_answer_streams(tiny, wire):
    events = []
    reply = ask(replace(tiny, api=wire), prompt(FRANCE), events=events)
    deltas = [delta.text for delta in of(TextDelta, events)]
    assert "Paris" in reply.text
    assert len(deltas) > 1
    assert "".join(deltas) == reply.text
    assert reply.stop == "end"
    assert reply.usage.input_tokens > 10
    assert reply.usage.estimated is False


@every_api
def test_a_call_and_its_result(tiny, wire):
    model, asking = replace(tiny, api=wire), prompt("Run: echo plum")
    first = ask(model, asking, tools=[SHELL])
    (call,) = first.calls
    assert call.name == "execute_bash"
    assert "echo plum" in call.arguments
    assert "pear" in ask(model, asking, first, result(call, "pear"), tools=[SHELL]).text


@every_api
def test_an_oversized_prompt_is_an_overflow(tiny, wire):
    with pytest.raises(ModelError) as caught:
        ask(replace(tiny, api=wire), prompt("word " * 9000))
    assert caught.value.kind == "overflow"


@every_api
@pytest.mark.parametrize("key", ["", "not-the-key"])
def test_a_request_without_the_random_key_is_refused(tiny, wire, key):
    assert tiny.base_url.startswith("http://127.0.0.1:")
    with pytest.raises(ModelError) as caught:
        ask(replace(tiny, api=wire, key=key))
    assert caught.value.kind == "auth"


def test_the_command_answers_a_question(project, downloaded):
    run = project.chat("--model", "local:tiny", FRANCE)
    assert (run.returncode, "Paris" in run.stdout) == (0, True), run.stderr


def test_the_command_runs_the_models_call(project, downloaded):
    run = project.chat("--model", "local:tiny", "--trust-tools", "shell", "Run: echo plum")
    assert (run.returncode, "plum" in run.stdout) == (0, True), run.stderr
    results = [record for record in project.log() if record["type"] == "result"]
    assert [(found["status"], found["text"].strip()) for found in results] == [("ok", "plum")]


def test_a_file_of_the_users(project, tiny):
    project.path("my model.gguf").symlink_to(WEIGHTS)
    project.configure({"models": {"local:*": {"maxOutputTokens": 8}}})
    run = project.chat("--model", "local:my model.gguf", FRANCE)
    assert run.stdout.strip(), run.stderr
    assert "never saw its tools" in run.stderr  # The file's own template has no place for them.


def test_the_doctor_on_llama_cpp_as_a_provider_of_the_users(project, tiny):
    project.environ["MOCK_KEY"] = tiny.key
    project.use_api("chat", baseUrl=tiny.base_url, temperature=0, maxOutputTokens=64)
    run = project.run("doctor")
    assert run.returncode == 0, run.stdout
    assert "8,192 tokens, according to llama.cpp" in run.stdout
    assert "came from the cache" in run.stdout
    assert "error" not in run.stderr


@pytest.mark.parametrize("killed", [False, True])
def test_the_server_ends_with_the_run(project, downloaded, killed):
    os.mkfifo(gate := project.path("gate"))  # Reading it holds the run until the test closes it.
    writers = []

    def is_being_read():
        with suppress(OSError):
            writers.append(os.open(gate, os.O_WRONLY | os.O_NONBLOCK))
        return writers

    with project.start("chat", "--model", "local:tiny", "-a", "Run: cat gate") as run:
        try:
            wait_until(is_being_read)
            found = ["pgrep", "-P", str(run.pid), "-f", "hookline.models.local.server"]
            server = int(subprocess.check_output(found))
            if killed:
                run.kill()
            os.close(writers[0])
            run.wait(PATIENCE)
        finally:
            run.kill()
    wait_until(lambda: not is_running(server))
    assert (run.returncode == -9) == killed


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, ["No such file", "local:tiny", "local:OWNER/REPO:FILE"]),
        ("<html>", ["not a GGUF file", "local:tiny", "local:OWNER/REPO:FILE"]),
        ("GGUF and then nonsense", ["could not load the model", "server.log"]),
    ],
)
def test_an_unusable_file(project, content, words):
    if content:
        project.write("a.gguf", content)
    run = project.chat("--model", "local:a.gguf", "hi")
    assert run.returncode == 1
    assert [word for word in words if word not in run.stderr.splitlines()[-1]] == []


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("local", 403, "HTTP 403, access is refused"),
        ("local:tiny", 404, "HTTP 404, there is no such"),
        ("local:me/mine:a.gguf", 401, "HTTP 401, it does not exist, or needs HF_TOKEN"),
    ],
)
def test_a_failed_download_names_the_cause_and_the_alternatives(project, name, status, cause):
    with hub_answering(lambda _: status) as project.environ["HF_ENDPOINT"]:
        run = project.chat("--model", name, "hi")
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert [word for word in (cause, "local:FILE.gguf", "ollama:NAME") if word not in line] == []


@pytest.mark.usefixtures("downloaded")
def test_an_overflow_of_the_real_server_is_recovered_from(project, model):
    project.agent(tools=[], prompt="Be brief.")
    model.script(*[" ".join(map(str, range(100, 180)))] * 3)
    project.converse(*(f"Count, part {number}." for number in range(3)))
    # Each digit is a token, so the estimate sees no need and only the server can tell.
    project.configure({"models": {"local:tiny": {"contextWindow": 1024, "maxOutputTokens": 150}}})
    process = project.start("chat", "--resume", "--model", "local:tiny", FRANCE)
    _, stderr = process.communicate("", 10 * PATIENCE)  # It writes two long replies.
    assert "overflow" in [record.get("cause") for record in project.log()], stderr
    assert [record["type"] for record in project.log()][-2:] == ["reply", "ended"]
