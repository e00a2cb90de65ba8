import asyncio
import base64
import io

import acp
import PIL.Image
import pytest
from acp import schema

from tests.support.editor import editing
from tests.support.project import until
from tests.support.script import Say, bash, call
from tests.support.window import Windowed


def values(holder):
    return {option.id: option.current_value for option in holder.config_options}


def diffs(editor):
    blocks = (block for update in editor.of("tool_call_update") for block in update.content or ())
    return [(b.path, b.old_text, b.new_text) for b in blocks if b.type == "diff"]


def calls(editor):
    return [(c.title, c.kind, [at.path for at in c.locations]) for c in editor.of("tool_call")]


async def pick(editor, session, option, value):
    answer = await editor.agent.set_config_option(
        session_id=session.session_id, config_id=option, value=value
    )
    return values(answer)


async def load(editor, project, session):
    editor.updates.clear()
    return await editor.agent.load_session(
        cwd=str(project.root), session_id=session.session_id, mcp_servers=[]
    )


def test_the_pickers_work_before_between_and_during_turns(project, model):
    model.script("One.", bash("touch began; until test -e go; do sleep 0.02; done"), "Two.", "3.")

    async def scenario():
        async with editing(project, "--trust-all-tools") as editor:
            session = await editor.new(project)
            categories = [option.category for option in session.config_options]
            assert categories == ["mode", "model", "thought_level"]
            provider = values(session)["model"].partition(":")[0]
            assert (await pick(editor, session, "model", f"{provider}:a"))["model"].endswith(":a")
            assert (await pick(editor, session, "effort", "high"))["effort"] == "high"
            for option, value in (("effort", "huge"), ("model", " "), ("mode", "x"), ("y", "z")):
                with pytest.raises(acp.RequestError):
                    await pick(editor, session, option, value)
            await editor.say(session, "one")
            await pick(editor, session, "model", f"{provider}:b")
            turn = asyncio.create_task(editor.say(session, "two"))
            await until(project.path("began").exists)
            assert (await pick(editor, session, "model", f"{provider}:c"))["model"].endswith(":c")
            project.write("go", "")
            await turn
            await editor.say(session, "three")
            await editor.say(session, "/effort low")
            assert values(editor.of("config_option_update")[-1])["effort"] == "low"
            assert (await pick(editor, session, "effort", "default"))["effort"] == "default"
            assert values(await load(editor, project, session))["model"] == f"{provider}:c"

    asyncio.run(scenario())
    assert [request.body["model"] for request in model.requests] == ["a", "b", "b", "c"]


def test_a_loaded_thread_has_the_calls_diffs_and_attachments_that_it_had(project, model):
    a, b = str(project.write("a.py", "one\ntwo\n")), str(project.write("b.py", "gone\n"))
    steps = [
        call("read_file", path="a.py", offset=1),
        call("grep_search", query="two"),
        call("str_replace", path="a.py", oldStr="two", newStr="three"),
        call("str_replace", path="a.py", oldStr="three", newStr="four"),
        call("delete_file", path="b.py"),
    ]
    model.extensions.add("reasoning_content")
    model.script(Say("Editing.", steps, reasoning="Hm."), "Done.")
    PIL.Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    resource = {"uri": "zed:///a?x&y", "text": "a </attached> b"}
    attached = [
        schema.EmbeddedResourceContentBlock(type="resource", resource=resource),
        schema.ImageContentBlock(type="image", mime_type="image/png", data=data),
    ]

    async def scenario():
        async with editing(project, "--trust-all-tools") as editor:
            session = await editor.new(project)
            await editor.say(session, "edit it", *attached)
            live = calls(editor), diffs(editor)
            assert [(kind, paths) for _, kind, paths in live[0]] == [
                ("read", [a]),
                ("search", []),
                ("edit", [a]),
                ("edit", [a]),
                ("delete", [b]),
            ]
            assert editor.of("tool_call")[0].locations[0].line == 2
            assert [u.locations[0].line for u in editor.of("tool_call_update") if u.locations] == [
                2,
                2,
            ]
            assert live[1][1] == (a, "one\nthree\n", "one\nfour\n")
            project.write("a.py", "changed since\n")
            await load(editor, project, session)
            assert (calls(editor), diffs(editor)) == live
            assert [u.content for u in editor.of("user_message_chunk")][1:] == attached
            assert editor.text("agent_thought_chunk") == "Hm."
            assert editor.of("session_info_update")[0].title == "edit it"

    asyncio.run(scenario())


def test_output_is_shown_while_a_command_runs(project, model):
    model.script(bash("seq 50000; until test -e go; do sleep 0.02; done; echo end"), "Done.")

    async def scenario():
        async with editing(project, "--trust-all-tools") as editor:

            def running():
                updates = editor.of("tool_call_update")
                return [u.content[0].content.text for u in updates if u.content]

            turn = asyncio.create_task(editor.say(await editor.new(project), "count"))
            await until(lambda: any("50000" in text for text in running()))
            assert {update.status for update in editor.of("tool_call_update")} == {"in_progress"}
            project.write("go", "")
            await turn
            assert editor.of("tool_call_update")[-1].status == "completed"

    asyncio.run(scenario())


@pytest.mark.parametrize("compaction", [{}, {"compaction.mode": "fork"}])
def test_usage_title_resume_and_delete(project, model, compaction):
    project.configure({"models": {"mock:m": {"contextWindow": 200_000}}, **compaction})
    Windowed(model, 10**6)
    long = "word " * 8000 + "end"

    async def scenario():
        async with editing(project) as editor:
            session = await editor.new(project)
            ids = {"session_id": session.session_id}
            for text in ("a", long, long, long, "/compact", "d"):
                await editor.say(session, text)
            assert [update.title for update in editor.of("session_info_update")] == ["a"]
            usage = editor.of("usage_update")[-1]
            assert 0 < usage.used < usage.size == 200_000
            await load(editor, project, session)
            assert editor.text("user_message_chunk") == f"a{long * 3}d"

            editor.updates.clear()
            resumed = await editor.agent.resume_session(cwd=str(project.root), **ids)
            assert values(resumed) == values(session)
            assert not editor.of("user_message_chunk")
            await editor.say(session, "e")
            assert model.last.prompts[-2:] == ["d", "e"]

            for _ in range(2):
                await editor.agent.delete_session(**ids)
            listed = (await editor.agent.list_sessions(cwd=str(project.root))).sessions
            assert session.session_id not in [each.session_id for each in listed]
            with pytest.raises(acp.RequestError, match="no session"):
                await editor.agent.resume_session(cwd=str(project.root), **ids)

    asyncio.run(scenario())


def test_a_patch_and_another_agents_tool_name_are_loaded_as_they_were(project, model):
    patch = "*** Begin Patch\n*** Add File: b\n+b\n*** Add File: c\n+c\n*** End Patch"
    model.script(call("grep", pattern="x"), call("apply_patch", patch=patch), "Done.")

    async def scenario():
        async with editing(project, "--trust-all-tools") as editor:
            session = await editor.new(project)
            await editor.say(session, "go")
            live = diffs(editor)
            await load(editor, project, session)
            assert calls(editor)[0] == ("Search for x", "search", [])
            assert diffs(editor) == live == [(str(project.path(n)), None, f"{n}\n") for n in "bc"]

    asyncio.run(scenario())
