"""The `knowledge` tool, as the model meets it."""

import json
import sys

import pytest

from hookline.core.events import ToolProgress
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.knowledge_agent import (
    ROLLBACK,
    base,
    busy_index,
    index_files,
    knowledge,
    search,
    write_docs,
)
from tests.support.project import KEY, Recorder
from tests.support.script import call
from tests.support.team import Team, ask

ALL = {"search", "show", "status", "add", "update", "remove", "clear", "cancel"}


@pytest.fixture(autouse=True)
def docs(project):
    write_docs(project)


def results(project, *steps, **options):
    """The results of the calls, under the rules alone."""
    project.model.script(*steps, "Done.")
    return project.converse(trust_workspace=True, **options).results


def texts(project, *steps, **options):
    return [result.text for result in results(project, *steps, **options)]


def spec(project):
    tools = project.first_request(trust_workspace=True).body.get("tools", ())
    return next((t["function"] for t in tools if t["function"]["name"] == "knowledge"), None)


def test_a_base_is_indexed_at_its_first_search_and_is_not_context(project, model, api):
    project.agent(tools=[], resources=[base("./docs", name="Docs", description="Our runbooks")])
    first = project.first_request(trust_workspace=True)
    assert "Docs: Our runbooks" in json.dumps(first.body)
    assert "rollback" not in json.dumps(first.body)
    assert not index_files(project)
    assert texts(project, search("how do I roll back?")) == [ROLLBACK]


@pytest.mark.parametrize(
    ("fields", "enabled", "commands"),
    [
        ({"tools": ["*"]}, None, None),
        ({"tools": ["*"]}, True, ALL),
        ({"tools": ["read"]}, True, None),
        ({"tools": ["Knowledge"]}, None, ALL),
        ({"tools": ["@builtin"], "resources": [base()]}, None, ALL),
        ({"tools": ["read"], "resources": [base()]}, None, {"search", "show"}),
        ({"excludedTools": ["knowledge"], "resources": [base()]}, True, None),
        ({"tools": ["knowledge"], "resources": [base()]}, False, None),
    ],
)
def test_who_gets_which_commands(project, fields, enabled, commands):
    project.configure({} if enabled is None else {"chat.enableKnowledge": enabled})
    project.agent(**fields)
    tool = spec(project)
    assert (tool and set(tool["parameters"]["properties"]["command"]["enum"])) == commands


def test_an_agent_that_does_not_list_the_tool_cannot_change_its_bases(project):
    project.agent(tools=["read"], resources=[base()])
    [result] = project.results_of(knowledge("clear", confirm=True))
    assert result.status == "invalid"


def test_a_search_sees_the_agents_latest_edits(project):
    project.agent(resources=[base()])
    found = project.results_of(
        search("rollback zeppelin"),
        call("fs_write", path="docs/new.md", text="The zeppelin leaves at noon.\n"),
        call("delete_file", path="docs/deploy.md"),
        search("rollback zeppelin"),
    )
    assert found[0].text == ROLLBACK
    assert found[3].text == "docs/new.md:1-1\nThe zeppelin leaves at noon."


def test_hits_of_all_bases_are_one_list_with_pages_and_filters(project):
    for number in range(7):
        project.write(f"wiki/{number}.txt", f"rollback note {number}\n")
    project.agent(resources=[base(), base("docs/deploy.md"), base("wiki", name="Wiki")])
    first, rest, past, one, kind = texts(
        project,
        search("rollback"),
        search("rollback", offset=5),
        search("rollback", offset=8),
        search("rollback", context_id="wiki", limit=20),
        search("rollback", file_type=".md"),
    )
    assert (first.count("wiki/"), first.count(ROLLBACK), rest.count("wiki/")) == (4, 1, 3)
    assert past == "There are no more hits."
    assert (one.count("wiki/"), "docs/" in one) == (7, False)
    assert kind == ROLLBACK


def test_a_base_that_fails_does_not_stop_the_others(project):
    project.agent(resources=[base("gone"), base()])
    both, alone = results(project, search("rollback"), search("rollback", context_id="gone"))
    assert both.text == f"{ROLLBACK}\n\n['gone' was not searched. The source gone does not exist.]"
    assert alone.status == "failed"


def test_the_settings_choose_files_and_chunks_unless_the_base_does(project):
    project.configure({"knowledge.defaultIncludePatterns": ["*.txt"], "knowledge.chunkSize": 3})
    project.agent(resources=[base(name="plain"), base(name="own", include=["*.md"])])
    plain, own = texts(project, *(search("tag minutes", context_id=n) for n in ("plain", "own")))
    for text, place in ((plain, "docs/on-call.txt:1-1"), (own, "docs/deploy.md:7-7")):
        assert text.split()[0] == place
        assert len(text.split()[1:]) <= 3
    project.configure({"knowledge.defaultIncludePatterns": [], "knowledge.maxFiles": 1})
    assert "knowledge.maxFiles" in texts(project, search("tag", context_id="plain"))[0]


