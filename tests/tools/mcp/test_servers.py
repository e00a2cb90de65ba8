import json
import re
import sys

import pytest

from hookline.core.secrets import MASK
from tests.support.emulator import Emulator
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.project import KEY, is_running, wait_until
from tests.support.script import call
from tests.support.servers import TIME, configure, on_loopback, stub

LONG = "very.long." * 8
BROWSER = f"""#!{sys.executable}
import sys, urllib.request
open("opened", "a").write("x")
urllib.request.build_opener(urllib.request.HTTPCookieProcessor).open(sys.argv[1])
"""


def mcp_tools(request):
    return [name for name in request.tools if name.startswith("mcp_")]


def runs(project, label):
    return is_running(int(project.read(f"~/{label}.pid")))


def test_a_reference_server_in_tools_rules_and_hooks(project, model):
    hooks = {
        "preToolUse": [
            {"command": RECORD, "matcher": m} for m in ("@mcp", "@time/convert_time", "@builtin")
        ]
    }
    project.agent(
        tools=["@time"],
        mcpServers={"time": TIME},
        allowedTools=["@time/get_current_time"],
        hooks=hooks,
    )
    convert = call(
        "mcp_time_convert_time", source_timezone="UTC", time="12:00", target_timezone="UTC"
    )
    model.script([call("mcp_time_get_current_time", timezone="Asia/Tokyo"), convert], "Done.")
    assert "start the MCP server time" in project.chat("go").stderr
    project.chat("--trust-workspace", "go")
    assert model.last.tools == ["mcp_time_get_current_time", "mcp_time_convert_time"]
    assert "+09:00" in model.last.results[0]
    assert "no rule allows" in model.last.results[1]
    events = recorded(project)
    assert [e["tool_name"] for e in events] == [
        "@time/get_current_time",
        *["@time/convert_time"] * 2,
    ]
    assert events[0]["tool_tags"] == ["@mcp", "@time"]


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_remote_server_with_headers_and_prompts(project, model, transport):
    project.environ["TEAM"] = "plum"
    with on_loopback(transport) as url:
        configure(
            project, calc={"url": url, "headers": {"X-Team": "${TEAM}"}, "autoApprove": ["*"]}
        )
        model.script(call("mcp_calc_add", a=2, b=3), "Done.")
        project.chat("/prompts get review a.py")
    assert model.last.results == ["5 for plum"]
    assert "Review a.py closely." in model.last.text


def test_a_servers_key_stays_out_of_its_prompts(project, model):
    with on_loopback("http") as url:
        configure(project, calc={"url": url, "headers": {"X-Api-Key": "very-secret-value"}})
        model.script("Done.")
        project.chat("/prompts get review very-secret-value")
    assert f"Review {MASK} closely." in model.last.text


def test_oauth_signs_in_once_and_out_again(project, model):
    project.write("browser", BROWSER).chmod(0o755)
    project.environ["BROWSER"] = str(project.path("browser"))
    with on_loopback("oauth") as url:
        configure(project, calc={"url": url})
        for _ in range(2):
            model.script(call("mcp_calc_add", a=2, b=3), "Done.")
            run = project.chat("--trust-tools", "@calc", "go")
            assert model.last.results == ["5 for None"], run.stderr
        assert "Signed out" in project.chat("/mcp logout calc").stdout
    assert project.read("opened") == "x"


