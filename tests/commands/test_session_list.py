import json

import pytest

from tests.support.script import bash, call
from tests.support.window import Windowed


@pytest.fixture(autouse=True)
def server(model):
    return Windowed(model, 10**6)


def listed(project):
    return json.loads(project.run("chat", "--list-sessions", "--format", "json").stdout)


def move_to(project, name):
    project.root = project.root.with_name(name)
    project.root.mkdir()


def test_a_name_resumes_its_session_and_follows_a_rewind(project, model):
    project.converse('/rename "Billing Bug"', "one", "two", "/rewind 1", "/chat new other")
    assert "Choose another name" in project.chat("-r", "/chat rename billing bug").stderr
    assert "at most 60" in project.chat("-r", "/rename " + "x" * 61).stderr
    project.chat("--resume-id", "billing bug", "three")
    assert model.last.prompts == ["one", "three"]
    assert "current session" in project.chat("-r", "/chat resume Billing Bug").stdout
    assert "Did you mean 'Billing Bug'" in project.chat("--resume-id", "biling bug", "x").stderr
    assert [each["name"] for each in listed(project)] == ["Billing Bug", None, "Billing Bug"]


def test_a_name_in_several_folders_is_not_guessed_and_deletes_only_at_home(project, model):
    project.converse("one", "/rename fix")
    move_to(project, "second")
    assert "no session 'fix'" in project.run("--delete-session", "fix").stderr
    project.converse("two", "/rename fix")
    move_to(project, "third")
    assert "Several folders" in project.chat("--resume-id", "fix", "x").stderr
    project.converse("three", "/rename fix", "/chat new", "/sessions delete fix", answers=[0])
    assert listed(project) == []
    assert len(json.loads(project.path("~/.hookline/session-labels.json").read_text())) == 2


def test_a_search_reads_prompts_and_answers_but_no_tool_output(project, server):
    server.steps = iter(["ok", bash("echo $((6*7))zebra"), "The ÉCLAIR is ready."])
    project.converse("first", "then a walrus", "/chat new second", trust_all_tools=True)
    move_to(project, "elsewhere")
    assert project.chat("/sessions").stdout.count("\n") == 2
    (row,) = project.chat("/sessions éclair WALRUS first").stdout.splitlines()
    assert "first  in " in row
    assert row.endswith('"then a walrus"')
    assert "No session matches" in project.chat("/sessions 42zebra").stdout


def test_a_renamed_folder_is_told_how_to_get_all_its_sessions_back(project, model):
    project.converse("one", "/chat new two")
    for name in ("renamed", "again"):
        project.root = project.root.rename(project.root.with_name(name))
        advice = project.chat("-r", "/usage").stderr
        assert "the 2 sessions" in project.chat(advice.split("\n  ")[1].split("\n")[0]).stdout
        assert [each["title"] for each in listed(project)] == ["two", "one"]
    assert "began in" not in project.chat("-r", "more").stderr
    assert model.last.prompts == ["two", "more"]


def test_resuming_a_session_of_an_absent_folder_moves_nothing(project):
    project.converse("one", "/chat new two", "/tangent side")
    drive, id = project.root, listed(project)[0]["id"]
    unmounted = drive.rename(drive.with_name("unmounted"))
    move_to(project, "other")
    result = project.chat("--resume-id", id, "/tangent root")
    assert f"/sessions adopt {drive}" in result.stderr
    assert "Now in the main session" in result.stdout
    assert listed(project) == []
    assert "No session is from" in project.chat("/sessions adopt ../typo").stderr
    assert "the 3 sessions" in project.chat(f"/sessions adopt ../{drive.name}/").stdout
    unmounted.rename(drive)
    assert "still exists" in project.chat(f"/sessions adopt {drive}").stderr
    project.root = drive
    assert len(listed(project)) == 3
    assert "  in " not in project.chat("/sessions").stdout


def test_undo_writes_only_where_the_changes_were_made(project, server):
    server.steps = iter([call("fs_write", path="a.txt", text="new"), "ok"])
    first = project.write("a.txt", "old").parent
    project.converse("edit", trust_all_tools=True)
    id = listed(project)[0]["id"]
    move_to(project, "clone")
    project.write("a.txt", "new")
    for command in ("/undo", "/rewind 1 --files"):
        assert f"made in {first}, not here" in project.chat("--resume-id", id, command).stderr
    assert "Back before" in project.chat("--resume-id", id, "/rewind 1").stdout
    assert "not here" in project.chat("-r", "/undo").stderr
    assert project.read("a.txt") == (first / "a.txt").read_text() == "new"
    project.root = first.rename(first.with_name("renamed"))
    assert "first use: /sessions adopt" in project.chat("--resume-id", id, "/undo").stderr
    project.converse(
        f"/sessions adopt {first}", "/tangent side", "/undo", answers=[0], resume_id=id
    )
    assert project.read("a.txt") == "old"
    assert not first.exists()


def test_damaged_labels_hide_no_session_and_are_not_overwritten(project):
    project.converse("one")
    project.write("~/.hookline/session-labels.json", '{"a": ')
    assert "session-labels.json is damaged" in project.chat("-r", "/rename x").stderr
    assert "session-labels.json is damaged" in project.chat("--resume-id", "fix", "x").stderr
    assert project.path("~/.hookline/session-labels.json").read_text() == '{"a": '
    assert len(listed(project)) == 1
