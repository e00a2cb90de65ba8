"""`/knowledge`, and the store in which an agent's bases last."""

import asyncio
import json
import re
import threading

import pytest

from hookline.core.errors import HooklineError
from hookline.core.threads import Cancellation
from hookline.tools.knowledge.index import Index
from hookline.tools.knowledge.sources import Source
from tests.support.editor import editing
from tests.support.knowledge_agent import (
    ROLLBACK,
    base,
    busy_index,
    index_files,
    search,
    write_docs,
)
from tests.support.project import KEY, until

ADD = "/knowledge add --name Docs --path docs"
KIROS = "~/.kiro/knowledge_bases/{}/contexts.json"


@pytest.fixture(autouse=True)
def docs(project):
    write_docs(project)


def run(project, *typed, **options):
    return project.converse(*typed, trust_workspace=True, **options).outcome


def names(project, **options):
    return re.findall(r"(?m)^(.+) \([0-9a-f]{8}\): ", run(project, "/knowledge", **options))


def kiros(name, path, **fields):
    return {"id": name, "name": name, "source_path": str(path), "embedding_type": "Fast", **fields}


@pytest.mark.parametrize(
    "arguments",
    [
        "--name 'My docs' --path docs --include *.md --include *.txt --exclude on-*",
        '-p ./docs/ -n "My docs" --exclude=*.txt --index-type FAST',
        "'My docs' --index-type Fast docs/deploy.md",
    ],
)
def test_a_base_is_added_and_lasts(project, arguments):
    assert run(project, f"/knowledge add {arguments}") == "'My docs' is up to date: 1 file indexed."
    assert run(project, "/knowledge search what's a \"rollback page") == ROLLBACK
    assert "1 file, 2 chunks" in run(project, "/knowledge show")
    assert run(project, "/knowledge rm 'my docs'") == "Removed 'My docs'."
    assert (names(project), index_files(project)) == ([], [])


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("add docs", "--name NAME --path PATH"),
        ("add a docs more", "--name NAME --path PATH"),
        ("add a 'docs", "No closing quotation"),
        ("add a docs --index-type slow", "Fast or Best"),
        ("add a gone", "does not exist"),
        ("add ' ' docs", "needs a name"),
        ("add a\udcff docs", "valid UTF-8"),
        ("search", "search QUERY"),
        ("search tag", "no knowledge bases"),
        ("remove", "remove NAME"),
        ("remove ''", "remove NAME"),
        ("update gone", "no knowledge base 'gone'"),
        ("clear", "--yes"),
    ],
)
def test_a_mistake_gets_its_cause_and_adds_nothing(project, typed, words):
    with pytest.raises(HooklineError, match=words):
        run(project, f"/knowledge {typed}")
    assert names(project) == []


def test_the_model_is_told_of_a_base_only_while_it_is_there(project, model):
    model.script("ok", "ok", "ok")
    run(project, "one", ADD, "two", "/knowledge remove docs", "three")
    assert ["knowledge" in request.tools for request in model.requests] == [False, True, False]


def test_a_swap_changes_the_store(project):
    project.write(".kiro/agents/other.json", {"tools": []})
    assert "no knowledge bases" in run(project, ADD, "/agent swap other", "/knowledge")
    assert (names(project), names(project, agent="other")) == (["Docs"], [])


def test_only_a_built_in_agents_bases_follow_the_user(project):
    project.write(".kiro/agents/dev.json", {"tools": []})
    run(project, ADD, "/agent swap dev", ADD)
    project.root = project.root.with_name("elsewhere")
    project.write(".kiro/agents/dev.json", {"tools": []})
    assert (names(project), names(project, agent="dev")) == (["Docs"], [])


def test_clear_asks_first_and_keeps_the_agents_resources(project):
    project.agent(resources=[base("docs/deploy.md")])
    run(project, ADD, "/knowledge update")
    run(project, "/knowledge clear", answers=[1])
    assert (names(project), len(index_files(project))) == (["deploy.md", "Docs"], 2)
    run(project, "/knowledge clear", answers=[0])
    assert (names(project), index_files(project)) == (["deploy.md"], [])


def test_indexing_runs_in_the_background_and_tells_of_its_end(project):
    project.write("docs/blob.bin", b"\0\1\2")
    seen = project.converse(ADD, "/knowledge search rollback", answers=[])
    assert seen.outcome == ROLLBACK
    assert seen.notices == [
        "'Docs' is up to date: 2 files indexed.\n  Skipped docs/blob.bin: it is not text."
    ]


