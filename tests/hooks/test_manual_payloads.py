"""The payloads in the manual are the ones that hooks really receive."""

import json
import re
from pathlib import Path
from typing import get_args

from hookline.kiro.hooks.triggers import LEGACY_NAMES, Trigger
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.script import call

PAGE = Path(__file__).parents[2] / "docs/hook-payloads.md"
ID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def first_of_each_event(payloads, project):
    """The ids and the two folders differ from run to run, so they are made equal."""
    text = re.sub(ID, "ID", json.dumps(payloads))
    text = text.replace(str(project.root), "/home/me/shop").replace(str(project.home), "/home/me")
    return {payload["hook_event_name"]: payload for payload in reversed(json.loads(text))}


def test_the_manual_shows_the_whole_payload_of_every_trigger(project, model):
    project.agent(hooks={name: [{"command": RECORD}] for name in LEGACY_NAMES.values()})
    install(project, *(hook(trigger, RECORD, name=trigger) for trigger in get_args(Trigger)))
    project.write(".kiro/specs/cart/tasks.md", "- [ ] 1. Add a cart\n")
    model.script(
        call("fs_write", path="notes.md", text="Hello\n"),
        call("delete_file", path="notes.md"),
        call("invoke_sub_agent", name="kiro_planner", prompt="Review the plan"),
        "It looks right.",
        "Done.",
        *["word " * 20_000] * 2,
        "The user asked for notes.",
        call("report_task_outcome", status="done", reason="It works."),
        "Added.",
    )
    prompts = ("Write the notes", "More", "More", "/compact", "/spec run cart", "/hooks run Manual")
    project.converse(*prompts, answers=[True] * 3, trust_workspace=True)

    blocks = re.findall(r"(?s)```json\n(.*?)```", PAGE.read_text())
    shown = first_of_each_event(list(map(json.loads, blocks)), project)
    assert shown.keys() == {*get_args(Trigger), *LEGACY_NAMES.values()}
    assert len(blocks) == len(shown)
    assert shown == first_of_each_event(recorded(project), project)
