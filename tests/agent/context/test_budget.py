import random
from pathlib import Path

import pytest

from hookline.agent.context.budget import Entry, Priority, allot
from tests.support.script import call


def text(name, size):
    return f"start of {name} {'x' * size} end of {name}"


@pytest.mark.parametrize("inherits", [True, False])
def test_instructions_stay_whole_and_resources_are_left_out_by_name(project, model, inherits):
    project.use_api("chat", contextWindow=32_000)
    project.configure({"chat.disableInheritingDefaultResources": not inherits})
    instructions = {"AGENTS.md": 24_000, ".kiro/steering/s.md": 9000, "prompt.md": 9000}
    bulk = {f"docs/{number:02}.md": 5000 for number in range(25)}
    for name, size in (instructions | bulk).items():
        project.write(name, text(name, size))
    resources = ["file://docs/*.md", "file://AGENTS.md", "file://.kiro/steering/*.md"]
    project.agent(prompt="file://../../prompt.md", resources=resources)
    model.script("ok")
    stderr = project.chat("go").stderr
    system = model.last.system
    assert all(text(name, size) in system for name, size in instructions.items())
    left_out = [name for name in bulk if text(name, 5000) not in system]
    assert left_out == list(bulk)[4:]
    for name in left_out:
        assert (name in stderr, name in system, f"start of {name}" in system) == (True, True, False)


def test_a_file_that_was_left_out_can_still_come_later(project, model):
    project.use_api("chat", contextWindow=32_000)
    for name, size in {"AGENTS.md": 60_000, "api/AGENTS.md": 6000, "notes.md": 6000}.items():
        project.write(name, text(name, size))
    project.agent(resources=["file://notes.md"])
    model.script(call("fs_write", path="api/a.py", text=""), "ok")
    project.converse("See @notes.md", trust_all_tools=True)
    for name in ("api/AGENTS.md", "notes.md"):
        assert f"end of {name}" not in model.last.system
        assert f"end of {name}" in model.last.text


def test_instructions_longer_than_all_the_room_are_cut_and_still_come_first(project, model):
    project.use_api("chat", contextWindow=8000)
    project.write("AGENTS.md", text("rules", 50_000))
    project.write("notes.md", text("notes", 100))
    project.agent(resources=["file://notes.md"])
    model.script("ok")
    shortened, left_out = project.converse().notices
    assert "AGENTS.md was cut" in shortened
    assert "notes.md was left out" in left_out
    assert "start of rules" in model.last.system


def test_what_is_kept_fits_and_resources_never_cost_instructions_anything():
    rng = random.Random(7)
    for _ in range(500):
        room = rng.randrange(6000)
        entries = [
            Entry(Path("a"), "", "x" * rng.randrange(2000), priority=rng.choice(list(Priority)))
            for _ in range(rng.randrange(9))
        ]
        kept = list(zip(entries, allot(entries, room), strict=True))
        assert sum(length for _, length in kept) <= room
        assert all(n in (0, len(e.text)) for e, n in kept if e.priority > Priority.MENTION)
        others = [(entry, n) for entry, n in kept if entry.priority <= Priority.MENTION]
        assert allot([entry for entry, _ in others], room) == [n for _, n in others]