def test_names_are_valid_unique_and_stable_and_rules_see_the_original(project, model, api):
    servers = {
        "staging": stub("staging", "query", LONG, "a.b", "a-b"),
        "live": stub("live", "query"),
    }
    project.agent(mcpServers=servers, toolAliases={"@live/query": "ask_live"})
    names = mcp_tools(project.first_request(trust_workspace=True))
    assert (len(set(names)), names[0]) == (4, "mcp_staging_query")
    project.rules(("deny", "mcp", "staging/query"))
    install(project, hook("PostToolUse", RECORD, matcher="@live"))
    results = project.results_of([call(name) for name in (*names, "ask_live")])
    assert results[0].status == "refused"
    assert [r.text for r in results[1:]] == [
        *(f"staging ran {n}" for n in (LONG, "a.b", "a-b")),
        "live ran query",
    ]
    assert [event["tool_name"] for event in recorded(project)] == ["mcp_live_query"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"includeMcpJson": True, "tools": []}, ["a_workspace", "b_global"]),
        ({"includeMcpJson": True, "mcpServers": {"a": stub("a", "own")}}, ["a_own", "b_global"]),
        ({"includeMcpJson": True, "tools": ["@b"], "allowedTools": []}, ["b_global"]),
        ({"includeMcpJson": True, "excludedTools": ["@a/work*"]}, ["b_global"]),
        ({"tools": ["@mcp"]}, []),
    ],
)
def test_precedence_and_selection(project, fields, expected):
    configure(
        project,
        a=stub("a", "global"),
        b=stub("b", "global", "off", disabledTools=["off"]),
        c=stub("c", "x"),
    )
    configure(project, ".kiro/settings/mcp.json", a=stub("a", "workspace"), c={"disabled": True})
    project.agent(**fields)
    assert sorted(mcp_tools(project.first_request(trust_workspace=True))) == [
        f"mcp_{n}" for n in expected
    ]


def test_a_server_gets_its_variables_and_not_the_models_key(project):
    project.environ["WHO"] = "me"
    configure(
        project, a=stub("a", "environ", env={"A": "${WHO}", "B": "${env:WHO}", "C": "${NO:-x}"})
    )
    [result] = project.results_of(call("mcp_a_environ"))
    environ = json.loads(result.text)
    assert [environ[name] for name in "ABC"] == ["me", "me", "x"]
    assert "MOCK_KEY" not in environ


def test_a_bad_server_is_named_and_costs_only_its_own_tools(project, model):
    configure(
        project,
        missing={"command": "no-such-program"},
        unset=stub("unset", env={"A": "${NOWHERE}"}),
        leaky={"command": "sh", "args": ["-c", "echo bad key $K >&2"], "env": {"K": "${MOCK_KEY}"}},
        flood={"command": "yes"},
        noisy=stub("noisy", "fine", "--noisy"),
        frail=stub("frail", "crash"),
        slow=stub("slow", "hang", timeout=300),
    )
    model.script(
        [call(f"mcp_{name}") for name in ("frail_crash", "slow_hang", "noisy_fine")], "Done."
    )
    run = project.chat("-a", "go")
    for words in (
        "'missing'.*not found",
        "'unset'.*NOWHERE",
        "'flood'.*floods",
        "'noisy'.*not MCP",
        "'frail'.*cheese",
    ):
        assert re.search(words, run.stderr), run.stderr
    assert "timeout of 0.3 s" in model.last.results[1]
    assert model.last.results[2] == "noisy ran fine"
    assert run.returncode == 0
    assert KEY not in run.stderr
    assert not runs(project, "slow")
    assert project.chat("--require-mcp-startup", "go").returncode == 3


def test_servers_start_together_typing_works_and_none_outlives_a_kill(project, model):
    configure(project, stuck=stub("stuck", "--stuck"), **{n: stub(n, "x", "--meet") for n in "abc"})
    project.configure({"mcp.initTimeout": 4000})
    model.script("Hello.")
    screen = Emulator(project)
    screen.say("hi")
    screen.wait_for("> hi.*'stuck' is left out for now.*within\\s+4\\s+s.*Hello")
    assert mcp_tools(model.last) == ["mcp_a_x", "mcp_b_x", "mcp_c_x"]
    screen.say("/mcp")
    screen.wait_for("stuck +starting.*a +ready, with 1 tool")
    screen.child.kill(9)
    screen.child.close()
    wait_until(lambda: not any(runs(project, label) for label in ("stuck", "a")))


def test_500_tools_stay_out_of_the_context_until_one_is_needed(project, model):
    plain = project.first_request()
    configure(project, big=stub("big", "#499", "refundInvoice"))
    model.script(
        call("tool_search", query="refund an invoice"), call("mcp_big_refundinvoice"), "Done."
    )
    project.chat("-a", "go")
    _, first, second, last = model.requests
    assert len(first.raw) - len(plain.raw) < 10_000
    assert (mcp_tools(first), mcp_tools(second)) == ([], ["mcp_big_refundinvoice"])
    assert last.results[1] == "big ran refundInvoice"


