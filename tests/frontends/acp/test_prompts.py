import asyncio
import base64

import acp
import pytest
from acp import schema

from hookline.core.messages import Image
from hookline.frontends.acp.prompts import message_of
from tests.support.apis.chat import chunk
from tests.support.editor import editing
from tests.support.project import until
from tests.support.script import Stream, bash

PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 27>> stream
BT /F 9 Tf (quince) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF
"""


def link(uri):
    return schema.ResourceContentBlock(type="resource_link", name="a", uri=uri)


def blob(name, data):
    resource = {"uri": f"file:///{name}", "blob": base64.b64encode(data).decode()}
    return schema.EmbeddedResourceContentBlock(type="resource", resource=resource)


@pytest.mark.parametrize("ending", ["#L2:3", "#L2-3", "#L2-L3", "?symbol=f#L2:3", "#L3C1-L2C9"])
def test_every_spelling_of_a_line_range(ending):
    assert message_of([link(f"file:///a%20b{ending}")], print)[0] == '@"/a b":2-3'


def test_an_image_is_known_by_its_bytes_and_a_damaged_one_costs_only_itself():
    gif, warnings = base64.b64encode(b"GIF89a").decode(), []
    pasted = [
        schema.ImageContentBlock(type="image", mime_type="image/jpg", data=data)
        for data in (gif, "!x")
    ]
    _, attached = message_of([blob("a", b"GIF89a"), *pasted], warnings.append)
    assert attached[:2] == [Image("image/gif", gif)] * 2
    assert warnings == ["An attachment is left out: only text, images and PDFs can be read."]


def test_a_range_and_a_pdf_reach_the_model_and_other_files_cost_only_themselves(project, model):
    uri = project.write("a.txt", "apple\npear\nplum\nfig\n").as_uri()
    blocks = [link(f"{uri}#L2:3"), blob("a.pdf", PDF), blob("b.pdf", PDF[:30]), blob("c", b"\0")]
    model.script("Seen.")

    async def scenario():
        async with editing(project) as editor:
            assert await editor.say(await editor.new(project), "see", *blocks) == "end_turn"
            assert "b.pdf is left out: the PDF is damaged" in editor.text()
            assert "file:///c is left out" in editor.text()

    asyncio.run(scenario())
    assert r"pear\nplum" in model.last.text
    assert "apple" not in model.last.text
    assert "quince" in model.last.text


def test_a_mode_is_set_during_a_turn_and_a_prompt_follows_a_cancel_at_once(project, model):
    model.script(bash("touch began; sleep 600"), "Planned.")

    async def scenario():
        async with editing(project, "--trust-all-tools") as editor:
            session = await editor.new(project)
            first = asyncio.create_task(editor.say(session, "wait"))
            await until(project.path("began").exists)
            place = {"session_id": session.session_id}
            await editor.agent.set_session_mode(**place, mode_id="kiro_planner")
            with pytest.raises(acp.RequestError, match="still working"):
                await editor.say(session, "too early")
            await editor.agent.cancel(**place)
            assert await editor.say(session, "plan") == "end_turn"
            assert await first == "cancelled"
            assert not editor.of("current_mode_update")

    asyncio.run(scenario())
    assert model.last.prompts == ["wait", "plan"]
    assert "fs_write" not in model.last.tools


def test_the_last_mode_set_during_a_turn_takes_over_when_the_turn_has_ended(project, model):
    model.script(bash("touch began; while [ -e began ]; do sleep 0.1; done"), "Done.", "Planned.")

    async def scenario():
        async with editing(project, "--trust-all-tools") as editor:
            session = await editor.new(project)
            first = asyncio.create_task(editor.say(session, "wait"))
            await until(project.path("began").exists)
            place = {"session_id": session.session_id}
            for mode in ("kiro_default", "kiro_planner"):
                await editor.agent.set_session_mode(**place, mode_id=mode)
            with pytest.raises(acp.RequestError, match="nobody"):
                await editor.agent.set_session_mode(**place, mode_id="nobody")
            project.path("began").unlink()
            assert await first == await editor.say(session, "plan") == "end_turn"
            assert not editor.of("current_mode_update")

    asyncio.run(scenario())
    assert ["fs_write" in request.tools for request in model.requests] == [True, True, False]


def test_a_refused_prompt_is_never_sent_again(project, model):
    choice = {"index": 0, "delta": {"content": "No."}, "finish_reason": "content_filter"}
    model.script("One.", Stream([{"choices": [choice]}, b"data: [DONE]\n\n"]), "Two.", "Three.")

    async def scenario():
        async with editing(project) as editor:
            session = await editor.new(project)
            await editor.say(session, "first")
            assert await editor.say(session, "bad") == "refusal"
            await editor.say(session, "second")
            assert model.last.prompts == ["first", "second"]
            await editor.agent.load_session(
                cwd=str(project.root), session_id=session.session_id, mcp_servers=[]
            )
            await editor.say(session, "third")
            [listed] = (await editor.agent.list_sessions()).sessions
            assert (listed.cwd, listed.title) == (str(project.root), "first")

    asyncio.run(scenario())
    assert model.last.prompts == ["first", "second", "third"]


def test_skills_and_saved_prompts_are_commands_before_the_first_prompt(project):
    project.write(".kiro/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships.\n---\nGo.")
    project.write(".kiro/prompts/audit.md", "Audit it.")

    async def scenario():
        async with editing(project) as editor:
            await editor.new(project)
            await until(lambda: editor.of("available_commands_update"))
            return editor.of("available_commands_update")[0].available_commands

    assert {"ship", "audit"} <= {command.name for command in asyncio.run(scenario())}


@pytest.mark.parametrize("settings", [None, {}])
def test_a_missing_key_asks_for_authentication(project, model, settings):
    model.script("Hello.")
    del project.environ["MOCK_KEY"]
    if settings is not None:
        project.write("~/.hookline/settings.json", settings)

    async def scenario():
        async with editing(project) as editor:
            [method] = editor.greeting.auth_methods
            session = await editor.new(project)
            with pytest.raises(acp.RequestError, match=r"Authentication required(?s:.*)_KEY") as e:
                await editor.say(session, "hi")
            assert e.value.code == -32000
            with pytest.raises(acp.RequestError, match="Authentication required"):
                await editor.agent.authenticate(method_id=method.id)
            project.use_api("chat", apiKeyCommand="echo key")
            await editor.agent.authenticate(method_id=method.id)
            assert await editor.say(session, "hi") == "end_turn"

    asyncio.run(scenario())
    assert model.last.prompts == ["hi"]


@pytest.mark.parametrize("picker", ["mode", "model"])
def test_a_session_opens_without_a_key_and_takes_a_model_that_has_one(project, model, picker):
    mock = project.settings["providers"]["mock"]
    providers = {"mock": mock, "locked": mock | {"apiKeyEnv": "UNSET_KEY"}}
    project.configure(
        {"providers": providers, "chat.defaultModel": "locked:m", "models": {"mock:big": {}}}
    )
    project.write("~/.kiro/agents/own.json", {"name": "own", "model": "mock:big"})
    model.script("Hello.")

    async def scenario():
        async with editing(project) as editor:
            session = await editor.new(project)
            place = {"session_id": session.session_id}
            [models] = (option for option in session.config_options if option.id == "model")
            assert {models.current_value, "mock:big"} <= {o.value for o in models.options}
            if picker == "mode":
                await editor.agent.set_session_mode(**place, mode_id="own")
            else:
                await editor.agent.set_config_option(**place, config_id="model", value="mock:big")
            assert await editor.say(session, "hi") == "end_turn"

    asyncio.run(scenario())
    assert model.last.body["model"] == "big"


def test_a_retry_is_announced_apart_from_the_text_that_broke_off(project, model):
    busy = {"error": {"code": 503, "message": "Please try again in 0s"}}
    model.script(Stream([chunk({"content": "Half a sen"}), busy]), "Whole.")

    async def scenario():
        async with editing(project) as editor:
            await editor.say(await editor.new(project), "go")
            assert "Half a sen\n\nRetry 1" in editor.text()

    asyncio.run(scenario())
