import json
import signal
import subprocess
import sys

import pytest

from tests.support.project import is_running, wait_until
from tests.support.script import Failure, Say, bash


def test_stdout_holds_only_the_answer_and_no_escape_codes(project, model):
    model.script(Say("Looking.", [bash("printf '\\033[2J'; false")]), "A\x1b]0;title\x07B")
    run = project.chat("-a", "go")
    assert (run.returncode, run.stdout) == (0, "A\\x1b]0;title\\x07B\n")
    assert "> Run printf" in run.stderr
    assert "\x1b" not in run.stderr


@pytest.mark.parametrize(("arguments", "prompt"), [((), "piped"), (("chat", "given"), "given")])
def test_stdin_is_the_prompt_unless_one_is_given(project, model, arguments, prompt):
    model.script("ok")
    run = project.run(*arguments, stdin="piped")
    assert run.stdout == "ok\n"
    assert ("stdin is not read" in run.stderr) == (prompt == "given")
    assert model.last.prompts == [prompt]


def test_a_limit_is_exit_code_1(project, model):
    model.script(bash("true"))
    run = project.chat("-a", "--max-turns", "1", "go")
    assert (run.returncode, run.stdout) == (1, "")
    assert "--max-turns 1" in run.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_and_the_log_says_what_ran(project, model, number):
    model.script([bash("echo $$ >p; mv p pid; sleep 600"), bash("touch b")])
    process = project.start("chat", "-a", "go")
    wait_until(project.path("pid").exists)
    process.send_signal(number)
    process.communicate()
    assert process.returncode == 128 + number
    assert not is_running(int(project.read("pid")))
    statuses = [record["status"] for record in project.log() if record["type"] == "result"]
    assert statuses == ["interrupted", "not_run"]
    assert not project.path("b").exists()


def stream_json(project):
    run = project.chat("--output-format", "stream-json", "go")
    return run.returncode, [json.loads(line) for line in run.stdout.splitlines()]


def test_stream_json_has_kiros_records(project, model):
    model.script(bash("touch a"), Say("Do\u2028ne.", input_tokens=5))
    code, (first, *updates, metadata, last) = stream_json(project)
    started = {"payloadSchema": "acp", "acpProtocolVersion": 1, "engine": "v3"}
    assert (code, first) == (0, {"type": "runStarted", "data": started})
    kinds = [update["data"]["update"]["sessionUpdate"] for update in updates]
    assert kinds == ["tool_call", "tool_call_update", "agent_message_chunk", "agent_message_chunk"]
    assert (metadata["type"], last["type"]) == ("metadata", "runFinished")
    ending = {"status": "success", "stopReason": "end_turn", "finalText": "Do\u2028ne."}
    assert ending.items() <= last["data"].items()
    assert last["data"]["usage"]["outputTokens"] == 20
    assert [refusal["tool"] for refusal in last["data"]["refusals"]] == ["execute_bash"]


def test_stream_json_ends_a_failure_with_a_run_error(project, model):
    model.script(Failure(401, {"error": {"message": "bad key"}}))
    code, (*_, last) = stream_json(project)
    assert (code, last["type"], last["data"]["stage"]) == (1, "runError", "prompt")
    assert "MOCK_KEY" in last["data"]["message"]


@pytest.mark.parametrize("settings", [{}, {"webSearch.searxngUrl": "http://unused.test"}])
def test_a_headless_run_loads_no_library_that_it_does_not_need(project, model, settings):
    project.configure(settings)
    model.script("ok")
    command = [sys.executable, "-X", "importtime", "-m", "hookline", "chat", "hi"]
    run = subprocess.run(command, env=project.environ, input="", capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip().split(".")[0] for line in run.stderr.splitlines()}
    assert "msgspec" in loaded
    assert loaded.isdisjoint(
        {"httpx2", "pathspec", "regex", "numpy", "xllamacpp", "ruamel", "yaml"}
    )
