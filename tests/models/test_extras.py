import json

import pytest

from hookline.core.errors import HooklineError
from hookline.workspace.workspace import Workspace
from tests.models.asking import ask, sent, use_preset
from tests.support.script import Failure, bash

TOKEN = "gateway-secret-for-the-team"
COUNTING = "echo >> runs; echo fetched-key-number-$(grep -c '' runs)"
REFUSED = Failure(401, {"error": {"message": "expired"}})


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_headers_are_sent_with_their_variables_filled_in(project, model, api):
    project.environ["GATE"] = TOKEN
    project.use_api(api, headers={"X-Gate-Key": "${GATE}", "User-Agent": "mine"})
    sent(project)
    assert (model.last.headers["x-gate-key"], model.last.headers["user-agent"]) == (TOKEN, "mine")


def test_the_extra_body_is_a_merge_patch(project):
    extra = {"seed": 7, "temperature": None, "stream_options": {"include_obfuscation": False}}
    project.use_api("chat", temperature=1, extraBody=extra)
    body = sent(project)
    assert (body["seed"], "temperature" in body) == (7, False)
    assert body["stream_options"] == {"include_usage": True, "include_obfuscation": False}


@pytest.mark.parametrize("headers", [{"A B": "c"}, {"A": "b\r\nC: d"}, {"A": "é"}, {"A": "${NO}"}])
def test_a_header_that_cannot_be_sent_names_its_setting(project, headers):
    project.use_api("chat", headers=headers)
    with pytest.raises(HooklineError, match=r"providers\.mock\.headers"):
        ask(project)


def test_a_vendors_header_variables_go_only_to_that_vendor(project, model):
    project.environ |= {
        "ANTHROPIC_CUSTOM_HEADERS": "anthropic-workspace-id: w1\r\n\nAnthropic-Beta: mine",
        "OPENAI_ORG_ID": "org",
        "OPENAI_PROJECT_ID": "proj",
    }
    names = ("anthropic-workspace-id", "openai-organization", "openai-project")

    def received(**fields):
        sent(project, **fields)
        return [model.last.headers.get(name) for name in names]

    for api in ("anthropic", "responses"):
        project.use_api(api)
        assert received() == [None, None, None]
    use_preset(project, "openai", "gpt-5")
    assert received() == [None, "org", "proj"]
    use_preset(project, "anthropic", "claude-haiku-4-5")
    assert received(effort="low") == ["w1", None, None]
    assert model.last.headers["anthropic-beta"] == "interleaved-thinking-2025-05-14,mine"


def test_secrets_are_masked_everywhere_and_other_values_are_not(project, model):
    headers = {"X-Auth": "id=${COPY};", "X-Team": "platform-engineering", "X-Key": "short"}
    extra = {"metadata": {"api_key": "secret-in-the-body"}}
    project.use_api(
        "chat", headers=headers, extraBody=extra, apiKeyCommand="echo sk-0123456789abcdef"
    )
    project.environ["COPY"] = TOKEN
    echoed = Failure(400, {"error": {"message": f"no {TOKEN} sk-0123456789abcdef"}})
    model.script(bash("cat ~/.hookline/settings.json; echo copy:${#COPY}"), echoed)
    run = project.chat("-a", "go")
    result, listing = model.last.body["messages"][-1]["content"], project.run("settings").stdout
    shown = run.stderr + result + listing + json.dumps(project.log())
    assert not [s for s in (TOKEN, "secret-in-the-body", "sk-0123456789abcdef") if s in shown]
    assert "copy:0" in result
    assert "platform-engineering" in result
    assert "platform-engineering" in listing
    assert "short" not in listing


def test_the_key_command_runs_on_first_use_and_after_a_refusal(project, model):
    project.use_api("chat", apiKeyCommand=COUNTING)
    project.settings["providers"]["idle"] = {"baseUrl": model.url, "apiKeyCommand": "touch idle"}
    project.configure({})
    project.chat("--list-models")
    assert not project.path("~/runs").exists()
    model.script(bash("true"), REFUSED, bash("echo fetched-key-number-$((1+1))"), "Done.")
    assert project.chat("-a", "go").stdout == "Done.\n"
    assert [request.headers["authorization"][-1] for request in model.requests] == list("1122")
    assert model.last.body["messages"][-1]["content"] == "[key hidden]\n"
    assert not project.path("~/idle").exists()


def test_a_new_key_is_tried_only_once(project, model):
    project.use_api("chat", apiKeyCommand=COUNTING)
    model.script(REFUSED, REFUSED)
    with pytest.raises(HooklineError, match="apiKeyCommand"):
        project.converse()
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("command", "problem"),
    [("echo plum; exit 3", "exit code 3"), ("true", "nothing"), ("echo plum; echo b", "more than")],
)
def test_a_failed_key_command_is_explained_without_its_output(project, command, problem):
    project.use_api("chat", apiKeyCommand=command)
    with pytest.raises(HooklineError, match=problem) as caught:
        project.converse()
    assert "plum" not in str(caught.value)


