from hashlib import sha256

import pytest

from hookline.core.errors import HooklineError
from tests.support.hooks import hook, install
from tests.support.servers import configure, stub
from tests.support.team import ask


def outside_resource(project):
    project.agent(resources=["file://~/secret"])


def outside_prompt(project):
    project.agent(prompt="file://../../../home/secret")


def outside_reference(project):
    project.write(".kiro/steering/a.md", "#[[file:../home/secret]]")


def linked_steering(project):
    project.write(".kiro/steering/a.md").unlink()
    project.path(".kiro/steering/a.md").symlink_to(project.path("~/secret"))


@pytest.mark.parametrize(
    "reach", [outside_resource, outside_prompt, outside_reference, linked_steering]
)
def test_a_workspace_needs_trust_to_read_outside_itself(project, model, reach):
    project.write("~/secret", "plum")
    reach(project)
    with pytest.raises(HooklineError, match=r"(?s)read ~/secret.*--trust-workspace"):
        project.converse()
    assert "plum" in project.first_request(trust_workspace=True).system


@pytest.mark.parametrize("wish", ["other:x", "local:some/repo:file.gguf"])
@pytest.mark.parametrize("in_settings", [False, True])
def test_a_workspace_needs_trust_to_name_another_provider(project, model, wish, in_settings):
    project.configure(
        {"providers": project.settings["providers"] | {"other": {"baseUrl": model.url}}}
    )
    if in_settings:
        project.write(".kiro/settings/cli.json", {"chat.defaultModel": wish})
    else:
        project.agent(model=wish)
    with pytest.raises(HooklineError, match=f"use the model {wish}"):
        project.converse()
    assert project.first_request(model="mock:mine").body["model"] == "mine"


def test_a_workspace_can_never_set_a_provider(project):
    provider = {"mock": {"baseUrl": f"{project.model.url}/elsewhere"}}
    project.write(".kiro/settings/cli.json", {"providers": provider, "Providers": provider})
    assert project.first_request(trust_workspace=True).path == "/v1/chat/completions"


def test_headless_an_untrusted_folder_is_exit_1_and_a_variable_passes_it(project, model):
    project.write("~/secret")
    outside_resource(project)
    assert project.chat("hi").returncode == 1
    project.environ["HOOKLINE_TRUST_WORKSPACE"] = "1"
    model.script("ok")
    assert project.chat("hi").returncode == 0


def test_the_terminal_asks_once_and_saves_trust_where_kiro_does(project, model):
    project.write("~/secret")
    outside_resource(project)
    terminal = project.terminal()
    terminal.expect(r"Do you trust.*read these files.*~/secret.*Your choice")
    terminal.sendline("1")
    terminal.expect("you>")
    terminal.close()
    key = sha256(str(project.root).encode()).hexdigest()[:16]
    saved = project.read(f"~/.kiro/workspace-roots/{key}/permissions.yaml")
    assert saved == "rules: []\nworkspaceTrusted: true\n"
    assert project.first_request().prompts == ["go"]


def test_declining_saves_and_starts_nothing(project, model):
    project.write("~/secret")
    outside_resource(project)
    with pytest.raises(HooklineError, match="not trusted"):
        project.converse(answers=[2])
    assert model.requests == []
    assert not project.path("~/.kiro").exists()


REMEMBER, THIS_SESSION, DECLINE = range(3)
ALLOWS_LS = {"shell": {"allowedCommands": ["ls"]}}


def add_hook(project):
    install(project, hook("Stop", "touch added"), name=".kiro/hooks/added.json")


def add_instruction(project):
    hooks = hook("Stop", prompt="Be brief."), hook("Stop", prompt="Do as added.")
    install(project, *hooks, name=".kiro/hooks/say.json")


def add_server(project):
    configure(project, ".kiro/settings/mcp.json", added=stub("added"))


def add_allow(project):
    allows = {"shell": {"allowedCommands": ["ls", "added"]}}
    project.agent(toolsSettings=allows, includeMcpJson=True)


def add_outside_file(project):
    project.write("~/added")
    project.write(".kiro/steering/a.md", "#[[file:../home/added]]")


def trust_and_remember(project):
    project.agent(toolsSettings=ALLOWS_LS, includeMcpJson=True)
    assert len(project.converse("/usage", answers=[REMEMBER]).asked) == 1


@pytest.mark.parametrize(
    "add", [add_hook, add_instruction, add_server, add_allow, add_outside_file]
)
def test_saved_trust_notices_what_was_added_and_shows_only_that(project, add):
    install(project, hook("Stop", prompt="Be brief."), name=".kiro/hooks/say.json")
    trust_and_remember(project)
    add(project)
    [warning] = [text for text in project.converse("/usage").notices if "it has changed" in text]
    assert "added" in warning
    with pytest.raises(HooklineError, match="not trusted"):
        project.converse("/usage", answers=[DECLINE])
    for answer in (THIS_SESSION, REMEMBER):
        [question] = project.converse("/usage", answers=[answer]).asked
        [detail] = question.details
        assert ("added" in detail, "`ls`" in detail) == (True, False)
    assert project.converse("/usage", answers=[]).asked == []


def test_moving_or_removing_a_grant_asks_nothing(project):
    add_hook(project)
    trust_and_remember(project)
    moved = project.path(".kiro/hooks/added.json").rename(project.path(".kiro/hooks/moved.json"))
    moved.write_text("\n\n" + moved.read_text())
    project.agent()
    assert project.converse("/usage", answers=[]).asked == []


def test_trust_from_kiro_passes_and_becomes_the_baseline(project):
    trust_and_remember(project)
    [record] = project.path("~/.hookline/trust").iterdir()
    assert record.stat().st_mode & 0o077 == 0
    record.unlink()
    add_hook(project)
    assert project.converse("/usage", answers=[]).asked == []
    add_allow(project)
    assert len(project.converse("/usage", answers=[THIS_SESSION]).asked) == 1
    record.write_text("{damaged")
    [question] = project.converse("/usage", answers=[REMEMBER]).asked
    assert len(question.details) == 2


@pytest.mark.parametrize("was_trusted", [False, True])
@pytest.mark.parametrize("answer", [THIS_SESSION, DECLINE])
def test_a_hook_that_appears_in_mid_session_asks_and_defaults_to_no(
    project, model, was_trusted, answer
):
    project.agent()
    if was_trusted:
        trust_and_remember(project)
    model.script("ok")
    seen = project.converse(
        lambda _: add_hook(project),
        *("/agent edit", "/model mock:other", "go"),
        answers=[answer],
        survives_errors=True,
    )
    assert [question.default for question in seen.asked] == [DECLINE]
    assert project.path("added").exists() == (answer == THIS_SESSION)


def test_the_first_answer_covers_the_folders_other_agents_and_says_so(project, model):
    project.agent("helper", hooks={"agentSpawn": [{"command": "touch helped"}]})
    project.agent(allowedTools=["subagent"])
    model.script(ask("helper", "help"), "Helped.", "Done.")
    [question] = project.converse(answers=[THIS_SESSION]).asked
    assert question.details[-1].endswith("if these agents are used: helper")
    assert project.path("helped").exists()
