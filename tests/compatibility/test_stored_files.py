"""What an earlier release stored opens whole. `record.py` makes the samples."""

import json
from pathlib import Path

import pytest

from tests.compatibility.sample import install_sample
from tests.support.script import bash

SAMPLES = [path.parent for path in sorted(Path(__file__).parent.glob("*/observed.json"))]
SESSIONS = ("whole", "checkpoint", "fork")


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def release(request, project):
    """What the release itself listed, showed and sent, given the files that are now installed."""
    return install_sample(request.param, project)


def output_of(run):
    assert run.returncode == 0, run.stderr
    assert "damaged" not in run.stderr
    return run.stdout


def log_of(project, id):
    return project.path(f"~/.hookline/sessions/{id}.jsonl")


def conversation_in(request):
    """Return the messages of a Chat Completions request, without the system prompt."""
    return request.body["messages"][1:]


def test_sessions_are_listed_as_before(project, release):
    listing = json.loads(output_of(project.run("chat", "--list-sessions", "--format", "json")))
    for listed, before in zip(listing, release["listing"], strict=True):
        del before["updated"]  # It is the time of the file, which the sample does not keep.
        assert before.items() <= listed.items()


@pytest.mark.parametrize("name", SESSIONS)
def test_a_resumed_session_sends_the_model_what_the_release_sent(project, model, release, name):
    log = log_of(project, release["ids"][name])
    stored = log.read_bytes()
    model.script("Yes.")
    output_of(project.chat("--resume-id", log.stem, "Go on"))
    assert model.last.body["model"] == "small"
    assert conversation_in(model.last) == release["sent"][name]
    assert log.read_bytes().startswith(stored)


def test_the_newest_session_is_the_one_that_resumes(project, model, release):
    model.script("Yes.")
    output_of(project.chat("--resume", "Go on"))
    assert conversation_in(model.last) == release["sent"]["fork"]


def test_signed_reasoning_goes_back_to_the_model_that_wrote_it(project, model, release):
    model.script("Yes.")
    output_of(project.chat("--resume-id", release["ids"]["whole"], "--model", "lab:big", "Go on"))
    blocks = [block for message in model.last.body["messages"] for block in message["content"]]
    assert {
        "type": "thinking",
        "thinking": "The notes come first.",
        "signature": "signed",
    } in blocks
    assert [block["type"] for block in blocks].count("image") == 1


def test_the_task_list_and_the_files_used_outlast_a_new_compaction(project, model, release):
    model.script("A new summary.", "Yes.")
    output_of(project.chat("--resume-id", release["ids"]["whole"], "/compact"))
    output_of(project.chat("--resume", "Go on"))
    for kept in ("[-] Paint the door", "<files_read>\nnotes.txt", "<files_changed>\nWhole.txt"):
        assert kept in model.last.prompts[0]


def test_the_log_of_a_subagent_opens_and_is_deleted_with_its_parent(project, model, release):
    parent = release["ids"]["whole"]
    logs = log_of(project, parent).parent.glob("*.jsonl")
    [child] = (log for log in logs if f'"subagent","parent":"{parent}"' in log.read_text("utf-8"))
    assert "two doors" in output_of(project.chat("--resume-id", child.stem, "/transcript"))
    output_of(project.run("chat", "--delete-session", parent))
    assert not child.exists()


@pytest.mark.parametrize("name", SESSIONS)
def test_a_session_exports_every_record(project, release, name):
    log = log_of(project, release["ids"][name])
    _header, *records = map(json.loads, log.read_bytes().splitlines())
    transcript = output_of(project.chat("--resume-id", log.stem, "/transcript"))
    assert transcript == release["transcripts"][name]
    output_of(project.chat("--resume-id", log.stem, "/chat save again.json"))
    assert json.loads(project.read("again.json"))["records"][: len(records)] == records


def test_an_export_loads(project, model, release):
    model.script("Yes.")
    output_of(project.chat("--model", "home:small", "/chat load export.json"))
    output_of(project.chat("--resume", "Go on"))
    assert project.log()[0]["origin"] == "load"
    assert conversation_in(model.last) == release["sent"]["whole"]


def test_every_setting_is_read_without_a_finding(project, release):
    assert (
        json.loads(output_of(project.run("settings", "list", "-f", "json"))) == release["settings"]
    )
    findings = json.loads(project.run("check", "--format", "json").stdout)
    assert [finding for finding in findings if "settings" in finding["file"]] == []


def test_the_settings_choose_the_agent_the_model_and_its_traits(project, model, release):
    model.script("One.", "Two.", "Three.")
    output_of(project.chat("Hello"))
    assert project.log()[0]["agent"] == "dev"
    assert (model.last.body["model"], model.last.body["max_tokens"]) == ("big", 4000)
    assert "web_search" in model.last.tools
    output_of(project.chat("--model", "claude-sonnet-4.6", "Hello"))
    assert model.last.body["model"] == "small"
    model.extensions.add("usage")
    output_of(project.chat("--model", "spare:any", "Hello"))
    body = model.last.body
    assert (body["temperature"], body["max_completion_tokens"]) == (0.5, 4096)
    assert body["messages"][0]["role"] == "developer"


def test_saved_rules_and_folder_trust_hold(project, model, release):
    model.script(bash("touch for-workspace"), bash("mkdir for-user"), bash("touch other"), "Made.")
    project.chat("Make three things")
    assert "branch: fig" in model.last.text  # The workspace's hook ran, with no flag to trust it.
    made = [project.path(name).exists() for name in ("for-workspace", "for-user", "other")]
    assert made == [True, True, False]

    [saved] = project.path("~/.kiro/workspace-roots").glob("*/permissions.yaml")
    saved.unlink()
    assert "not trusted" in project.chat("Hello").stderr
