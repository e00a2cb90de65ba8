import pytest

from tests.support.team import Team, ask


@pytest.mark.parametrize(
    ("name", "entry", "expected"),
    [
        ("big-4.5", {"output_config": {"effort": "low"}, "thinking": {"type": "adaptive"}}, "low"),
        ("vendor/big-4.5", {"reasoning": {"effort": "high"}}, "high"),
        ("us.vendor.big-4-5-20250101-v1:0", {"effort": "low"}, "low"),
        ("big-4.5-mini", {"effort": "low"}, None),
    ],
)
def test_model_defaults_give_the_effort(project, name, entry, expected):
    project.use_api("chat", name)
    project.write(".kiro/settings/cli.json", {"chat.modelDefaults": {"big-4.5": entry}})
    assert project.first_request().body.get("reasoning_effort") == expected
    assert project.first_request(effort="medium").body["reasoning_effort"] == "medium"
    assert not project.findings()


def test_model_defaults_reach_a_subagent(project, model):
    project.configure({"chat.modelDefaults": {"mock:m": {"effort": "low"}}})
    team = Team(model, lead=[ask("kiro_planner", "part")], part=[])
    project.converse("lead", trust_all_tools=True)
    assert team.requests["part"][0].body["reasoning_effort"] == "low"
