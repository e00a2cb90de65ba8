import json

import pytest

from hookline.core.errors import HooklineError
from tests.support.script import bash
from tests.support.window import Windowed


@pytest.fixture(autouse=True)
def server(model):
    return Windowed(model, 10**6)


def listed(project):
    return json.loads(project.run("chat", "--list-sessions", "--format", "json").stdout)


def test_sessions_are_listed_by_folder_picked_and_deleted(project, model, server, tmp_path):
    server.steps = iter([bash("seq 99999")])
    project.converse("first", "/chat new second", trust_all_tools=True)
    second, first = listed(project)
    assert (first["title"], second["title"], model.last.prompts) == ("first", "second", ["second"])
    project.converse("again", resume_picker=True, answers=[1])
    assert model.last.prompts == ["first", "again"]
    project.converse("/chat resume", "more", answers=[1])
    assert model.last.prompts == ["second", "more"]
    assert project.chat("-r", "/session-id").stdout == f"{second['id']}\n"
    project.run("--delete-session", first["id"])
    assert [p.stem for p in project.path("~/.hookline/sessions").iterdir()] == [second["id"]]
    project.root = tmp_path
    assert listed(project) == []


def test_clear_empties_the_context_in_the_same_session(project, model):
    project.write(".kiro/steering/api.md", "---\ninclusion: manual\n---\nuse REST")
    project.converse("one #api", "/clear", "two #api")
    project.converse("three", resume=True)
    assert "one #api" not in model.last.text
    assert model.last.text.count("use REST") == 1
    assert len(listed(project)) == 1
    assert "one #api" in project.chat("-r", "/transcript").stdout


def test_rewind_forks_even_from_before_a_compaction_and_changes_no_file(project, model, server):
    server.steps = iter(["ok", bash("touch made")])
    project.converse("one", "two", "three", "four", "/compact", trust_all_tools=True)
    assert "/rewind 3  two" in project.chat("-r", "/rewind").stdout
    assert "from 1 to 4" in project.chat("-r", "/rewind 5").stderr
    project.chat("-r", "/rewind 3")
    project.chat("-r", "instead")
    assert model.last.prompts == ["one", "instead"]
    assert project.path("made").exists()
    fork, original = listed(project)
    assert fork["parent"] == original["id"]


def test_a_saved_session_loads_as_a_copy_that_cannot_choose_the_model(project, model):
    project.converse(
        "one", "/agent swap kiro_planner", "/chat save my chat.json", model="mock:theirs"
    )
    with pytest.raises(HooklineError, match="Add -f"):
        project.converse("/save my chat.json", resume=True)
    pretty = json.dumps(json.loads(project.read("my chat.json")), indent=2)
    project.write("my chat.json", "\ufeff" + pretty.replace("\n", "\r\n"))
    project.chat("/chat load 'my chat.json'")
    project.chat("-r", "two")
    assert (model.last.prompts, model.last.body["model"]) == (["one", "two"], "m")


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', '{"version": 9}', b"\xff"])
def test_a_file_that_is_no_session_is_named(project, text):
    project.write("x.json", text)
    with pytest.raises(HooklineError, match=r"^x\.json "):
        project.converse("/load x.json")


def test_a_transcript_keeps_tool_output_inside_its_fence(project, server):
    server.steps = iter([bash("echo '```'")])
    project.converse(
        "go", "/transcript save t.md", "/transcript save t.json --json", trust_all_tools=True
    )
    assert "````\n```\n````\n\n## Agent\n\nDone." in project.read("t.md")
    assert json.loads(project.read("t.json"))["records"][0]["type"] == "prompt"


def test_trust_goes_with_a_fork_and_not_with_a_new_session(project, server):
    server.steps = iter([*"abc", bash("touch a"), "ok", bash("touch b")])
    prompts = ["/tools trust shell", *"abc", "/compact", "go", "/chat new go"]
    results = project.converse(*prompts, engine="v2").results
    assert [result.status for result in results] == ["ok", "refused"]


def test_context_files_are_added_removed_and_cleared(project, model):
    for name in ("docs/a.md", "docs/b.md", ".kiro/steering/c.md", "docs/secret.md"):
        project.write(name, f"text of {name}")
    project.rules(("deny", "fs_read", "docs/secret.md"))
    prompts = ["/context add docs/*.md", "go", "/context remove docs/a.md .kiro/steering/*", "go"]
    seen = project.converse(*prompts, "/context clear", "go", "/context")
    held = [
        [n for n in ("a.md", "b.md", "c.md", "secret.md") if f"/{n}\n</file>" in r.system]
        for r in model.requests
    ]
    assert held == [["a.md", "b.md", "c.md"], ["b.md"], ["c.md"]]
    assert "Tool definitions" in seen.outcome