def test_the_mcp_command(project):
    entry = stub("a", "query")
    project.write(
        ".kiro/settings/mcp.json",
        '{"mcpServers": {\n  // ours\n  "old": {"url": "https://x.test/?key=k"}\n}}',
    )
    adding = [
        "mcp",
        "add",
        "--name",
        "a",
        "--command",
        entry["command"],
        "--args",
        json.dumps(entry["args"]),
        "--env",
        "K=1,2,L=3",
    ]
    assert [project.run(*adding).returncode for _ in range(2)] == [0, 1]
    assert '"K": "1,2"' in (text := project.read(".kiro/settings/mcp.json"))
    assert "// ours" in text
    assert "not trusted" in project.run("mcp", "status", "--name", "a").stderr
    project.run("mcp", "import", "--file", ".kiro/settings/mcp.json", "global")
    project.run("mcp", "remove", "--name", "a")
    assert re.findall(r"(?m)^(\w+) +(\w+)", project.run("mcp", "list").stdout) == [
        ("old", "workspace"),
        ("old", "global"),
        ("a", "global"),
    ]
    assert "query  Does query." in project.run("mcp", "status", "--name", "a").stdout


@pytest.mark.parametrize("layout", ["POWER.md", "plugin.json"])
def test_a_powers_text_and_servers_are_absent_until_it_is_activated(project, model, layout):
    if layout == "POWER.md":
        project.write(
            "pay/POWER.md", "---\ndescription: Payments\nkeywords: [stripe]\n---\nUse cents."
        )
    else:
        project.write(
            "pay/plugin.json", {"name": "pay", "description": "Payments", "keywords": ["stripe"]}
        )
        project.write("pay/skills/charge/SKILL.md", "Use cents.")
    project.write("pay/steering/refunds.md", "Refund kindly.")
    configure(project, "pay/mcp.json", api=stub("pay", "environ", env={"ROOT": "${PLUGIN_ROOT}"}))
    assert "Installed pay" in project.chat("/powers install pay").stdout
    assert "stripe" in (text := project.first_request().text)
    assert "Use cents" not in text
    assert not project.path("~/pay.pid").exists()
    steps = (
        call("kiro_powers", name="pay"),
        call("kiro_powers", name="pay", document="steering/refunds.md"),
    )
    model.script(*steps, call("mcp_power_pay_api_environ"), "Done.")
    project.chat("-a", "go")
    guidance, document, environ = model.last.results
    assert guidance.startswith("Use cents.")
    assert document == "Refund kindly."
    assert json.loads(environ)["ROOT"] == str(project.path("~/.kiro/powers/installed/pay"))
    project.chat("/powers uninstall pay")
    assert json.loads(project.read("~/.kiro/powers/installed.json"))["installedPowers"] == []
    assert "There is no power" in project.chat("/powers").stdout


def test_a_servers_keys_stay_out_of_results_and_listings(project):
    project.environ |= {"TOK": "from-a-variable", "REGION": "eu-central-1"}
    env = {"A": "${TOK}", "B": "${REGION}", "API_KEY": "written-out-here"}
    configure(project, a=stub("a", "environ", "--api-key", "on-the-command-line", env=env))
    [result] = project.results_of(call("mcp_a_environ"))
    assert [json.loads(result.text)[name] for name in env] == [MASK, "eu-central-1", MASK]
    project.run("mcp", "add", "--name", "b", "--url", "http://me:pw@[bad/path?key=1")
    listed = project.run("mcp", "list").stdout
    assert f"--api-key {MASK}" in listed
    assert "http://[bad\n" in listed


def test_adding_a_server_keeps_a_timeout_of_zero(project):
    project.run("mcp", "add", "--name", "a", "--command", "x", "--timeout", "0")
    entry = json.loads(project.read(".kiro/settings/mcp.json"))["mcpServers"]["a"]
    assert entry == {"command": "x", "timeout": 0}


def test_a_power_cannot_link_to_a_file_outside_it(project):
    project.write("pay/README.md")
    project.path("pay/POWER.md").symlink_to(project.write("~/private.txt", "plum"))
    assert "link leaves the power" in project.chat("/powers install pay").stderr
