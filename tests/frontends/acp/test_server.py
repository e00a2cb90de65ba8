import asyncio
from pathlib import Path

import acp
import pytest
from acp import schema

from hookline.core.frontend import Option, Question
from hookline.frontends.acp.editor import EditorFrontend
from hookline.frontends.acp.paths import EditorPaths
from tests.support.editor import editing
from tests.support.project import KEY, is_running, until
from tests.support.script import Say, bash, call
from tests.support.servers import stub
from tests.support.team import Team
from tests.support.window import Windowed


def test_an_edit_with_an_approval_a_cancel_and_a_reload(project, model):
    project.write("a.py", "old\n")
    model.extensions.add("reasoning_content")
    steps = [
        call("todo_list", tasks=[{"text": "Edit"}]),
        call("fs_write", path="a.py", text="new\n"),
    ]
    model.script(
        Say("Editing.", steps, reasoning="Hm."),
        "Done.",
        bash("echo $$ >p; mv p pid; sleep 600"),
        "Yes.",
    )

    async def scenario():
        async with editing(project, answers=["Allow once", "Trust for this session: *"]) as editor:
            session = await editor.new(project)
            assert await editor.say(session, "edit it") == "end_turn"
            [(asked, options)] = editor.requests
            assert (asked.content[1].old_text, asked.content[1].new_text) == ("old\n", "new\n")
            assert {option.kind for option in options} == {
                "allow_once",
                "allow_always",
                "reject_once",
            }
            assert editor.text() == "Editing.Done.\n\nChanged 1 file (+1 -1): a.py\n\n"
            assert editor.text("agent_thought_chunk") == "Hm."
            assert editor.of("plan")[0].entries[0].content == "Edit"
            assert editor.of("tool_call_update")[-1].content[-1].type == "diff"

            editor.answers = ["Allow once"]
            turn = asyncio.create_task(editor.say(session, "wait"))
            await until(project.path("pid").exists)
            await editor.agent.cancel(session_id=session.session_id)
            assert await turn == "cancelled"
            assert not is_running(int(project.read("pid")))

        async with editing(project) as editor:
            [listed] = (await editor.agent.list_sessions(cwd=str(project.root))).sessions
            assert (listed.session_id, listed.title) == (session.session_id, "edit it")
            await editor.agent.load_session(
                cwd=str(project.root), session_id=listed.session_id, mcp_servers=[]
            )
            assert editor.text("user_message_chunk") == "edit itwait"
            assert len(editor.of("tool_call")) == 3
            await editor.say(session, "still there?")
            assert editor.text() == "Editing.Done.Yes."

    asyncio.run(scenario())
    assert project.read("a.py") == "new\n"
    assert model.last.prompts == ["edit it", "wait", "still there?"]


def test_trust_modes_commands_attachments_and_the_clients_servers(project, model):
    project.agent(allowedTools=["@tool"], includeMcpJson=True)
    project.write("my notes", "plum")
    entry = stub("tool", "ping")
    server = schema.McpServerStdio(
        name="tool", command=entry["command"], args=entry["args"], env=[]
    )
    model.script(call("mcp_tool_ping"), "Done.", "Planned.")

    async def scenario():
        async with editing(project, answers=["Do not", "Trust it for this"]) as editor:
            session = await editor.new(project, mcp_servers=[server])
            assert [mode.id for mode in session.modes.available_modes] == [
                "dev",
                "kiro_default",
                "kiro_planner",
            ]
            with pytest.raises(acp.RequestError, match="not trusted"):
                await editor.say(session, "go")
            uri, text = project.path("my notes").as_uri(), {"uri": "zed:///a", "text": "pear"}
            link = schema.ResourceContentBlock(type="resource_link", name="notes", uri=uri)
            embedded = schema.EmbeddedResourceContentBlock(type="resource", resource=text)
            await editor.say(session, "see", link, embedded)
            assert all(word in model.last.text for word in ("plum", "pear", "tool ran ping"))
            await editor.agent.set_session_mode(
                session_id=session.session_id, mode_id="kiro_planner"
            )
            await editor.say(session, "plan")
            await editor.say(session, "/agent swap dev")
            assert "fs_write" not in model.last.tools
            assert editor.of("current_mode_update")[0].current_mode_id == "dev"
            assert "compact" in [
                c.name for c in editor.of("available_commands_update")[-1].available_commands
            ]

    asyncio.run(scenario())


def test_sessions_work_at_once_and_a_cancel_ends_a_question(project, model):
    waits = "touch {}; until test -e {}; do sleep 0.02; done"
    Team(
        model,
        one=[bash(waits.format("a", "b"))],
        two=[bash(waits.format("b", "a"))],
        three=[call("fs_write", path="c", text="")],
    )

    async def scenario():
        async with editing(project, "--trust-tools", "shell", answers=[None]) as editor:
            one, two, three = [await editor.new(project) for _ in range(3)]
            asking = asyncio.create_task(editor.say(three, "three"))
            assert (
                await asyncio.gather(editor.say(one, "one"), editor.say(two, "two"))
                == ["end_turn"] * 2
            )
            await until(lambda: editor.requests)
            await editor.agent.cancel(session_id=three.session_id)
            assert await asking == "cancelled"
            assert not project.path("c").exists()

    asyncio.run(scenario())


def test_a_client_keeps_its_id_through_a_fork(project, model):
    project.configure({"compaction.mode": "fork"})
    Windowed(model, 10**6)

    async def scenario():
        async with editing(project) as editor:
            session = await editor.new(project)
            for text in ("a", "b", "c", "/compact", "after"):
                await editor.say(session, text)
            await editor.agent.load_session(
                cwd=str(project.root), session_id=session.session_id, mcp_servers=[]
            )
            await editor.say(session, "again")

    asyncio.run(scenario())
    assert model.last.prompts[-2:] == ["after", "again"]
    assert "SUMMARY-1." in model.last.text


def test_a_thread_is_never_lost_and_a_key_never_shown(project, model):
    project.write("k.txt", f"{KEY}\nold\n")
    model.script(call("str_replace", path="k.txt", oldStr="old", newStr="new"), "Done.")

    async def scenario():
        async with editing(project, answers=["Allow once"]) as editor:
            session = await editor.new(project)
            place = {"cwd": str(project.root), "session_id": session.session_id, "mcp_servers": []}
            await editor.agent.load_session(**place)
            for command in ("/chat\nnew", "/sessions", "/tangent"):
                with pytest.raises(acp.RequestError, match="own list"):
                    await editor.say(session, command)
            await editor.say(session, "edit")
            await editor.agent.load_session(**place)
            return editor

    editor = asyncio.run(scenario())
    assert KEY not in f"{editor.updates}{editor.requests}"
    replayed = editor.of("tool_call")[-1]
    assert (replayed.title, replayed.kind) == ("Edit k.txt", "edit")


def test_a_question_has_typed_options_and_its_default_comes_first():
    class Client:
        async def session_update(self, **_):
            pass

        async def request_permission(self, options, **_):
            self.offered = [(option.name, option.kind) for option in options]
            outcome = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
            return schema.RequestPermissionResponse(outcome=outcome)

    async def scenario():
        client = Client()
        editor = EditorFrontend(client, "session", EditorPaths(Path("/")))
        options = (Option("Stop asking", "accept_always"), Option("Ja"), Option("Nein", "decline"))
        assert await editor.choose(Question("Weiter?", options, default=2)) == 2
        assert client.offered == [
            ("Nein", "reject_once"),
            ("Stop asking", "allow_always"),
            ("Ja", "allow_once"),
        ]
        editor.close()

    asyncio.run(scenario())
