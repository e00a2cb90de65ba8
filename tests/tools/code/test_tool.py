import pytest

from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.script import call

SOURCES = {
    "a.py": "class Cart:\n    def total(self):\n        old('é', 2)\n",
    "a.ts": "interface Cart { n: number }\nconst total = () => { old('é', 2); };\n",
    "a.js": "class Cart {\n  total() { old('é', 2); }\n}\n",
    "a.go": "package a\ntype Cart struct{}\nfunc (c Cart) total() { old('é', 2) }\n",
    "a.rs": "struct Cart;\nimpl Cart {\n    fn total() { old('é', 2); }\n}\n",
    "A.java": "class Cart {\n  void total() { old('é', 2); }\n}\n",
}


def rewrite(pattern="old($A, $$$B)", replacement="fresh($$$B, $A)", **more):
    return call(
        "code", operation="pattern_rewrite", pattern=pattern, replacement=replacement, **more
    )


@pytest.mark.parametrize("name", SOURCES)
def test_symbols_and_a_rewrite_in_each_language(project, model, name):
    project.write(name, text := "\ufeff\r\n" + SOURCES[name].replace("\n", "\r\n"))
    model.script(call("code", operation="get_document_symbols", path=name), rewrite(), "Done.")
    project.chat("-a", "go")
    symbols, report = model.last.results
    assert "Cart" in symbols.splitlines()[0]
    assert "total" in symbols.splitlines()[-1]
    assert report == f"{name}: rewrote 1 place"
    assert project.read(name) == text.replace("old('é', 2)", "fresh(2, 'é')")


def test_searches_and_the_overview_leave_out_what_is_denied(project):
    for name, text in SOURCES.items():
        project.write(f"src/{name}", text)
    project.rules(("deny", "fs_read", "*.rs"))
    symbols, matches, overview = project.results_of(
        call("code", operation="search_symbols", symbol_name="TOTAL"),
        call("code", operation="pattern_search", pattern="old($$$)", language="py"),
        call("code", operation="generate_codebase_overview"),
    )
    assert "src/a.py:2-3: function Cart.total(self)" in symbols.text
    assert matches.text.startswith("src/a.py:3: old('é', 2)\n[")
    assert "src/a.go: Cart, total" in overview.text
    assert not any(".rs" in result.text for result in (symbols, matches, overview))


def test_a_rewrite_is_a_write_of_each_file_for_rules_and_hooks(project, model):
    for name in ("denied.py", "free.py", "locked.py", "refused.py"):
        project.write(name, "old(1, 2)")
    project.rules(("deny", "fs_write", "denied.py"))
    guard = hook("PreToolUse", "! grep -q locked.py || exit 2", matcher="fs_write")
    install(project, guard, hook("PostFileSave", RECORD))
    model.script(rewrite(), "Done.")
    seen = project.converse(answers=[True, False])
    assert "+fresh(2, 1)" in seen.asked[0].change.diff
    assert [path.name for path in project.root.glob("*.py") if "fresh" in path.read_text()] == [
        "free.py"
    ]
    assert [event["file_path"] for event in recorded(project)] == [str(project.path("free.py"))]
    assert model.last.results[0].count("not changed") == 3


@pytest.mark.parametrize(
    ("tools", "attempt", "why"),
    [
        (["read"], rewrite(), "may only read"),
        (["code"], rewrite(replacement="fresh($C)"), "does not capture"),
        (["write"], rewrite(replacement="def ) ($A"), "break the syntax"),
        (["*"], rewrite(pattern="", replacement=""), "not valid"),
        (["*"], call("code", operation="pattern_search"), "needs pattern"),
    ],
)
def test_what_cannot_be_rewritten(project, tools, attempt, why):
    project.agent(tools=tools)
    project.write("a.py", "old(1, 2)")
    [result] = project.results_of(attempt)
    assert why in result.text
    assert project.read("a.py") == "old(1, 2)"


def test_a_moved_block_keeps_its_meaning_and_a_folder_named_like_home_stays_one(project):
    project.write("./~/z.py", "if x:\n    a()\n    b()\n")
    project.write("~/z.py", "mine")
    project.results_of(rewrite("if $C:\n    $$$B", "if y:\n    if $C:\n        $$$B"))
    assert project.read("./~/z.py") == "if y:\n    if x:\n        a()\n        b()\n"
    assert project.read("~/z.py") == "mine"


@pytest.mark.parametrize("replacement", ["fresh($A", "fresh($$$)", "fresh($$A)"])
def test_a_rewrite_that_would_lose_code_changes_nothing(project, replacement):
    project.write("a.ts", text := "const x = old(1, 2);\n")
    [result] = project.results_of(rewrite(replacement=replacement))
    assert (result.status, project.read("a.ts")) == ("failed", text)


@pytest.mark.parametrize(("matcher", "status"), [("fs_write", "ok"), ("write", "refused")])
def test_only_the_write_group_guards_a_search_of_code(project, matcher, status):
    project.write("a.py", "def f(): pass")
    install(project, hook("PreToolUse", "exit 2", matcher=matcher))
    [result] = project.results_of(call("code", operation="get_document_symbols"))
    assert result.status == status
