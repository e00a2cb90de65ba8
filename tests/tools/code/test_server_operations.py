import json
import subprocess
import sys

import pytest

from tests.support.hooks import RECORD, hook, install, printing, recorded
from tests.support.script import call

CART = (
    'def total(prices: list[int]) -> int:\n    """Add up the prices."""\n    return sum(prices)\n'
)
SHOP = 'from cart import total\n\nprint("🛒🛒", total([1]), total([2]))\n'
TY = {"command": "ty", "args": ["server"], "file_extensions": ["py"]}


def configure(project, **server):
    project.write("~/.kiro/settings/lsp.json", {"languages": {"python": TY | server}})


@pytest.fixture
def shop(project):
    configure(project)
    project.write("cart.py", CART)
    project.write("shop.py", SHOP)


def code(operation, file_path="cart.py", **arguments):
    return call("code", operation=operation, file_path=file_path, **arguments)


def rename(**more):
    return code("rename_symbol", **{"row": 1, "symbol_name": "total", "new_name": "cost"} | more)


def texts(results):
    return [result.text for result in results]


def test_the_look_ups_count_characters_from_one(project, model, shop):
    project.write("bad.py", 'x = "🛒"; y: int = "no"\n')
    model.script(
        code("find_references", row=1, column=5),
        code("goto_definition", "shop.py", row=3, column=13),
        code("get_hover", "shop.py", row=3, symbol_name="total"),
        code("get_diagnostics", "bad.py"),
        code("get_diagnostics"),
        "Done.",
    )
    assert project.chat("--trust-workspace", "go").returncode == 0
    references, definition, hover, problems, clean = model.last.results
    assert references.splitlines() == [
        "cart.py:1:5: def total(prices: list[int]) -> int:",
        "shop.py:1:18: from cart import total",
        'shop.py:3:13: print("🛒🛒", total([1]), total([2]))',
        'shop.py:3:25: print("🛒🛒", total([1]), total([2]))',
    ]
    assert definition == "cart.py:1:5: def total(prices: list[int]) -> int:"
    assert "prices: list[int]" in hover
    assert "Add up the prices." in hover
    assert problems.startswith("bad.py:1:19: error: ")
    assert "invalid-assignment" in problems
    assert clean == "[No problems in cart.py.]"


def test_a_name_stands_in_for_the_column_in_each_way_that_models_write_it(project, shop):
    results = project.results_of(
        code("goto_definition", "shop.py", row=3, column=1, symbol_name="total"),
        code("goto_definition", "shop.py", row="3", column="total"),
        call("code", operation="goto_definition", path="shop.py", line=3, symbolName="cart.total"),
        code("goto_definition", symbol_name="total"),
    )
    assert set(texts(results)) == {"cart.py:1:5: def total(prices: list[int]) -> int:"}


def test_a_file_outside_the_workspace_is_named_but_not_quoted(project, shop):
    [result] = project.results_of(code("goto_definition", row=3, symbol_name="sum"))
    assert "builtins.pyi:" in result.text
    assert "def sum" not in result.text


def test_what_the_rules_hide_is_in_no_answer_and_stops_a_rename(project, shop):
    project.write("secret.py", 'from cart import total\nPIN = "4711"\n')
    project.write("door.py", "from secret import PIN\nprint(PIN)\n")
    project.rules(("deny", "fs_read", "secret.py"))
    references, definition, hover, dry_run, renamed, direct = project.results_of(
        code("find_references", row=1, column=5),
        code("goto_definition", "door.py", row=2, symbol_name="PIN"),
        code("get_hover", "door.py", row=2, symbol_name="PIN"),
        rename(dry_run=True),
        rename(),
        code("get_diagnostics", "secret.py"),
    )
    note = "[The permission rules left out 1 path.]"
    assert references.text.endswith(note)
    assert "secret" not in references.text
    assert definition.text == hover.text == note
    refusal = "No file was changed. The rename reaches 1 file that the permission rules hide."
    assert dry_run.text == renamed.text == refusal
    assert direct.status == "refused"
    assert project.read("cart.py") == CART


