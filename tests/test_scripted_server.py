"""The scripted server must refuse what the vendors' types refuse, or other tests prove little."""

import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.support.sdk_types import mismatch

USER = {"role": "user", "content": "hi"}


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({}, None),
        ({"temperature": 1, "metadata": {"a": "b"}, "seed": None}, None),
        ({"extension": 1, "messages": [USER | {"extension": 1}]}, None),
        ({"other": 1}, "body.other is not a known field"),
        ({"stream": False}, "body.stream cannot be False"),
        ({"seed": "1"}, "body.seed cannot be '1'"),
        ({"metadata": []}, "body.metadata cannot be []"),
        ({"messages": "hi"}, "body.messages cannot be 'hi'"),
        ({"messages": [USER, {"role": "user"}]}, "body.messages[1].role cannot be 'user'"),
        ({"messages": [USER | {"content": 5}]}, "body.messages[0].content cannot be 5"),
        ({"tools": [{"type": "function", "function": {}}]}, "body.tools[0].function lacks 'name'"),
    ],
)
def test_a_request_is_checked_against_the_sdks_type(fields, problem):
    body = {"model": "m", "stream": True, "messages": [USER]} | fields
    assert mismatch(body, CompletionCreateParamsStreaming, {"extension"}) == problem
