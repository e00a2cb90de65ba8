"""Skills, prompts and steering files that have the name of a built-in command."""

import asyncio

import pytest

from tests.support.editor import editing


@pytest.fixture(autouse=True)
def documents(project):
    skill = "---\nname: goal\ndescription: Sets goals\n---\nMY GOAL"
    project.write("~/.kiro/skills/goal/SKILL.md", skill)
    project.write("~/.kiro/steering/undo.md", "---\ninclusion: manual\n---\nMY UNDO")
    project.write("~/.kiro/prompts/Reply.md", "MY REPLY to ${1}")
    project.write("~/.kiro/prompts/review.md", "MY REVIEW")
    project.write("~/.kiro/steering/review.md", "---\ninclusion: manual\n---\nMY CHECKLIST")


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("/skill:goal", "MY GOAL"),
        ("/steering:undo", "MY UNDO"),
        ("/Prompt:Reply Ann", "MY REPLY to Ann"),
        ("/prompt:review", "MY REVIEW"),
        ("/steering:review", "MY CHECKLIST"),
    ],
)
def test_the_kind_before_the_name_runs_it(project, typed, sent):
    assert sent in project.first_request(typed).text


def test_the_command_and_the_help_say_how(project):
    seen = project.converse("/goal", "/usage", "/help")
    assert [text for text in seen.notices if "built-in" in text] == [
        "/goal is a built-in command. For your skill of that name, write /skill:goal."
    ]
    assert "/prompt:reply  /review" in seen.outcome


def test_an_editor_is_offered_both(project, model):
    async def talk():
        async with editing(project) as editor:
            session = await editor.new(project)
            await editor.say(session, "/skill:goal")
            assert await editor.say(session, "/goal --max 1 win") == "max_turn_requests"
            return editor

    model.script("Done.", "Not yet.")
    editor = asyncio.run(talk())
    offered = editor.of("available_commands_update")[-1].available_commands
    assert {"goal", "skill:goal", "prompt:reply"} <= {command.name for command in offered}
    assert "MY GOAL" in model.requests[0].text
