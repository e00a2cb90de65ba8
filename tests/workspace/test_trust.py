from hashlib import sha256

import pytest

from hookline.core.errors import HooklineError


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
    terminal.expect(r"Do you trust.*read ~/secret.*Your choice")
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
