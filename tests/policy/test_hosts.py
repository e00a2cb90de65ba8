import pytest

from hookline.core.hosts import canonical_host
from hookline.policy.hosts import HostJudge
from hookline.policy.session import SessionTrust
from hookline.workspace.grants import agent_grants
from hookline.workspace.permissions import policy_for
from hookline.workspace.workspace import Workspace

NET = "sandbox_network"


def entries(*rules):
    return {"rules": [{"capability": NET, "effect": e, "match": [text]} for e, text in rules]}


def policy_of(project, name=None):
    workspace = Workspace(project.root, project.environ)
    return policy_for(workspace, workspace.agent(name), SessionTrust(), trusted=True)


@pytest.mark.parametrize(
    ("host", "effect"),
    [
        ("api.corp.test", "allow"),
        ("API.Corp.Test.", "allow"),
        ("db.corp.test", "deny"),
        ("a.b.corp.test", "deny"),
        ("late.corp.test", "deny"),
        ("corp.test", "ask"),
        ("notcorp.test", "ask"),
        ("api.corp.test.other.test", "ask"),
        ("xn--bcher-kva.test", "deny"),
        ("0xc0.0.2.1", "deny"),
        ("[::ffff:192.0.2.1]", "deny"),
        ("https://api.corp.test/", "deny"),
    ],
)
def test_the_first_match_decides_in_any_spelling(project, host, effect):
    project.rules(
        ("allow", NET, "Api.corp.test"),
        ("deny", NET, "*.CORP.test", "bücher.test", "192.0.2.1"),
        ("allow", NET, "late.corp.test"),
    )
    assert project.judge(NET)(host) == effect


def test_neither_all_nor_trust_in_tools_opens_a_host(project):
    project.rules(("allow", "all"), ("allow", "builtin"), policies=["allow-all"])
    assert project.judge(NET, trust_all_tools=True)("a.test") == "ask"


def test_between_files_the_strictest_answer_holds(project):
    project.rules(("deny", NET, "a.test"), ("allow", NET, "b.test"))
    project.agent(permissions=entries(("allow", "a.test"), ("deny", "b.test"), ("allow", "c.test")))
    assert list(map(project.judge(NET), ["a.test", "b.test", "c.test"])) == [
        "deny",
        "deny",
        "allow",
    ]


def test_a_subagent_is_bound_by_its_parents_list(project):
    project.agent("child", permissions=entries(("allow", "*")))
    project.agent("parent", permissions=entries(("allow", "a.test"), ("deny", "*")))
    child = policy_of(project, "child").for_subagent(policy_of(project), keeps_allows=True)
    assert [HostJudge(child).reason(h).effect for h in ("a.test", "b.test")] == ["allow", "deny"]


def test_folder_trust_is_asked_about_an_agents_hosts(project):
    project.agent(permissions=entries(("allow", "a.test")))
    workspace = Workspace(project.root, project.environ)
    [grant] = agent_grants(workspace.agent(None), workspace)
    assert (grant.action, grant.item) == ("allow sandbox_network", "`a.test`")


def test_an_answer_settles_an_ask_and_can_be_saved(project):
    project.rules(("ask", NET, "a.test"))
    judge = HostJudge(policy_of(project))
    assert judge.keeps("a.test") == ("session",)
    judge.remember("a.test", None)
    judge.remember("b.test", "user")
    assert [judge.ruling(host).effect for host in ("a.test", "b.test")] == ["deny", "allow"]
    assert list(map(project.judge(NET), ["a.test", "b.test"])) == ["ask", "allow"]


@pytest.mark.parametrize(
    ("rules", "dead"),
    [
        ([("allow", "a.test"), ("deny", "*")], 0),
        ([("allow", "*.a.test"), ("deny", "*.test"), ("allow", "[::1]")], 0),
        ([("allow", "*.test"), ("deny", "A.test")], 1),
        ([("deny", "*"), ("allow", "*.test")], 1),
        ([("allow", "https://a.test"), ("deny", "a.test:443")], 2),
    ],
)
def test_check_reports_rules_that_never_apply(project, rules, dead):
    project.rules(*((effect, NET, text) for effect, text in rules))
    assert [code for _, code, _ in project.findings()] == ["dead-rule"] * dead


@pytest.mark.parametrize("text", ["", "a b", "a..b", "a\0.test", "a@b", "fe80::1%lo", "a" * 64])
def test_what_is_not_a_host(text):
    assert canonical_host(text) is None


@pytest.mark.parametrize(
    ("mode", "effects"),
    [
        ("DEFAULT_BLOCKED", ["ask", "ask", "deny"]),
        ("COMMON_DEPENDENCIES", ["allow", "ask", "deny"]),
        ("DEFAULT_ALLOWED", ["allow", "allow", "deny"]),
    ],
)
def test_why_follows_the_network_mode(project, mode, effects):
    project.environ |= {"PATH": "", "PIP_INDEX_URL": "https://mirror.test/simple"}
    project.write("~/.kiro/settings/sandbox.json", {"enabled": True, "networkAccess": mode})
    project.rules(("deny", NET, "no.test"))
    assert list(map(project.judge(NET), ["mirror.test", "new.test", "no.test"])) == effects
