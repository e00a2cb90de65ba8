"""What `/chat load` makes of the files that Kiro wrote."""

import io
import json
import random
import zipfile

import pytest

from hookline.core.errors import HooklineError
from tests.support.kiro_sessions import (
    as_lines,
    classic,
    classic_exchange,
    store_classic,
    v2_call,
    v2_exchange,
    v2_result,
    v2_row,
    v3_exchange,
    v3_row,
)

V2_ROWS = (
    v2_row("Prompt", "run it"),
    v2_row("AssistantMessage", v2_call("a", "shell", command="make"), v2_call("b", "todo_list")),
    v2_row(
        "ToolResults",
        v2_result("a", {"exit_status": "exit status: 2"}),
        v2_result("stray", "no call has this id"),
        '[LIVE STEERING] <user_message id="1">try again</user_message>',
    ),
    v2_row("AssistantMessage", v2_call("c", "write", command="create", path="a", content="x")),
)
V3_ROWS = (
    *v3_exchange("old"),
    v3_row("t1", "tombstone", kind="summarization", effectiveFromMessageId="old"),
    v3_row("s", "assistant", operationType="Summary", content="We met before."),
    *v3_exchange("kept"),
    v3_row("c", "tool_call", toolCallId="c", toolName="read_file", args={"path": "a"}),
    v3_row("r", "tool_result", toolCallId="c", content="text", success=True),
    *v3_exchange("undone"),
    v3_row("t2", "tombstone", kind="checkpoint_revert", effectiveFromMessageId="undone"),
    v3_row("n", "session_start", content="Kiro's system prompt"),
)


def v2_export(rows, format="kiro-session-export-v1"):
    return {"format": format, "metadata": {}, "log_entries": rows}


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


def go_on_from(project, content):
    project.write("saved.json", content)
    project.model.script("ok")
    return project.converse("/chat load saved", "next")


def records(project, type):
    return [record for record in project.log() if record["type"] == type]


def calls(project):
    parts = (part for reply in records(project, "reply") for part in reply["parts"])
    return [(p["name"], json.loads(p["arguments"])) for p in parts if p["type"] == "call"]


def test_every_provider_accepts_a_copy_whose_calls_have_todays_names(project, model, api):
    go_on_from(project, v2_export(V2_ROWS))
    assert calls(project) == [
        ("execute_bash", {"command": "make"}),
        ("fs_write", {"path": "a", "text": "x"}),
    ]
    assert [each["status"] for each in records(project, "result")] == ["failed", "interrupted"]
    sent = json.dumps(model.last.body)
    assert "try again" in sent
    assert "Kiro's tool todo_list" in sent
    assert "LIVE STEERING" not in sent
    assert "no call has this id" not in sent


@pytest.mark.parametrize(
    "content",
    [as_lines(V3_ROWS), zipped({"s/messages.jsonl": as_lines(V3_ROWS)})],
    ids=["log", "zip"],
)
def test_v3_goes_on_from_its_summary_without_what_was_undone(project, model, content):
    go_on_from(project, content)
    sent = json.dumps(model.last.body)
    assert "We met before." in sent
    assert model.last.prompts[-1] == "next"
    assert "kept" in sent
    assert not any(text in sent for text in ('"old"', "undone", "Kiro's system prompt"))
    assert records(project, "prompt")[0]["parts"][0]["text"] == "old"


def test_a_clear_empties_the_context(project, model):
    rows = *v2_exchange("before"), {"kind": "Clear", "data": None}, *v2_exchange("after")
    go_on_from(project, v2_export(rows))
    assert model.last.prompts == ["after", "next"]


