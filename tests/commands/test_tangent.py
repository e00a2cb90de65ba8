import pytest

from tests.support.script import call
from tests.support.window import Windowed


@pytest.fixture(autouse=True)
def server(model):
    return Windowed(model, 10**6)


def test_a_tangent_starts_with_the_history_and_adds_nothing_to_it(project, model):
    project.converse("main", "/tangent", "aside", "/tangent", "more", "/tangent TANGENT-1", "again")
    assert [request.prompts for request in model.requests[1:]] == [
        ["main", "aside"],
        ["main", "more"],
        ["main", "aside", "again"],
    ]


def test_the_tree_and_the_place_in_it_outlast_the_process(project, model):
    project.converse("main", "/tangent a", "in a", "/tangent 調査", "/tangent root", "/tangent")
    project.converse("/tangent 調査", "/tangent", resume=True)
    assert project.chat("-r", "/tangent ls").stdout.splitlines() == [
        "root",
        "· a (current)",
        "· · 調査",
        "· tangent-1",
    ]
    assert "main (tangent 調査)" in project.run("chat", "--list-sessions").stdout
    project.converse("/tangent ls", "back", resume=True, answers=[0])
    assert model.last.prompts == ["main", "back"]
    assert "no tangent" in project.converse("other", "/tangent ls").outcome


def test_a_name_follows_a_rewind(project, model):
    steps = "one", "two", "/tangent a", "kept", "dropped", "/rewind 1", "/tangent", "/rewind 1"
    project.converse(*steps, "/tangent a", "in a", "/tangent", "in root")
    assert model.requests[-2].prompts == ["one", "two", "kept", "in a"]
    assert model.last.prompts == ["one", "in root"]


def test_a_name_follows_a_compaction_that_forks(project, model):
    project.configure({"compaction.mode": "fork"})
    steps = "main", "/tangent a", "long " * 999, "two", "three", "/compact", "/tangent"
    project.converse(*steps, "/tangent a", "again")
    assert "was compacted" in model.last.text


@pytest.mark.parametrize(("destination", "covered"), [("", False), ("root", True)])
def test_a_merge_summarises_what_the_destination_lacks(project, model, destination, covered):
    steps = "the start", "/tangent a", "asked in a", "/tangent b", "asked in b"
    project.converse(*steps, f"/tangent merge {destination}", f"/tangent {destination}", "go on")
    asked = model.requests[-2].text
    assert ("the start" in asked, "asked in a" in asked) == (False, covered)
    assert "asked in b" in asked
    assert model.last.prompts[-1].startswith("A summary of the side conversation 'b':")
    assert "asked in b" not in model.last.prompts


def test_a_merged_summary_is_part_of_a_later_compaction(project, model):
    steps = "long " * 999, "/tangent", "aside", "/tangent merge", "/tangent", "a", "b", "c"
    project.converse(*steps, "/compact")
    assert "[side conversation]" in model.last.text


def test_a_file_that_a_tangent_changed_cannot_be_overwritten_unread(project, server):
    project.write("a.txt", "first")
    aside, main = (call("fs_write", path="a.txt", text=text) for text in ("aside", "main"))
    server.steps = iter([call("read_file", path="a.txt"), "ok", aside, "ok", main])
    seen = project.converse("read", "/tangent", "write", "/tangent", "write", trust_all_tools=True)
    assert (seen.results[-1].status, project.read("a.txt")) == ("failed", "aside")


def test_a_deleted_parent_leaves_the_tangent_usable(project):
    ids = []
    project.converse("main", lambda conversation: ids.append(conversation.id), "/tangent a")
    project.run("--delete-session", ids[0])
    seen = project.converse("/tangent", "/tangent ls", resume=True, survives_errors=True)
    assert ("was deleted" in seen.errors[0], seen.outcome) == (True, "a (current)")


@pytest.mark.parametrize(
    ("steps", "error"),
    [
        (["/tangent"], "nothing to branch from"),
        (["hi", "/tangent why is that"], "one word"),
        (["hi", "/tangent " + "a" * 41], "at most 40"),
        (["hi", "/tangent \x1b[2J"], "at most 40"),
        (["hi", "/tangent merge"], "Only a tangent"),
        (["hi", "/tangent a", "/tangent merge"], "Nothing has been said in this tangent"),
        (["hi", "/tangent a", "/tangent merge A"], "into itself"),
        (["hi", "/tangent a", "/tangent merge b"], "no session 'b'"),
        (["hi", "/tangent a", "/tangent tail"], "/tangent merge"),
    ],
)
def test_a_mistake_is_explained(project, steps, error):
    (said,) = project.converse(*steps, survives_errors=True).errors
    assert error in said
