from pathlib import Path

import pytest

from hookline.core.tool import Change, ToolOutput
from hookline.tools.syntax.notes import MAX_CHECKED_CHARACTERS, new_fault, with_syntax_notes
from tests.support.script import call

VALID = [
    ("a.py", "type X[T = int] = list[T]\nclass A[\n  T: int,\n]:\n  def f[*Ts, **P](a): ...\n"),
    ("a.py", 'é = f"{a["é"]!r:{w}}" + t"a{b}"\ny = f"{\n  a\n}"\n'),
    ("a.py", "lazy import a\ntry: pass\nexcept A, b.B: pass\nx = [*a for a in b]\n"),
    ("a.py", "\ufeffx = '\\d'\r\ny = '\udce9'\r\n"),
    ("a.py", ""),
    ("a.json", '// note\n{"a": [1,], /* b */}'),
    ("a.json", '{"a": {{ value }}}'),
    ("a.json", "[" * 5000 + "]" * 5000),
    ("a.yaml", "{{- if .Values.a }}\na: {{ .Values.a }}\n{{- end }}\n"),
    ("a.yaml", 'a: "{{ include "b" . }}"\n'),
    ("a.yaml", "a: !Ref b\n---\nc: *elsewhere\n"),
    ("a.toml", "a = {\n  b = 1,\n}\n"),
    ("a.ts", 'export type * from "a";\nexport {a} from "a" with {type: "json"};'),
    ("a.ts", 'class A<const T, in out U> { accessor x = 1 }\nlet x: import("a").B<C>[];'),
    ("a.ts", 'f<typeof import("a")>();\ninterface I {\n  <T>(a: T): void\n  <T>(b: T): void\n}'),
    ("a.tsx", 'const a = <a href="a?b=1&c=2">Tom & Jerry</a>;'),
    ("a.js", "const a = <a>Tom & Jerry</a>;\nusing x = f();"),
    ("a.js", ""),
    ("a.go", "package a\nfunc f() { for range 10 {}; x := new(1 + 2) }\n"),
    ("a.rs", 'unsafe extern "C" { pub safe fn f(); }'),
    ("a.java", "record A(int x) { int f() { return switch (o) { case A(int y) -> 1; }; } }"),
    ("a.c", "API(void) f(void) NOTHROW { each(a, b) { g(); } }"),
    ("a.h", "/* 1) a */ API int f(void) NOTHROW;"),
    ("a.txt", "def ("),
]  # fmt: skip
BROKEN = [
    ("a.py", "a = 1\ndef f(:\n  pass\n", 2),
    ("a.PY", "a = 1\r\n  b = 2\r\n", 2),
    ("a.py", "class A[\n  T,\n]: ...\nx = f'{a['b']}'\nprint 'a'\n", 5),
    ("a.py", "a = 1\nb = f'{a'\n", 2),
    ("a.json", '{\n"a": 1\n"b": 2}', 3),
    ("a.yml", "a: ${{ b }}\nc: d: e\n", 2),
    ("a.yml", 'a: "{{ b }}"\nc: "d\ne: f\n', 2),
    ("a.toml", "a = 1\nb = \n", 2),
    ("a.js", "f();\ng(1;\n", 2),
    ("a.ts", "f();\nconst = ;\n", 2),
    ("a.go", "package a\nfunc f() { g(1 }\n", 2),
    ("a.rs", "fn f() {\n  let a = ;\n}\n", 2),
    ("a.java", "class A {\n  int a\n}\n", 2),
    ("a.c", "int a;\nint f() { g(1; }\n", 2),
    ("a.rb", "a = 1\nb = f(1))\n", 2),
]


def short(value):
    return ascii(value)[:30]


@pytest.mark.parametrize(("name", "text"), VALID, ids=short)
def test_valid_code_raises_no_alarm(name, text, recwarn):
    assert new_fault(Path(name), "", text) is None
    assert not recwarn


@pytest.mark.parametrize(("name", "text", "line"), BROKEN, ids=short)
def test_an_error_is_new_only_once(name, text, line):
    assert new_fault(Path(name), "", text).line == line
    assert new_fault(Path(name), text, "\n\n" + text) is None


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        ("a = 1\nb = = 2\n", "a = = 1\nb = = 2\n", 1),
        ("a = = 1\nb = = 2\n", "a = 1\nb = = 2\n", None),
        ("a = = 1\n", "renamed = = 1\n", None),
        ("", "(" * (MAX_CHECKED_CHARACTERS + 1), None),
    ],
    ids=short,
)
def test_an_old_error_is_told_from_a_new_one(before, after, line):
    fault = new_fault(Path("a.py"), before, after)
    assert (fault and fault.line) == line


def test_a_file_may_be_broken_between_edits_that_are_made_together():
    changes = [Change(Path("a.py"), "a", "(a"), Change(Path("a.py"), "(a", "(a)")]
    outputs = [ToolOutput("Edited.", change=change) for change in changes]
    assert with_syntax_notes(outputs) == outputs


def test_the_model_is_told_and_the_edit_stands(project):
    project.write("a.py", "a = 1\nb = 2\n")
    edit, append = project.results_of(
        call("str_replace", path="a.py", oldStr="2", newStr="(2"),
        call("fs_append", path="b.json", text="{\n]"),
    )
    assert edit.status == "ok"
    assert "a.py has a new syntax error at line 2" in edit.text
    assert "b.json has a new syntax error at line 2" in append.text
    assert project.read("a.py") == "a = 1\nb = (2\n"


def test_a_call_that_stands_for_several_edits_carries_their_notes(project):
    project.write("a.py", "f(1)\n")
    rewrite = call("code", operation="pattern_rewrite", pattern="f($A)", replacement="f(a=1, $A)")
    result, _ = project.results_of(rewrite)
    assert result.text.count("a.py has a new syntax error at line 1") == 1


def test_a_patch_carries_the_note_too(project, model):
    patch = "*** Begin Patch\n*** Add File: a.py\n+f(\n*** Add File: b.py\n+f()\n*** End Patch"
    result, *_ = project.results_of(call("apply_patch", input=patch))
    assert result.text.count("syntax error") == 1
    assert "a.py has a new syntax error at line 1" in model.last.text
