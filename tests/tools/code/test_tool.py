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


def rewritten(project):
    return sorted(path.name for path in project.root.glob("*.py") if "fresh" in path.read_text())


@pytest.fixture
def two_files(project, model):
    for name in ("a.py", "b.py"):
        project.write(name, "old(1, 2)")
    model.script(rewrite(), "Done.")


def test_a_rewrite_is_a_write_of_each_file_for_approvals_and_hooks(project, two_files):
    install(project, hook("PostFileSave", RECORD))
    seen = project.converse(answers=[True, True])
    assert "+fresh(2, 1)" in seen.asked[1].change.diff
    assert rewritten(project) == ["a.py", "b.py"]
    saved = [event["file_path"] for event in recorded(project)]
    assert saved == [str(project.path("a.py")), str(project.path("b.py"))]


@pytest.mark.parametrize("guard", ["rule", "hook", "user"])
def test_one_refused_file_stops_the_whole_rewrite(project, model, two_files, guard):
    if guard == "rule":
        project.rules(("deny", "fs_write", "b.py"))
    if guard == "hook":
        install(project, hook("PreToolUse", "! grep -q b.py || exit 2", matcher="fs_write"))
    seen = project.converse(answers=[True, False])
    assert len(seen.asked) == (2 if guard == "user" else 0)
    assert [result.status for result in seen.results] == ["refused", "not_run", "refused"]
    assert model.last.results[0].startswith("No file was changed.\nb.py: not changed.")
    assert rewritten(project) == []


def test_a_file_that_changes_during_the_approval_stops_the_whole_rewrite(project, model, two_files):
    project.converse(answers=[True, lambda _: bool(project.write("b.py", "mine"))])
    assert "b.py has changed" in model.last.results[0]
    assert (project.read("a.py"), project.read("b.py")) == ("old(1, 2)", "mine")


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