def test_best_works_by_keyword_without_the_extra(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    project.agent(resources=[base(indexType="Best")])
    project.model.script(search("rollback"), search("rollback"), "Done.")
    seen = project.converse(trust_workspace=True)
    assert seen.results[0].text.startswith(f"{ROLLBACK}\n\n[Searched by keyword only")
    assert len([notice for notice in seen.notices if "'embeddings' extra" in notice]) == 1


def test_a_slow_index_reports_its_progress(project, monkeypatch):
    project.agent(resources=[base()])
    results(project, search("rollback"))
    project.write("docs/new.md", "zeppelin\n")
    shown = []

    def show(recorder, event):
        recorder.events.append(event)
        if isinstance(event, ToolProgress):
            shown.append(event.tail)
            release()

    monkeypatch.setattr(Recorder, "show", show)
    with busy_index(project) as release:
        assert texts(project, search("zeppelin")) == ["docs/new.md:1-1\nzeppelin"]
    assert shown[0].startswith("Indexing docs: ")


def test_the_model_manages_bases_with_kiros_arguments(project):
    project.agent(tools=["knowledge"], allowedTools=["knowledge"])
    added, found, shown, updated, _, removed, _, cleared, empty = texts(
        project,
        knowledge("add", name="Docs", value="docs"),
        search("rollback"),
        knowledge("status"),
        knowledge("update", path="docs", name="Docs"),
        knowledge("cancel"),
        knowledge("remove", path="./docs/"),
        knowledge("add", name="One", value="docs/deploy.md"),
        knowledge("clear", confirm=True),
        knowledge("show"),
    )
    assert added.startswith("Indexing 'Docs' in the background")
    assert updated.startswith("Indexing 'Docs' in the background")
    assert (found, "2 files, 3 chunks" in shown) == (ROLLBACK, True)
    assert (removed, cleared) == ("Removed 'Docs'.", "Removed 1 knowledge base.")
    assert empty == "The agent dev has no knowledge bases."
    assert not index_files(project)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (search(" "), "needs a 'query'"),
        (search("a", context_id="dosc"), "'docs'"),
        (knowledge("add", name="Note", value="Some text\nto keep"), "the path of a file"),
        (knowledge("add", name="Note", value="Some text"), "does not exist"),
        (knowledge("add", name="Note", value="x" * 5000), "does not exist"),
        (knowledge("add", name="DOCS", value="docs/deploy.md"), "is taken"),
        (knowledge("add", name="Again", value="docs"), "has those files"),
        (knowledge("remove"), "needs 'name'"),
        (knowledge("remove", name="docs"), ".kiro/agents/dev.json"),
        (knowledge("clear"), "'confirm'"),
        (knowledge("cancel", operation_id="12345678"), "No operation"),
    ],
)
def test_a_mistake_gets_its_cause(project, step, words):
    project.agent(resources=[base()])
    [result] = project.results_of(step)
    assert result.status in ("invalid", "failed")
    assert words in result.text


def test_only_changes_ask_unless_a_rule_names_the_tool(project):
    project.agent(resources=[base()])
    changes = [
        knowledge("add", name="One", value="docs/deploy.md"),
        knowledge("remove", name="docs"),
        knowledge("clear", confirm=True),
        *map(knowledge, ("update", "cancel")),
    ]
    found = results(project, search("tag"), knowledge("show"), *changes)
    assert [result.status for result in found] == ["ok"] * 2 + ["refused"] * 5
    project.rules(("deny", "context", "knowledge"))
    assert results(project, search("tag"))[0].status == "refused"


def test_read_rules_hold_for_what_was_indexed_before_them(project):
    project.agent(resources=[base()])
    assert texts(project, search("rollback")) == [ROLLBACK]
    project.rules(("deny", "fs_read", "docs/deploy.md"))
    found, added = project.results_of(
        search("rollback"), knowledge("add", name="One", value="docs/deploy.md")
    )
    assert (found.text, added.status) == ("Nothing was found.", "refused")


@pytest.mark.parametrize(
    ("folder", "source", "status"),
    [
        (".kiro", "~/notes", "refused"),
        (".kiro", "../home/notes", "refused"),
        (".kiro", "link", "refused"),
        ("~/.kiro", "link", "refused"),
        ("~/.kiro", "~/notes", "ok"),
    ],
)
def test_a_workspace_cannot_choose_a_source_outside_itself(project, folder, source, status):
    project.path("link").symlink_to(project.write("~/notes/diary.md", "zeppelin\n").parent)
    project.write(f"{folder}/agents/dev.json", {"tools": [], "resources": [base(source)]})
    [result] = results(project, search("zeppelin"), agent="dev")
    assert result.status == status
    project.rules(("allow", "fs_read", "~/notes/**", "~/notes"))
    assert "diary.md:1-1" in texts(project, search("zeppelin"), agent="dev")[0]


def test_hooks_see_the_call_and_keys_are_masked(project):
    project.write("docs/key.md", f"zeppelin {KEY}\n")
    project.agent(resources=[base()])
    install(project, hook("PreToolUse", RECORD, matcher="knowledge"))
    [text] = texts(project, search("zeppelin"))
    assert ("zeppelin" in text, KEY in text) == (True, False)
    [event] = recorded(project)
    assert event["tool_name"] == "knowledge"
    assert event["tool_input"] == {"command": "search", "query": "zeppelin"}


def test_a_subagent_searches_its_own_bases_under_its_parents_denies(project, model):
    project.write("wiki/open.md", "rollback is open\n")
    project.write("wiki/closed.md", "rollback is closed\n")
    project.agent("helper", tools=[], resources=[base("wiki")])
    deny = {"capability": "fs_read", "effect": "deny", "match": ["wiki/closed.md"]}
    project.agent(resources=[base()], permissions={"rules": [deny]})
    team = Team(model, lead=[ask("helper", "look"), search("rollback")], look=[search("rollback")])
    project.converse("lead", trust_all_tools=True)
    assert team.results("look") == ["wiki/open.md:1-1\nrollback is open"]
    assert team.results("lead")[-1] == ROLLBACK
