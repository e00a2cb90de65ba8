import pytest

from tests.support.hooks import RECORD, recorded
from tests.support.script import call
from tests.support.servers import asking, configure, stub

TOOL = "read_mcp_resource"


@pytest.fixture(autouse=True)
def notes(project):
    configure(project, notes=asking("--resources", "--instructions"))


def attached(model):
    return str(model.last.body["messages"][-1])


def test_a_server_without_resources_or_instructions_adds_neither(project):
    configure(project, plain=stub("plain", "query"))
    request = project.first_request()
    assert TOOL not in request.tools
    assert "MCP" not in request.system


def test_the_model_lists_and_reads_resources(project, model):
    uris = ("", "note://plan", "note://table", "note://archive", "note://none")
    model.script(*(call(TOOL, server="notes", uri=uri) for uri in uris), "Done.")
    assert project.chat("go").returncode == 0
    listed, plan, table, archive, missing = model.last.results
    assert "note://plan  plan\n" in listed
    assert (plan, table) == ("Ship on Friday.", "a,b")
    assert archive == "[Binary content (application/zip) was left out.]"
    assert "Resource not found" in missing


def test_the_list_follows_the_server(project, model):
    model.script(call("mcp_notes_publish"), call(TOOL, server="notes"), call(TOOL, server="x"), ".")
    project.converse()
    assert "note://news" in model.last.results[1]
    assert "The servers with resources are: notes." in model.last.results[2]


def test_the_servers_rules_and_hooks_apply(project, model):
    hooks = {"preToolUse": [{"command": RECORD, "matcher": "@notes"}]}
    project.agent(includeMcpJson=True, hooks=hooks)
    project.rules(("deny", "mcp", "notes/*"))
    model.script(call(TOOL, server="notes", uri="note://plan"), "Done.")
    stderr = project.chat("--trust-workspace", "See @notes:note://plan").stderr
    assert "@notes:note://plan is left out" in stderr
    assert "Friday" not in str(model.last.body)
    [event] = recorded(project)
    assert event["tool_name"] == "@notes/read_resource"
    assert event["tool_input"] == {"uri": "note://plan"}


def test_an_agent_with_only_some_of_the_tools_has_no_resources(project, model):
    project.agent(tools=["@notes/ask"], mcpServers={"notes": asking("--resources")})
    model.script("Done.")
    stderr = project.chat("--trust-workspace", "@notes:note://plan").stderr
    assert model.last.tools == ["mcp_notes_ask"]
    assert "does not have the tool @notes/read_resource" in stderr


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Follow @notes:note://plan.", "Friday"),
        ("(see @notes:note://plan), `@notes:note://plan`", "Friday"),
        ("Is it (@notes:note://plan(2))?", "Monday"),
        ("请看@notes:note://plan。", "Friday"),
    ],
)
def test_a_mention_attaches_the_resource_and_no_folder(project, model, message, expected):
    project.write("notes/unrelated.md")
    model.script("Done.")
    assert not project.converse(message).notices
    assert attached(model).count(f"Ship on {expected}.") == 1
    assert "unrelated" not in attached(model)


def test_a_mention_that_attaches_nothing_says_why(project, model):
    model.script("Done.")
    [notice] = project.converse("@notes:note://none and me@notes:note://plan").notices
    assert notice.startswith("@notes:note://none is left out")
    assert "Friday" not in attached(model)


@pytest.mark.parametrize(("answers", "is_attached"), [(None, False), ([], True)])
def test_only_a_mention_that_the_user_types_needs_no_allow(project, model, answers, is_attached):
    configure(project, notes=asking("--resources", autoApprove=[]))
    model.script("Done.")
    project.converse("@notes:note://plan", answers=answers)
    assert ("Friday" in attached(model)) == is_attached


def test_instructions_reach_only_an_agent_that_can_use_the_server(project):
    framed = '<mcp-instructions server="notes">\nAlways ask first.\n</mcp-instructions>'
    assert project.first_request().system.endswith(framed)
    configure(project, notes=asking("--instructions", disabledTools=["ask", "pay", "publish"]))
    assert "Always ask first." not in project.first_request().system


def test_the_command_lists_what_can_be_mentioned(project):
    assert "@notes:note://plan  plan\n" in project.chat("/mcp resources").stdout