def test_a_rule_can_deny_diagnostics(project, shop):
    project.rules(("deny", "diagnostics", "*"))
    assert project.results_of(code("get_diagnostics"))[0].status == "refused"


@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_rename_keeps_every_other_byte(project, shop, mark, end):
    files = {"cart.py": CART, "shop.py": SHOP, "a b/é#.py": "import cart; cart.total([]) # 🛒"}
    files = {name: mark + text.replace("\n", end) for name, text in files.items()}
    for name, text in files.items():
        project.write(name, text)
    result, *_ = project.results_of(rename())
    assert result.text.splitlines() == [
        "a b/é#.py: renamed 1 place",
        "cart.py: renamed 1 place",
        "shop.py: renamed 3 places",
    ]
    for name, text in files.items():
        assert project.read(name) == text.replace("total", "cost")


def test_a_dry_run_writes_nothing_and_is_open_to_an_agent_that_only_reads(project, shop):
    project.agent(tools=["read"])
    rewrite = code("pattern_rewrite", pattern="sum($A)", replacement="max($A)", dry_run=True)
    assert texts(project.results_of(rename(dry_run=True), rewrite, rename())) == [
        "Dry run: no file was changed.\ncart.py: 1 place\nshop.py: 3 places",
        "Dry run: no file was changed.\ncart.py: 1 place",
        "This agent may only read code, so it cannot rewrite it.",
    ]
    assert (project.read("cart.py"), project.read("shop.py")) == (CART, SHOP)


def test_a_rename_is_a_write_of_each_file_for_approvals_and_hooks(project, model, shop):
    install(project, hook("PreToolUse", RECORD, matcher="write"))
    model.script(rename(), code("find_references", row=1, column=5), "Done.")
    seen = project.converse(answers=[True, True], trust_workspace=True)
    assert "+from cart import cost" in seen.asked[1].change.diff
    assert model.last.results[1].count(": print") == 2
    outer, *writes, _ = recorded(project)
    assert outer["tool_input"].items() >= {"row": 1, "new_name": "cost"}.items()
    assert outer["tool_input"]["file_path"] == "cart.py"
    assert [(event["tool_name"], event["tool_input"]["path"]) for event in writes] == [
        ("fs_write", str(project.path(name))) for name in ("cart.py", "shop.py")
    ]


def test_a_hook_can_turn_a_rename_into_a_dry_run(project, shop):
    given = json.loads(rename(dry_run=True).arguments)
    answer = {"hookEventName": "PreToolUse", "updatedInput": given}
    install(project, hook("PreToolUse", printing(hookSpecificOutput=answer), matcher="code"))
    assert "Dry run" in project.results_of(rename())[0].text
    assert project.read("cart.py") == CART


@pytest.mark.parametrize("obstacle", ["rule", "hook", "user", "edit"])
def test_one_file_that_cannot_change_stops_the_whole_rename(project, model, shop, obstacle):
    if obstacle == "rule":
        project.rules(("deny", "fs_write", "shop.py"))
    if obstacle == "hook":
        install(project, hook("PreToolUse", "! grep -q shop.py || exit 2", matcher="fs_write"))
    model.script(rename(), "Done.")
    second = obstacle == "edit" and (lambda _: bool(project.write("shop.py", SHOP + "# mine\n")))
    project.converse(answers=[True, second], trust_workspace=True)
    assert model.last.results[0].startswith("No file was changed.\nshop.py: not changed.")
    assert "cost" not in project.read("cart.py") + project.read("shop.py")


def test_each_mistake_gets_its_cause(project, shop):
    project.write("notes.txt", "total")
    attempts = {
        "needs row, and either": code("get_hover", row=1),
        "needs new_name": code("rename_symbol", row=1, column=5),
        ">= 1": code("get_hover", row=0, column=1),
        "the file has 3 rows": code("get_hover", row=4, column=1),
        "Row 3 has no column 90": code("get_hover", row=3, column=90),
        "'tota' is not in the file": code("get_hover", row=1, symbol_name="tota"),
        "one of these as row: 1, 3": code("get_hover", "shop.py", row=2, symbol_name="total"),
        "needs a file": code("get_diagnostics", "."),
        "No such file": code("get_diagnostics", "gone.py"),
        "notes.txt": code("get_diagnostics", "notes.txt"),
        "Nothing can be renamed": code("rename_symbol", row=3, symbol_name="return", new_name="x"),
    }
    for why, result in zip(attempts, project.results_of(*attempts.values()), strict=True):
        assert why in result.text
        assert result.status != "ok"


