import json
import socket

import pytest

from tests.models.asking import error_from
from tests.support.project import KEY
from tests.support.script import Failure, Stream


def failure(status, message="no", headers=None, **fields):
    return Failure(status, {"error": {"message": message, **fields}}, headers or {})


@pytest.mark.parametrize(
    "wording",
    [
        "prompt is too long: 213462 tokens > 200000 maximum",
        "Input is too long for requested model.",
        "Your input exceeds the context window of this model",
        "The input token count (1196265) exceeds the maximum number of tokens allowed",
        "This endpoint's maximum context length is 8192 tokens",
        "the request exceeds the available context size",
        "tokens to keep is greater than the context length",
        "This model's maximum prompt length is 131072",
        "Please reduce the length of the messages or completion",
        "Prompt contains 9 tokens, too large for model with 8 maximum context length",
        "Your request exceeded model token limit: 8192",
        "invalid params, context window exceeds limit",
        "prompt token count of 140000 exceeds the limit of 128000",
        "Input tokens exceed the configured limit of 272000 tokens.",
        "it has 1200000 input tokens but the model only supports up to 1048576",
        "Range of input length should be [1, 30720]",
        "However, the model is loaded with context length of only 4096 tokens",
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193",
    ],
)
def test_overflow_wordings_unless_rate_limited(project, wording):
    assert error_from(project, failure(400, wording)).kind == "overflow"
    assert error_from(project, failure(429, wording)).kind == "busy"


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (failure(400, code="context_length_exceeded"), "overflow"),
        (failure(400, type="exceed_context_size_error"), "overflow"),
        (Failure(422, {"type": "prompt_too_long"}), "overflow"),
        (Failure(422, {"detail": [{"type": "model_context_exceeded"}]}), "overflow"),
        (failure(500, "prompt is too long"), "overflow"),
        (failure(400, metadata={"raw": "prompt is too long"}), "overflow"),
        (Failure(400), "overflow"),
        (Failure(413), "overflow"),
        (failure(400, "too many tokens"), "invalid"),
        (failure(422), "invalid"),
        (failure(401), "auth"),
        (failure(403), "auth"),
        (Failure(400, [{"error": {"message": "API key not valid."}}]), "auth"),
        (failure(402), "quota"),
        (failure(429, code="insufficient_quota"), "quota"),
        (failure(400, "Your credit balance is too low"), "quota"),
        (failure(404), "not_found"),
        (failure(404, "no model gpt-image-9"), "not_found"),
        (failure(500, "cannot load the image encoder"), "busy"),
        (Failure(200, "<html>a login page</html>"), "not_found"),
        (Failure(307, "", {"location": "/elsewhere"}), "not_found"),
        (failure(200, code=503), "busy"),
        (failure(200, code="server_is_overloaded"), "busy"),
        *((failure(status), "busy") for status in (408, 409, 425, 429, 500, 502, 503, 504, 529)),
        *((failure(status), "busy") for status in (424, 498, 499, 507, 520, 524)),
        (failure(200, "The model produced invalid content.", type="server_error"), "busy"),
        (failure(200, "Invalid response from the backend", type="api_error"), "busy"),
        (failure(200, type="timeout_error"), "busy"),
        (failure(200, "upstream connect error"), "busy"),
        (failure(200, type="invalid_request_error"), "invalid"),
        (failure(400, "Provider returned error"), "busy"),
        (failure(400, "upstream request failed"), "busy"),
        (failure(400, code="model_not_found"), "not_found"),
        (failure(400, "Model Not Exist", type="invalid_request_error"), "not_found"),
        (Failure(400, {"message": "Invalid model: m", "type": "invalid_model"}), "not_found"),
        (failure(400, "a/b is not a valid model ID", code=400), "not_found"),
        (failure(400, "The model called a tool that was not found"), "invalid"),
        (failure(400, "You have reached your specified API usage limits."), "quota"),
        (Failure(403, {"error": "Your team doesn't have any credits yet."}), "quota"),
        (failure(403, "m requires moderation. Your input was flagged", code=403), "invalid"),
        (failure(400, "Incorrect API key provided"), "auth"),
        (failure(429, details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), "quota"),
    ],
)
def test_kinds(project, step, kind):
    error = error_from(project, step)
    assert (error.kind, error.transient) == (kind, kind == "busy")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Failure(400, [{"error": {"message": "in a list"}}]), "HTTP 400: in a list"),
        (Failure(400, {"error": "plain"}), "HTTP 400: plain"),
        (failure(400, "Provider error", metadata={"raw": "why"}), "HTTP 400: Provider error: why"),
        (Failure(502, "Bad\n  gateway."), "HTTP 502: Bad gateway"),
        (Failure(502, "x" * 100_000), "HTTP 502: " + "x" * 289 + "…"),
        (Failure(404), "HTTP 404"),
    ],
    ids=range(6),
)
def test_the_cause_is_one_line(project, step, cause):
    assert error_from(project, step).cause == cause


