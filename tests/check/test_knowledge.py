"""Knowledge bases in `resources`, as `check` and real agents have them."""

import json
import sys

import pytest

from tests.support.knowledge_agent import base, search, write_docs


@pytest.mark.parametrize(
    ("fields", "is_reported"),
    [
        ({"resources": [base("./docs"), base("docs/deploy.md"), base(".")]}, False),
        ({"resources": [base("gone")]}, True),
        ({"resources": [base("docs/*.md")]}, True),
        ({"resources": [base() | {"source": "s3://bucket/docs"}]}, True),
        ({"resources": [base()], "excludedTools": ["knowledge"]}, True),
    ],
)
def test_a_base_that_cannot_be_searched_is_reported(project, fields, is_reported):
    write_docs(project)
    project.agent(**fields)
    codes = [code for _, code, _ in project.findings() if code != "v2-ignores"]
    assert codes == (["knowledge-base"] if is_reported else [])


@pytest.mark.parametrize("written", ["Fast", "fast", "Best", "best"])
def test_both_of_kiros_spellings_of_the_index_type_are_right(project, written):
    project.write("~/.kiro/settings/cli.json", {"knowledge.indexType": written})
    assert project.findings() == []


def test_every_real_base_is_searched(project, corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    count = 0
    for file in sorted(corpus.glob("agents/*/*.json")):
        if b'"knowledgeBase"' not in file.read_bytes():
            continue
        written = json.loads(file.read_bytes())
        entries = [entry for entry in written["resources"] if isinstance(entry, dict)]
        paths = [entry["source"].removeprefix("file://") for entry in entries]
        for path in paths:
            project.write(path if path.endswith(".md") else f"{path}/a.md", "zeppelin\n")
        project.agent(tools=[], resources=entries)  # Its hooks and servers must not run.
        assert project.findings() == []
        searches = [search("zeppelin", context_id=entry["name"]) for entry in entries]
        for result in project.results_of(searches):
            assert ".md:1-1\nzeppelin" in result.text, file
            count += 1
    assert count == 58