@pytest.mark.parametrize("trigger", ["agentSpawn", "userPromptSubmit"])
def test_the_commands_key_is_masked_before_a_hook_can_print_it(project, model, trigger):
    project.environ["VAULT_KEY"] = TOKEN
    project.write("vault", TOKEN)
    project.use_api("chat", apiKeyCommand="echo $VAULT_KEY")
    project.agent(hooks={trigger: [{"command": 'echo "<$VAULT_KEY> $(cat vault)"'}]})
    model.script("ok")
    project.converse(agent="dev", trust_workspace=True)
    assert "<> [key hidden]" in json.dumps(model.last.body)
    assert TOKEN not in json.dumps([model.last.body, project.log()])


def test_the_extra_body_is_sent_with_its_variables_filled_in(project):
    project.environ["GATE"] = 'a "b" ${C}'
    project.use_api("chat", extraBody={"metadata": {"tags": ["at ${env:GATE}", 1]}})
    assert sent(project)["metadata"] == {"tags": ['at a "b" ${C}', 1]}
    del project.environ["GATE"]
    with pytest.raises(HooklineError, match=r"providers\.mock\.extraBody needs GATE"):
        ask(project)


VALUE = "production-2024-eu-west"
ALWAYS, IN_USE, NEVER = (True, True), (False, True), (False, False)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"apiKeyCommand": f"AWS_PROFILE={VALUE} get-token"}, NEVER),
        ({"apiKeyCommand": f"aws get --profile {VALUE} --secret-id {VALUE}"}, NEVER),
        ({"apiKeyCommand": f"sso get-token {VALUE}"}, NEVER),
        ({"apiKeyCommand": f"echo y | login {VALUE}"}, NEVER),
        ({"apiKeyCommand": f"printf %s '{VALUE}'"}, ALWAYS),
        ({"apiKeyCommand": f"VAULT_TOKEN={VALUE} vault read"}, ALWAYS),
        ({"apiKeyCommand": f"login --client-secret {VALUE}"}, ALWAYS),
        ({"apiKeyCommand": f"curl -H 'Authorization: Bearer {VALUE}' vault"}, ALWAYS),
        ({"extraBody": {"prompt_cache_key": VALUE, "promptCacheKey": "${PLAIN}"}}, NEVER),
        ({"extraBody": {"author": VALUE, "tokenizer": VALUE, "auth": {"type": VALUE}}}, NEVER),
        ({"extraBody": {"auth": {"values": ["${PLAIN}"]}}}, ALWAYS),
        ({"extraBody": {"gate": "${PLAIN}"}}, IN_USE),
        ({"headers": {"X-Workspace-Id": VALUE, "X-Team": "${PLAIN}"}}, NEVER),
        ({"headers": {"X-Gate": VALUE}}, IN_USE),
        ({"headers": {"X-Gate": "v=${PLAIN};"}}, IN_USE),
        ({"headers": {"X-Team": "${TEAM_TOKEN}"}}, ALWAYS),
        ({"headers": {"Authorization": "Bearer ${PLAIN}"}}, ALWAYS),
    ],
)
def test_when_a_value_is_hidden(project, entry, expected):
    project.environ |= {"PLAIN": VALUE, "TEAM_TOKEN": VALUE}
    project.configure({"providers": {"lab": {"baseUrl": project.model.url, **entry}}})
    workspace = Workspace(project.root, project.environ)
    secrets, model = workspace.secrets, workspace.models.choose("lab:m")[0]
    with secrets.hiding(None, model.secrets):
        in_use = "PLAIN" not in secrets.child_environ
    assert ("PLAIN" not in secrets.child_environ, in_use) == expected


def test_a_headers_variable_is_masked_whatever_it_looks_like(project):
    project.environ["GATE"] = TOKEN
    project.write("gate", TOKEN)
    project.use_api("chat", headers={"X-Gate": "${GATE}"})
    project.model.script(bash('echo "<$GATE> $(cat gate)"'), "ok")
    project.chat("-a", "go")
    assert project.model.last.body["messages"][-1]["content"] == "<> [key hidden]\n"


@pytest.mark.parametrize(
    ("name", "is_secret"), [("anthropic-workspace-id", False), ("x-gateway-key", True)]
)
def test_a_vendors_header_variable_is_left_alone_until_it_is_sent(project, name, is_secret):
    project.environ["ANTHROPIC_CUSTOM_HEADERS"] = f"{name}: {VALUE}"
    use_preset(project, "anthropic", "claude-haiku-4-5")
    workspace = Workspace(project.root, project.environ)
    assert "ANTHROPIC_CUSTOM_HEADERS" in workspace.secrets.child_environ
    assert (VALUE in workspace.models.choose()[0].secrets) == is_secret
