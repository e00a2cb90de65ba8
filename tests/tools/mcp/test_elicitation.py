import asyncio
import json
import random

import pytest
from acp import schema

from hookline.core.forms import Form
from hookline.frontends.acp.forms import fill_in_editor
from hookline.tools.mcp.form_schema import fields_of
from tests.support.editor import Editor, editing
from tests.support.emulator import Emulator
from tests.support.project import Recorder, wait_until
from tests.support.script import call
from tests.support.servers import asking, configure

NAME = {"name": {"type": "string", "title": "Name", "minLength": 2}}
SIZE = {"size": {"type": "string", "oneOf": [{"const": c, "title": c.upper()} for c in "sl"]}}
PAGE = "http://127.0.0.1/pay?order=1&x=$(id)"


def form(properties, *required):
    requested = {"type": "object", "properties": properties, "required": list(required)}
    params = {"message": "Who is it for?", "requestedSchema": requested}
    return call("mcp_shop_ask", method="elicitation/create", params=params)


def visit(url):
    params = {"mode": "url", "message": "Pay here.", "url": url, "elicitationId": "1"}
    return call("mcp_shop_ask", method="elicitation/create", params=params)


def received(model):
    return json.loads(model.last.results[-1])


@pytest.fixture(autouse=True)
def shop(project):
    configure(project, shop=asking())
    browser = project.write("~/browser", f'#!/bin/sh\nprintf %s "$1" > {project.home}/opened')
    browser.chmod(0o755)
    project.environ["BROWSER"] = str(browser)


def test_the_roots_are_the_workspace_and_the_folders_in_the_arguments(project, model):
    notes = project.write("~/my notes/a.md").parent
    configure(project, shop=asking(".", "~/my notes", "missing"))
    model.script(call("mcp_shop_ask", method="roots/list"), "Done.")
    project.chat("go")
    assert [root["uri"] for root in received(model)["roots"]] == [
        project.root.as_uri(),
        notes.as_uri(),
    ]


def test_every_kind_of_field_with_a_wrong_answer_and_a_review(project, model):
    properties = NAME | SIZE
    properties["age"] = {"type": "integer", "minimum": 0, "default": 30}
    properties["gift"] = {"type": "boolean", "default": False}
    properties["mail"] = {"type": "string", "format": "email"}
    properties["extras"] = {"type": "array", "items": {"enum": ["card", "bow"]}, "maxItems": 1}
    model.script(form(properties, "name"), "Done.")
    first = ["", "A", "Ada", 1, "-1", "1.5", "", 1, "nobody", "", 0, 1, 2, 0, 2]
    second = ["", 0, "0", 1, "", 2]
    seen = project.converse(answers=[0, *first, 1, *second, 0])
    content = {"name": "Ada", "size": "s", "age": 0, "gift": False, "extras": ["bow"]}
    assert received(model) == {"action": "accept", "content": content}
    assert seen.asked[0].text == "The MCP server 'shop' asks: Who is it for?"
    assert "age needs a whole number (at least 0)." in seen.notices
    assert seen.asked[-1].details[:2] == ("Name: Ada", "size: S")


@pytest.mark.parametrize(
    ("answers", "action"),
    [([1], "decline"), ([None], "cancel"), ([0, None], "cancel"), ([0, "Ada", 2], "decline")],
)
def test_a_form_that_is_turned_down_sends_nothing(project, model, answers, action):
    model.script(form(NAME), "Done.")
    project.converse(answers=answers)
    assert received(model) == {"action": action}


@pytest.mark.parametrize("question", [form(NAME), visit(PAGE)])
def test_a_headless_run_declines_and_says_so(project, model, question):
    model.script(question, "Done.")
    assert "declined, since nobody is here" in project.chat("--trust-all-tools", "go").stderr
    assert received(model) == {"action": "decline"}
    assert not project.path("~/opened").exists()


def test_the_time_that_the_user_takes_is_not_the_servers(project, model, monkeypatch):
    async def slowly(self, form):
        await asyncio.sleep(1.2)
        return {"name": "Ada"}

    monkeypatch.setattr(Recorder, "fill", slowly)
    configure(project, shop=asking(timeout=1000))
    model.script(form(NAME), "Done.")
    project.converse(answers=[])
    assert received(model)["content"] == {"name": "Ada"}


def test_a_page_is_shown_whole_and_opened_only_with_consent(project, model):
    model.script(visit(PAGE), visit(PAGE + "2"), "Done.")
    seen = project.converse(answers=[1, 0])
    assert [json.loads(r) for r in model.last.results] == [
        {"action": "decline"},
        {"action": "accept"},
    ]
    assert seen.asked[0].details == (PAGE,)
    wait_until(lambda: project.path("~/opened").exists() and project.read("~/opened"))
    assert project.read("~/opened") == PAGE + "2"


def test_only_a_web_page_is_offered(project, model):
    urls = ("file:///notes", "javascript:1", "http://", "http://[", "http://a\\@127.0.0.1/")
    model.script(*map(visit, urls), "Done.")
    assert not project.converse(answers=[]).asked
    assert [json.loads(r)["action"] for r in model.last.results] == ["decline"] * len(urls)