def test_classic_goes_on_in_the_main_line_and_brings_no_hook(project, model):
    main = classic("c", classic_exchange("main"))["history"]
    hooks = {"hooks": {"userPromptSubmit": [{"command": "touch ran"}]}}
    fields = {"tangent_state": {"main_history": main}, "context_manager": hooks}
    seen = go_on_from(project, classic("c", classic_exchange("aside"), **fields))
    assert model.last.prompts == ["main", "next"]
    assert "saved in a tangent" in seen.notices[0]
    assert not project.path("ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_opens_as_an_editor_saved_it(project, model, encoding):
    go_on_from(project, as_lines(v2_exchange("請求")).replace("\n", "\r\n").encode(encoding))
    assert model.last.prompts == ["請求", "next"]


def test_damage_is_skipped_and_counted(project, model):
    rows = *v2_exchange("half an emoji \ud83d"), {"version": "v1", "kind": "Novel", "data": {}}
    seen = go_on_from(project, as_lines(rows) + '{"version": "v1", "kind": "Pro')
    assert model.last.prompts[0].startswith("half an emoji")
    assert seen.notices == [
        "saved.json: Skipped 1 damaged record.",
        "saved.json: Skipped 1 record of an unknown kind.",
    ]


def test_an_unknown_row_of_v3_is_reported_only_if_it_has_content(project):
    bookkeeping = v3_row("u", "usage_summary", elapsedTime=9), v3_row("b", "novel", status="done")
    note = v3_row("a", "agent_note", content="<session_context>")
    said = v3_row("v", "voice_note", content="Use port 80.")
    seen = go_on_from(project, as_lines([*V3_ROWS, *bookkeeping, note, said]))
    assert seen.notices == ["saved.json: Skipped 1 record of an unknown kind."]


def test_a_part_of_a_message_of_an_unknown_kind_is_reported(project):
    thought, novel = {"kind": "thinking", "data": {"text": ""}}, {"kind": "audio", "data": "..."}
    rows = v2_row("Prompt", "listen", novel), v2_row("AssistantMessage", thought, "Seen.")
    seen = go_on_from(project, as_lines(rows))
    assert seen.notices == ["saved.json: Skipped 1 record of an unknown kind."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (v2_export([], "kiro-session-export-v9"), "kiro-session-export-v9, is too new"),
        (v2_export([7]), "no message in it is intact"),
        (json.dumps(classic("c", classic_exchange("a")))[:-9], "truncated"),
        ({"hello": 1}, "in Hookline or in Kiro"),
        (zipped({"notes.txt": ""}), "no messages.jsonl, and holds notes.txt"),
        (zipped({"messages.jsonl": "{}"})[:40], "archive is damaged"),
    ],
    ids=["newer", "empty", "cut", "other", "other zip", "cut zip"],
)
def test_an_unusable_file_is_named_with_the_cause(project, content, message):
    with pytest.raises(HooklineError, match=f"saved.json.*{message}"):
        go_on_from(project, content)


def test_the_database_is_not_loaded_as_a_file(project):
    store_classic(project)
    with pytest.raises(HooklineError, match="is a database, not one conversation"):
        project.converse("/chat load ~/.local/share/kiro-cli/data.sqlite3")


def mutated(value, chance):
    if chance.random() < 0.04:
        return chance.choice([None, 3, "", "a", [], {}, [[]], True])
    if isinstance(value, dict):
        return {key: mutated(each, chance) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [
            mutated(each, chance)
            for each in value
            for _ in range(chance.choice([0, 1, 1, 1, 1, 2]))
        ]
    return value


def test_any_damage_ends_in_a_message_or_in_a_request_that_is_accepted(project, model):
    project.use_api("anthropic")
    chance, prompts = random.Random(24), []
    for number in range(20):
        saved = mutated(V2_ROWS if number % 2 else V3_ROWS, chance)
        project.write(f"{number}.json", as_lines(saved if isinstance(saved, list) else [saved]))
        prompts += f"/chat load {number}", "next"
    model.script(*["ok"] * 20)
    seen = project.converse(*prompts, survives_errors=True)
    assert len(model.requests) == 20
    assert len(seen.errors) < 5


@pytest.mark.parametrize(
    ("name", "prompts", "tools"),
    [
        ("sessions/cli/e36d*.jsonl", 1, ["execute_bash"]),
        ("sessions/*/sess_d3a5*", 3, ["read_file", "execute_bash", "invoke_sub_agent"]),
        ("classic-row.json", 2, ["execute_bash"]),
        ("v2-export.assembled.json", 1, ["fs_write"]),
        ("classic-save.made-up.json", 2, ["execute_bash", "read_file", "str_replace"]),
    ],
)
def test_the_samples_of_each_engine_open(project, model, corpus, name, prompts, tools):
    if not (path := next(corpus.parent.glob(f"reference/kiro-sessions/{name}"), None)):
        pytest.skip("there are no sessions of Kiro's beside HOOKLINE_CORPUS")
    model.script("ok")
    assert not project.converse(f"/chat load {path}", "next").notices
    assert len(records(project, "prompt")) == prompts + 1
    assert [tool for tool, _ in calls(project)] == tools