@pytest.mark.parametrize(
    ("header", "message", "seconds"),
    [
        ("7", "no", 7),
        ("0", "try again in 9s", 0),
        ("-1", "no", 0),
        ("Wed, 21 Oct 2015 07:28:00 GMT", "no", 0),
        ("soon", "no", None),
        ("", "Please try again in 1.5s.", 1.5),
        ("", "Please try again in 20ms.", 0.02),
        ("", "Please try again in 1m2.5s.", 62.5),
        ("", "You exceeded your current quota. Please retry in 34.07s.", 34.07),
    ],
)
def test_the_wait_that_the_server_asks_for(project, header, message, seconds):
    assert (
        error_from(project, failure(429, message, {"retry-after": header})).retry_after == seconds
    )


@pytest.mark.parametrize(
    "step",
    [
        Failure(500, f"{'x' * 280} {KEY}"),
        Failure(400, {"echo": {"authorization": KEY}}),
        Stream([{"type": "error", "error": {"message": KEY}}]),
    ],
)
def test_a_quoted_key_is_hidden(project, api, step):
    assert KEY[:8] not in str(error_from(project, step))


@pytest.mark.parametrize(
    ("step", "fix"),
    [
        (failure(413, "Request too large", code="rate_limit_exceeded"), "rate limit"),
        (failure(402, "This requires more credits, or fewer max_tokens."), "maxOutputTokens"),
        (failure(403, "Your input was flagged"), "/rewind"),
    ],
)
def test_the_fix_of_a_failure_that_waiting_cannot_mend(project, step, fix):
    error = error_from(project, step)
    assert fix in error.fix
    assert not error.transient


def errors_of(run):
    return [line for line in run.stderr.splitlines() if not line.startswith("Model: ")]


def test_a_bad_key_gives_one_line(project, model, api):
    model.script(failure(401, f"Incorrect key {KEY}"))
    run = project.chat("hi")
    assert (run.returncode, run.stdout, len(model.requests)) == (1, "", 1)
    assert errors_of(run) == [
        "error: mock refused the key (HTTP 401: Incorrect key [key hidden]). Check MOCK_KEY."
    ]
    assert KEY not in json.dumps(project.log())


def test_a_dead_server_gives_one_line_and_no_retries(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}/v1"
    project.use_api("chat", baseUrl=f"http://me:secret@{address}?token=secret")
    run = project.chat("hi")
    assert run.returncode == 1
    assert errors_of(run) == [
        f"error: Cannot reach http://{address} (connection refused). Start the server, or check "
        "the address and your network."
    ]


def test_a_connection_that_closes_early_is_told_in_plain_words(project):
    error = error_from(project, Stream([b": hello\n\n"], drop=True))
    assert error.cause == "the connection failed: it closed before the reply was complete"
