import signal

import pytest

from hookline.core.messages import ToolCall
from tests.models import asking
from tests.support.bedrock import Bedrock, frame, reply
from tests.support.project import wait_until

SECRET = "dummy-secret-0123456789"
THOUGHT = [{"reasoningContent": {"text": "Hm."}}, {"reasoningContent": {"signature": "signed"}}]


@pytest.fixture
def bedrock(project):
    with Bedrock() as server:
        project.environ |= {
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": server.url,
            "AWS_REGION": "eu-west-1",
            "AWS_ACCESS_KEY_ID": "DUMMY",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        project.configure({"chat.defaultModel": "bedrock"})
        yield server
    assert not server.rejections


def test_a_kiro_agent_runs_with_tools_reasoning_and_cache_points(project, bedrock):
    project.agent(model="claude-sonnet-4.5")
    project.write(".kiro/agents/none.json", {"tools": []})
    command = "execute_bash", {"command": "echo key: $AWS_SECRET_ACCESS_KEY"}
    redacted = [{"reasoningContent": {"redactedContent": "AAE="}}]
    bedrock.steps += (
        reply(THOUGHT, redacted, command, stop="tool_use"),
        reply("Done."),
        reply("Yes."),
    )
    run = project.chat("-a", "--effort", "low", "go")
    assert run.stdout == "Done.\n"
    assert "300 in (100 cached), 20 out" in run.stderr
    path, signature, body = bedrock.requests[-1]
    assert path == "/model/global.anthropic.claude-sonnet-4-5-20250929-v1:0/converse-stream"
    assert "Credential=DUMMY/" in signature
    assert "/eu-west-1/bedrock/" in signature
    _, assistant, results = (message["content"] for message in body["messages"])
    assert assistant[:2] == [
        {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "signed"}}},
        *redacted,
    ]
    assert results[0]["toolResult"]["content"] == [{"text": "key: [key hidden]\n"}]
    assert results[-1] == body["system"][-1] == {"cachePoint": {"type": "default"}}
    assert body["additionalModelRequestFields"]["thinking"]["budget_tokens"] == 2048
    assert project.chat("-r", "--agent", "none", "and?").stdout == "Yes.\n"