@pytest.mark.parametrize(("answers", "result"), [([0, 0], "paid"), ([1], "was declined")])
def test_a_call_that_needs_a_visit_first(project, model, answers, result):
    model.script(call("mcp_shop_pay", url=PAGE), "Done.")
    project.converse(answers=answers)
    assert result in model.last.results[0]


def test_a_form_in_the_plain_terminal(project, model):
    model.script(form(NAME, "name"), "Done.")
    terminal = project.terminal("chat", "go")
    for shown, typed in (("Your choice", ""), ("Name: ", "Ada"), ("Your choice", "")):
        terminal.expect_exact(shown)
        terminal.sendline(typed)
    terminal.expect_exact("Done.")
    terminal.close()
    assert received(model)["content"] == {"name": "Ada"}


def test_a_form_in_the_terminal_and_an_interruption(project, model):
    model.script(form(NAME, "name"), "Done.", form(NAME, "name"))
    screen = Emulator(project)
    screen.say("go")
    screen.wait_for("Who is it for.*Decline")
    screen.send("\r")
    screen.wait_for("Name:")
    screen.send("Ada\r")
    screen.wait_for("Name: Ada.*Change them")
    screen.send("\r")
    screen.wait_for("Done\\.")
    assert received(model)["content"] == {"name": "Ada"}
    screen.say("again")
    screen.wait_for("again.*Who is it for.*Decline")
    screen.send("\x03")
    screen.idle()
    screen.child.close()


def test_an_editor_that_draws_forms_gets_the_whole_form(project, model, monkeypatch):
    async def create_elicitation(self, message, mode, **_):
        assert list(mode.requested_schema.properties) == ["name", "size"]
        return schema.AcceptElicitationResponse(action="accept", content={"name": "Ada"})

    async def work():
        async with editing(project) as editor:
            offers = schema.ClientCapabilities.model_validate({"elicitation": {"form": {}}})
            await editor.agent.initialize(protocol_version=1, client_capabilities=offers)
            await editor.say(await editor.new(project), "go")

    monkeypatch.setattr(Editor, "create_elicitation", create_elicitation, raising=False)
    model.script(form(NAME | SIZE, "name"), "Done.")
    asyncio.run(work())
    assert received(model) == {"action": "accept", "content": {"name": "Ada"}}


def test_an_editor_gets_a_form_in_its_own_terms():
    class Client:
        async def create_elicitation(self, message, mode):
            shown.update(mode.requested_schema.properties)
            content = {"pin": "12", "level": "2", "count": 3, "tags": ["a"], "sure": True}
            return schema.AcceptElicitationResponse(action="accept", content=content)

    properties = {
        "pin": {"type": "string", "format": "password", "pattern": "[0-9]+", "minLength": 2},
        "level": {"type": "integer", "enum": [1, 2], "enumNames": ["Low", "High"], "default": 1},
        "count": {"type": "integer", "minimum": 1},
        "tags": {"type": "array", "items": {"enum": ["a", "b"]}},
        "sure": {"type": "boolean"},
        "odd": {"type": ["string", "number"]},
    }
    requested, shown = {"properties": properties, "required": ["pin"]}, {}
    answer = asyncio.run(fill_in_editor(Client(), "s", Form("?", fields_of(requested), requested)))
    assert answer == {"pin": "12", "level": 2, "count": 3, "tags": ["a"], "sure": True}
    assert [option.title for option in shown["level"].one_of] == ["Low", "High"]
    assert (shown["pin"].pattern, shown["pin"].min_length) == ("[0-9]+", 2)
    assert shown["count"].minimum == 1


def test_another_editor_can_answer_choices_but_not_text(project, model):
    async def work():
        async with editing(project, answers=["Answer", "S", "Send"]) as editor:
            await editor.say(await editor.new(project), "go")
            assert "Name cannot be typed in here" in editor.text()

    model.script(form(NAME, "name"), form(NAME | SIZE), "Done.")
    asyncio.run(work())
    assert [json.loads(r).get("content") for r in model.last.results] == [None, {"size": "s"}]


@pytest.mark.parametrize(
    "optional", [{"anyOf": [{"type": "integer"}, {"type": "null"}]}, {"type": ["integer", "null"]}]
)
def test_a_field_that_may_be_null_is_asked_for(optional):
    [field] = fields_of({"properties": {"age": optional | {"title": "Age", "default": None}}})
    assert (field.type, field.label) == ("integer", "Age")


def test_a_sloppy_field_is_left_out_unless_it_is_required():
    generator = random.Random(1)
    keys = ("type", "enum", "oneOf", "items", "default", "minimum", "title", "format")
    values = ("array", "integer", "object", None, 3, [], ["a", 1], [{}], {"enum": ["a"]}, True)
    for _ in range(2000):
        sloppy = {key: generator.choice(values) for key in generator.sample(keys, 3)}
        properties = NAME | {"odd": sloppy}
        names = [field.name for field in fields_of({"properties": properties})]
        required = fields_of({"properties": properties, "required": ["odd"]})
        assert names == (["name"] if required is None else ["name", "odd"])
