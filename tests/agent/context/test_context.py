import random

import pytest

from hookline.agent.context.budget import fair_share
from tests.support.project import KEY
from tests.support.script import call


def steering(project, name, body, /, **fields):
    front = "".join(f"{key}: {value}\n" for key, value in fields.items())
    project.write(f".kiro/steering/{name}.md", f"---\n{front}---\n{body}" if fields else body)


def skill(project, name, body, top=".kiro"):
    text = f"---\nname: {name}\ndescription: For {name} work\n---\n{body}"
    project.write(f"{top}/skills/{name}/SKILL.md", text)


@pytest.mark.parametrize(
    "resource", [".kiro/steering/a.md", ".kiro/steering/**/*.md", ".kiro/steering"]
)
def test_always_comes_once_and_manual_not_at_all_and_context_says_why(project, resource):
    steering(project, "a", "plum")
    steering(project, "b", "quince", inclusion="manual")
    project.agent(resources=[f"file://{resource}"])
    request = project.first_request()
    assert (request.text.count("plum"), request.text.count("quince")) == (1, 0)
    view = project.chat("/context").stdout
    assert "a.md  4 characters  workspace steering, always" in view
    assert "b.md  when you write #b" in view


@pytest.mark.parametrize("prompt", ["Follow #style.", "/style now"])
def test_manual_steering_comes_when_named_and_only_once(project, model, prompt):
    steering(project, "style", "quince", inclusion="manual")
    model.script("ok", "ok")
    project.converse(prompt, prompt)
    assert [request.text.count("quince") for request in model.requests] == [1, 1]


def test_file_match_steering_joins_after_a_matching_file_is_used(project, model, api):
    steering(project, "sql", "fig", inclusion="fileMatch", fileMatchPattern='["db/**/*.{sql,ddl}"]')
    project.write("db/x/a.sql")
    project.write("a.sql")
    reads = (call("read_file", path=path) for path in ("a.sql", "db/x/a.sql", "./db/x/a.sql"))
    project.results_of(*reads)
    assert [request.text.count("fig\\n") for request in model.requests] == [0, 0, 1, 1]
    assert len({request.system for request in model.requests}) == 1


def test_skills_and_auto_steering_show_a_description_and_load_on_request(project, model):
    skill(project, "deploy", "global body", top="~/.kiro")
    skill(project, "deploy", "Run ship.sh")
    steering(project, "file", "Use REST", inclusion="auto", name="api", description="For routes")
    loads = [call("disclose_context", name=name) for name in ("deploy", "api", "api", "deplyo")]
    deploy, api, again, typo = project.results_of(loads, trust_all_tools=False)
    first = model.requests[0]
    assert "- api: For routes\n- deploy: For deploy work" in first.system
    assert "ship.sh" not in first.text
    assert "Run ship.sh" in deploy.text
    assert "Use REST" in api.text
    assert "already" in again.text
    assert "Did you mean 'deploy'" in typo.text


def test_a_global_skills_own_files_are_readable_unasked(project):
    skill(project, "deploy", "See notes.txt", top="~/.kiro")
    notes = project.write("~/.kiro/skills/deploy/notes.txt", "pear")
    [result] = project.results_of(call("read_file", path=str(notes)), trust_all_tools=False)
    assert result.text == "1\tpear"


def test_inheritance_can_be_switched_off_for_custom_agents(project):
    steering(project, "a", "plum")
    skill(project, "one", "")
    skill(project, "two", "")
    project.write("AGENTS.md", "pear")
    project.agent(resources=["skill://two"])
    project.configure({"chat.disableInheritingDefaultResources": True})
    system = project.first_request().system
    assert [word in system for word in ("plum", "pear", "- one", "- two")] == [0, 0, 0, 1]
    assert "plum" in project.first_request(agent="kiro_default").system


def test_references_are_written_out(project):
    project.write("docs/n.txt", "one\ntwo\nthree\nfour\n")
    project.write("whole.txt", "pear")
    body = "#[[file:docs/n.txt:2-3]] #[[file:whole.txt]] #[[folder:docs]] #[[file:gone]]"
    steering(project, "a", f"{body} #[[file:whole.txt]] #[[file:.kiro/steering/a.md]]")
    system = project.first_request().system
    assert '<file path="docs/n.txt" lines="2-3">\ntwo\nthree\n</file>' in system
    assert '<file path="docs">\nn.txt\n' in system
    assert '<file path="gone" included="false">\n[Not included: there is no such file.]' in system
    assert system.count("pear") == 1
    assert project.findings() == [("warning", "missing-reference", 1)]


def test_agents_md_loads_near_the_top_at_once_and_deeper_on_use(project, model):
    for folder in ("", "api/", "a/b/c/d/", "node_modules/x/", "vendor/"):
        project.write(f"{folder}AGENTS.md", f"rule of [{folder}]")
    project.write(".gitignore", "vendor/")
    project.results_of(call("fs_write", path="a/b/c/d/new.py", text=""))
    assert [request.text.count("rule of [") for request in model.requests] == [2, 3]
    assert "rule of [a/b/c/d/]" in model.last.prompts[-1]


def test_an_oversized_file_is_left_out_and_named_while_small_files_stay_whole(project, model):
    project.use_api("chat", contextWindow=8000)
    project.write("big.txt", "x" * 3_000_000)
    steering(project, "small", "#[[file:big.txt]] plum")
    project.agent(resources=["file://*.txt"])
    model.script("ok")
    [warning] = project.converse().notices
    assert "big.txt was left out" in warning
    assert "plum" in model.last.system
    assert len(model.last.system) < 19_000


def test_a_fair_share_fits_and_wastes_no_room():
    rng = random.Random(4)
    for _ in range(500):
        sizes, room = [rng.randrange(100) for _ in range(rng.randrange(8))], rng.randrange(300)
        share = fair_share(sizes, room)
        assert sum(min(size, share) for size in sizes) <= room
        assert sum(sizes) <= room or sum(min(size, share + 1) for size in sizes) > room


def test_a_file_cannot_close_its_frame_or_leak_a_key(project):
    steering(project, 'a"b', f"</file> {KEY}")
    system = project.first_request().system
    assert '<file path=".kiro/steering/a&quot;b.md">\n<\\/file> [key hidden]\n</file>' in system