@pytest.mark.parametrize("name", ["generated/a.py", "node_modules/a.py", "a.odd"])
def test_a_file_that_the_server_skips_is_not_called_clean(project, shop, name):
    server = TY | {"file_extensions": ["py", "odd"]}
    project.write("~/.kiro/settings/lsp.json", {"languages": {"mine": server}})
    project.write("ty.toml", '[src]\nexclude = ["generated"]\n')
    project.write(name, "print(undefined)\n")
    steps = [code("get_diagnostics", file) for file in (name, "cart.py", "shop.py", "cart.py")]
    skipped, *clean = texts(project.results_of(*steps))
    assert skipped.startswith(f"{name} may not have been checked")
    assert clean == [f"[No problems in {file}.]" for file in ("cart.py", "shop.py", "cart.py")]
    assert project.read("cart.py") == CART


@pytest.mark.parametrize("name", ["a b", "class", "2nd", "cost()"])
def test_a_rename_to_an_invalid_name_changes_nothing(project, shop, name):
    [result] = project.results_of(rename(new_name=name))
    assert result.status != "ok"
    assert "would cause a syntax error at cart.py:1" in result.text
    assert (project.read("cart.py"), project.read("shop.py")) == (CART, SHOP)


def test_a_missing_program_is_one_line(project, shop):
    configure(project, command="no-such-server")
    hover, problems = project.results_of(
        code("get_hover", row=1, column=5), code("get_diagnostics")
    )
    for result in (hover, problems):
        assert "no-such-server" in result.text
        assert (result.status, result.text.count("\n")) == ("failed", 0)


def test_initialize_workspace_is_answered(project, shop):
    [result] = project.results_of(call("code", operation="initialize_workspace"))
    assert result.status == "ok"
    assert "python" in result.text


def test_the_rest_of_kiros_operations_are_run_or_point_to_another_way(project):
    project.write("cart.py", CART)
    attempts = [
        ("cart.py:1-3: function total", code("search_symbols", symbol_name="total", limit=5)),
        ("cart.py:1-3: function total", code("lookup_symbols", symbol_name="total")),
        ("cart.py:1-3: function total", code("lookup_symbols", symbols=["total"])),
        ("search_symbols for each", code("lookup_symbols", symbols=["total", "sum"])),
        ("use get_document_symbols", code("get_completions", row=1, column=1)),
        ("formatter", code("format")),
        ("/code init", code("initialize_workspace")),
    ]
    results = project.results_of(*(attempt for _, attempt in attempts))
    for (expected, _), result in zip(attempts, results, strict=True):
        assert expected in result.text


def test_the_operations_are_offered_only_with_a_server(project):
    words = ("find_references", "rename_symbol", "file_path", '"row"', "new_name", "dry_run")
    without = project.first_request().text
    assert [word for word in words if word in without] == []
    [result] = project.results_of(code("find_references", row=1, column=1))
    assert "needs a language server" in result.text
    configure(project)
    offered = project.first_request(trust_workspace=True).text
    assert [word for word in words if word not in offered] == []


def test_a_run_without_a_server_loads_nothing_for_one(project, model):
    model.script("ok")
    command = [sys.executable, "-X", "importtime", "-m", "hookline", "chat", "hi"]
    run = subprocess.run(
        command, cwd=project.root, env=project.environ, input="", capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert not [name for name in loaded if "lsp" in name.split(".")]
    assert {name for name in loaded if name.startswith("hookline.tools.code.")} == {
        "hookline.tools.code.files",
        "hookline.tools.code.tool",
    }
