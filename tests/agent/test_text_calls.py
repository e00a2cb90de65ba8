import pytest

from hookline.agent.text_calls import has_text_call
from hookline.core.messages import Text
from tests.models.asking import reply

CALL = '{"name": "execute_bash", "arguments": {"command": "touch ran"}}'
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"


@pytest.mark.parametrize(
    ("text", "is_call"),
    [
        (f"I will run it.\n{TAGGED}", True),
        ("<tool_call>\n<function=execute_bash>\n<parameter=command>ls", True),
        (f"[TOOL_CALLS][{CALL}]", True),
        (CALL, True),
        (f"```json\n{CALL}\n```", True),
        (f"Qwen writes:\n```\n{TAGGED}\n```", False),
        ("Qwen writes `<tool_call>{...}` or a bare <tool_call> tag.", False),
        ('{"name": "deploy", "arguments": []}', False),
    ],
)
def test_what_counts_as_a_call(text, is_call):
    assert has_text_call(reply(Text(text)), ["execute_bash"]) == is_call
    assert not has_text_call(reply(Text(text)), [])


def test_it_is_never_run_and_the_model_and_the_user_are_told_once(project, model):
    model.script(TAGGED, TAGGED)
    run = project.chat("-a", "go")
    assert not (project.root / "ran").exists()
    assert len(model.requests) == 2
    assert "did not run" in model.last.body["messages"][-1]["content"]
    assert run.stderr.count("--jinja") == 1