def test_a_profile_an_api_key_and_no_credentials(project, bedrock):
    for name in ("AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        del project.environ[name]
    assert "needs a region" in project.chat("go").stderr
    project.write("~/.aws/config", "[default]\nregion=us-east-1\n[profile team]\nregion=ap-south-1")
    assert "Check your AWS credentials" in project.chat("go").stderr
    project.write("~/.aws/credentials", "[team]\naws_access_key_id=TEAM\naws_secret_access_key=x")
    bedrock.steps += reply("a"), reply("b")
    project.environ["AWS_PROFILE"] = "team"
    first = project.chat("--model", "bedrock:amazon.nova-pro-v1:0", "go")
    project.environ |= bedrock.use_tls(project.home)
    project.environ["AWS_BEARER_TOKEN_BEDROCK"] = "dummy-api-key-012345"
    second = project.chat("go")
    assert (first.stdout, second.stdout) == ("a\n", "b\n"), first.stderr + second.stderr
    (_, signed, nova), (_, bearer, _) = bedrock.requests
    assert "TEAM/" in signed
    assert "ap-south-1" in signed
    assert "cachePoint" not in str(nova)
    assert bearer == "Bearer dummy-api-key-012345"


@pytest.mark.parametrize(
    ("failure", "retried"),
    [
        ((429, "ThrottlingException", "Too many tokens, please wait"), True),
        ([*reply("Ha")[:2], frame("throttlingException", {"message": "Slow down"})], True),
        (reply("Ha")[:2], True),
        ([frame("validationException", {"message": "No"})], False),
        ((403, "AccessDeniedException", "No"), False),
    ],
    ids=["429", "in-stream", "cut", "invalid", "403"],
)
def test_failures(project, bedrock, failure, retried):
    bedrock.steps += failure, reply("Done.")
    run = project.chat("go")
    assert (run.stdout, len(bedrock.requests)) == (("Done.\n", 2) if retried else ("", 1))


def test_overflow_is_compacted(project, bedrock):
    too_long = 400, "ValidationException", "Input is too long for requested model."
    bedrock.steps += reply("word " * 9000), too_long, *[reply("Short.")] * 9
    project.chat("one")
    assert project.chat("-r", "two").returncode == 0
    assert "overflow" in [record.get("cause") for record in project.log()]


def test_ctrl_c_does_not_wait_for_a_silent_stream(project, bedrock):
    bedrock.steps.append([*reply("Ha")[:2], 600])
    process = project.start("chat", "go")
    wait_until(lambda: bedrock.requests)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130


def test_a_kiro_id_an_empty_api_key_and_a_quoted_token(project, bedrock):
    project.environ |= bedrock.use_tls(project.home) | {"AWS_BEARER_TOKEN_BEDROCK": ""}
    bedrock.steps.append((403, "InvalidSignatureException", "x-amz-security-token:plum\nhost"))
    run = project.chat("--model", "bedrock:claude-sonnet-4.5", "go")
    [(path, signature, _)] = bedrock.requests
    assert path.startswith("/model/global.anthropic.claude-sonnet-4-5")
    assert "Credential=DUMMY/" in signature
    assert "token:[key hidden]" in run.stderr


PROFILE = "arn:aws:bedrock:ap-south-1:123456789012:application-inference-profile/a1b2"


@pytest.mark.parametrize(
    "name",
    ["us.meta.llama4-scout-v1:0", "mistral.large-v1:0", "us.writer.palmyra-x5", "qwen.qwen3-vl"],
)
def test_each_family_gets_results_in_a_form_that_it_accepts(project, bedrock, monkeypatch, name):
    for variable, value in project.environ.items():
        monkeypatch.setenv(variable, value)
    project.configure({"chat.defaultModel": f"bedrock:{name}"})
    bedrock.steps.append(reply("Done."))
    call = ToolCall("a", "look", "{}")
    result = asking.result(call, "seen", asking.PICTURE)
    asking.ask(project, asking.prompt("hi"), asking.reply(call), result, asking.prompt("also this"))
    sent = str(bedrock.requests[0][2]["messages"])
    assert all(piece in sent for piece in ("seen", "also this", asking.PICTURE.base64))


def test_an_application_profile_gives_the_region_and_can_name_its_model(project, bedrock):
    bedrock.steps += reply("a"), reply("b")
    assert project.chat("--model", f"bedrock:{PROFILE}", "go").stdout == "a\n"
    project.configure({"models": {f"bedrock:{PROFILE}": {"baseModel": "claude-sonnet-5"}}})
    assert project.chat("--model", f"bedrock:{PROFILE}", "go").stdout == "b\n"
    (_, _, unknown), (_, _, claude) = bedrock.requests
    assert unknown["inferenceConfig"]["maxTokens"] > 4096
    assert ("cachePoint" in str(unknown), "cachePoint" in str(claude)) == (False, True)


def test_govcloud_is_known_from_the_profile(project, bedrock):
    del project.environ["AWS_REGION"]
    project.write("~/.aws/config", "[default]\nregion=us-gov-west-1")
    bedrock.steps.append(reply("Done."))
    assert project.chat("--effort", "high", "go").stdout == "Done.\n"
    [(path, _, body)] = bedrock.requests
    assert path.startswith("/model/us-gov.anthropic.claude-")
    assert body["additionalModelRequestFields"]["thinking"] == {"type": "adaptive"}


def test_headers_an_extra_body_and_a_key_command(project, bedrock):
    guardrail = {"guardrailIdentifier": "g1", "guardrailVersion": "1"}
    entry = {
        "apiKeyCommand": "echo >> runs; echo key-$(grep -c '' runs)",
        "headers": {"X-Team": "blue"},
        "extraBody": {"guardrailConfig": guardrail},
    }
    project.configure({"providers": {"bedrock": entry}})
    assert "only over HTTPS" in project.chat("go").stderr
    project.environ |= bedrock.use_tls(project.home)
    bedrock.steps += (403, "AccessDeniedException", "Expired"), reply("Done.")
    assert project.chat("go").stdout == "Done.\n"
    assert [key for _, key, _ in bedrock.requests] == ["Bearer key-2", "Bearer key-3"]
    assert bedrock.requests[-1][2]["guardrailConfig"] == guardrail
    assert bedrock.last_headers["x-team"] == "blue"


def test_a_connection_lost_in_mid_turn_is_retried(project, bedrock):
    bedrock.steps += reply(("read_file", {"path": "a"}), stop="tool_use"), None, reply("Done.")
    run = project.chat("go")
    assert (run.stdout, "Retry 1" in run.stderr) == ("Done.\n", True)


@pytest.fixture
def in_process(project, bedrock, monkeypatch):
    """botocore reads the variables of the process that it runs in."""
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)


@pytest.mark.usefixtures("in_process")
def test_a_connection_that_breaks_during_a_reply_is_told_in_plain_words(project, bedrock):
    bedrock.breaks_off = True
    bedrock.steps.append(reply("Ha")[:2])
    error = asking.error_from(project, None)
    assert (error.cause, error.transient) == ("the connection closed during the reply", True)


@pytest.mark.usefixtures("in_process")
def test_an_error_in_the_stream_that_botocore_does_not_know_may_pass(project, bedrock):
    bedrock.steps.append([*reply("Ha")[:2], frame("brandNewException", {"message": "Oops"})])
    assert asking.error_from(project, None).transient