def test_an_operation_is_cancelled_and_the_base_goes_on(project):
    run(project, ADD)
    project.write("docs/new.md", "zeppelin\n")
    project.path("docs/on-call.txt").unlink()  # Dropping it needs the lock before any file is read.
    with busy_index(project) as release:

        def cancel(conversation):
            [job] = conversation.services.indexer._jobs.values()
            threading.Thread(target=lambda: (job._cancellation.wait(), release())).start()
            return f"/knowledge cancel {job.id}"

        seen = project.converse("/knowledge update", cancel, answers=[])
    assert (seen.outcome, seen.notices) == ("Stopped indexing 'Docs'. Its next search goes on.", [])
    assert "docs/new.md" in run(project, "/knowledge search zeppelin")


def test_an_update_never_writes_the_list_so_a_kill_cannot_lose_a_base(project):
    run(project, ADD)
    [store] = project.path("~/.hookline/knowledge").glob("*/bases.json")
    before = store.stat()
    project.write("docs/new.md", "zeppelin\n")
    assert run(project, "/knowledge update docs") == "'Docs' is up to date: 1 file indexed."
    assert (store.stat().st_ino, store.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_search_masks_keys(project):
    project.write("docs/key.md", f"zeppelin {KEY}\n")
    found = run(project, ADD, "/knowledge search zeppelin")
    assert ("zeppelin" in found, KEY in found) == (True, False)


def test_a_broken_list_is_named_and_left_as_it_is(project):
    run(project, ADD)
    [store] = project.path("~/.hookline/knowledge").glob("*/bases.json")
    store.write_text("{")
    with pytest.raises(HooklineError, match=r"bases\.json.*Correct the file"):
        run(project, "/knowledge add One docs/deploy.md")
    assert store.read_text() == "{"


def test_kiros_bases_are_taken_over_once(project):
    entries = {
        "a": kiros("Docs", project.path("docs"), include_patterns=["*.md"], item_count=3),
        "b": kiros("Text", "") | {"source_path": None},
        "c": kiros("Pages", project.path("docs/on-call.txt")),
    }
    written = "\ufeff" + json.dumps(entries, indent=2).replace("\n", "\r\n")
    file = project.write(KIROS.format("kiro_cli_default"), written)
    assert run(project, "/knowledge remove Pages", "/knowledge search rollback page") == ROLLBACK
    assert (names(project), file.read_bytes()) == (["Docs"], written.encode())
    file.unlink()
    assert names(project) == ["Docs"]


def test_a_workspaces_agent_takes_over_only_what_is_in_the_workspace(project):
    project.agent(resources=[base("docs/deploy.md", name="Declared")])
    entries = {
        "a": kiros("Synced", project.path("docs/deploy.md")),
        "b": kiros("Here", project.path("docs")),
        "c": kiros("There", project.path("~/other-project/docs")),
    }
    project.write(KIROS.format("dev_0123456789abcdef"), entries)
    project.write(KIROS.format("dev_ops_0123456789abcdef"), {"d": kiros("Ops", project.root)})
    assert names(project) == ["Declared", "Here"]


@pytest.mark.parametrize("text", ['{"a": {"name', '{"a": {"name": 1}}', b"\xff" * 9])
def test_a_broken_file_of_kiros_is_named_and_the_run_goes_on(project, model, text):
    project.write(KIROS.format("kiro_cli_default"), text)
    model.script("ok")
    seen = project.converse()
    assert (seen.outcome.answer, "contexts.json" in seen.notices[0]) == ("ok", True)


def test_the_setting_switches_the_command_off(project):
    project.configure({"chat.enableKnowledge": False})
    with pytest.raises(HooklineError, match=r"chat\.enableKnowledge"):
        run(project, "/knowledge")


def test_an_update_says_what_changed(project):
    run(project, ADD)
    assert run(project, "/knowledge update") == "'Docs' is up to date: nothing new to index."
    project.path("docs/on-call.txt").unlink()
    assert run(project, "/knowledge update") == "'Docs' is up to date: 1 file dropped."


def test_a_base_that_was_stopped_halfway_shows_how_far_it_is(project):
    run(project, ADD)
    [file] = index_files(project)
    file.unlink()
    index, stop = Index(file, Source(path=project.path("docs"))), Cancellation()
    index.update(lambda *_: set(), stop, lambda *_: stop.set())
    assert "1 file so far. Its next search indexes the rest." in run(project, "/knowledge show")


def test_an_editor_adds_a_base_hears_of_skipped_files_and_sees_a_search(project, model):
    project.write("docs/blob.bin", b"\0\1\2")
    model.script(search("rollback"), "Done.")

    async def use():
        async with editing(project) as editor:
            session = await editor.new(project)
            await editor.say(session, ADD)
            await until(lambda: "Skipped docs/blob.bin: it is not text." in editor.text())
            await editor.say(session, "/knowledge search rollback")
            await editor.say(session, "go")
        return editor

    editor = asyncio.run(use())
    assert ROLLBACK in editor.text()
    assert [call.kind for call in editor.of("tool_call")] == ["search"]
