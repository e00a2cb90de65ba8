import os
import random
import shutil

import pytest

from hookline.tools.knowledge.sources import KnowledgeError, Selection


def fill(base, *names):
    base.write(dict.fromkeys(names, "quince"))


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        ((), (), "a.md b.rs src/c.rs src/old/d.rs .kiro/e.md"),
        (("*.rs",), (), "b.rs src/c.rs src/old/d.rs"),
        (("**/*.md",), (), "a.md .kiro/e.md"),
        (("./src/**",), ("old",), "src/c.rs"),
        ((), ("*.{md,txt}", "src/old/**"), "b.rs src/c.rs"),
        (("*.{lock,md}",), (), "a.md .kiro/e.md Cargo.lock"),
        ((".kiro",), (), ".kiro/e.md"),
        ((".npmrc",), (), ".kiro/.npmrc"),
    ],
)
def test_patterns_choose_files_and_secrets_need_to_be_named(base, include, exclude, expected):
    fill(base, "a.md", "b.rs", "src/c.rs", "src/old/d.rs", ".kiro/e.md", ".git/config")
    fill(base, ".env", "src/prod.env", "src/tls.PEM", "id_rsa", "Cargo.lock", ".kiro/.npmrc")
    base.use(include=include, exclude=exclude)
    assert base.found("quince") == set(expected.split())


def test_ignored_and_hidden_files_are_not_stored(base):
    base.write({".gitignore": "build/\n", "build/a.md": "one", "b.md": "two", "c.md": "three"})
    base.hidden.add("b.md")
    base.update()
    assert [chunk.text for chunk in base.index.chunks()] == ["three"]


@pytest.mark.parametrize("change", ["rule", "ignored", "folder ignored", "gone", "link", "pattern"])
def test_an_answer_leaves_out_what_was_hidden_after_it_was_indexed(base, tmp_path, change):
    base.write({"deep/er/a.md": "quince quince", "b.md": "quince and several more words"})
    base.update()
    assert base.names("quince", limit=1) == ["deep/er/a.md"]
    match change:
        case "rule":
            base.hidden.add("a.md")
        case "ignored":
            base.write({"deep/.gitignore": "a.md"})
        case "folder ignored":
            base.write({".gitignore": "deep/"})
        case "gone":
            shutil.rmtree(base.root / "deep")
        case "link":
            (base.root / "deep").symlink_to((base.root / "deep").rename(tmp_path / "outside"))
        case "pattern":
            base.use(exclude=("deep",))
    every_chunk = [chunk.id for chunk in base.index.chunks()]
    assert base.names("quince", limit=1) == ["b.md"]
    assert base.names("quince", fusion=lambda *_: every_chunk) == ["b.md"]
    assert base.update().removed == 1


def test_links_and_pipes_beneath_the_source_are_passed_over(base):
    fill(base, "docs/a.md", "outside/b.md")
    (base.root / "docs/file.md").symlink_to("../outside/b.md")
    (base.root / "docs/folder").symlink_to("../outside")
    (base.root / "docs/loop").symlink_to(".")
    os.mkfifo(base.root / "docs/pipe.md")
    base.use("docs")
    assert base.found("quince") == {"docs/a.md"}


@pytest.mark.parametrize("source", [".kiro", ".kiro/docs", ".kiro/docs/a.md", "link"])
def test_a_source_that_is_named_outright_may_be_hidden_ignored_or_a_link(base, source):
    base.write({".git/HEAD": "", ".gitignore": ".kiro/\n*.log\n"})
    fill(base, ".kiro/docs/a.md", ".kiro/docs/b.log")
    (base.root / "link").symlink_to(".kiro")
    base.use(source)
    assert base.found("quince") == {".kiro/docs/a.md"}
    base.hidden.add("a.md")
    assert base.names("quince") == []


def test_a_source_that_cannot_be_indexed_is_an_error_and_loses_nothing(base):
    fill(base, "a.md", "b.md")
    base.use(max_files=2)
    base.update()
    fill(base, "c.md")
    with pytest.raises(KnowledgeError, match=r"more than 2 files.*knowledge\.maxFiles"):
        base.update()
    base.use(include=("[z-a]",))
    with pytest.raises(KnowledgeError, match=r"The pattern '\[z-a\]' is not valid"):
        base.update()
    base.use("missing")
    with pytest.raises(KnowledgeError, match="missing does not exist"):
        base.update()
    assert base.index.summary().files == 2


def test_indexing_and_answering_agree_on_every_file(base):
    chance = random.Random(1)
    folders = ["", "a/", "a/b/", "a/b/c/", ".d/", "b/"]
    names = [folder + name for folder in folders for name in ("x.md", "y.txt", ".z", "w.lock")]
    patterns = ["*.md", "b", "b/", "/a", "a/**", "a/*", "**/c", "x.*", "*.lock", ".d", "*"]
    lines = patterns + [f"!{pattern}" for pattern in patterns]
    fill(base, *names, ".git/HEAD")
    for _ in range(60):
        for folder in folders[:3]:
            base.write({f"{folder}.gitignore": "\n".join(chance.sample(lines, 2))})
        include, exclude = (tuple(chance.sample(patterns, chance.randrange(2))) for _ in "ie")
        base.use(chance.choice(folders), include=include, exclude=exclude)
        base.hidden = {chance.choice(["y.txt", "none"])}
        selection = Selection(base.index.source, base.hidden_in)
        walked = {path for paths in selection.files() for path in paths}
        assert walked == set(filter(selection.has, (str(base.root / name) for name in names)))


def test_the_text_of_a_file_that_becomes_hidden_is_erased_from_the_index(base):
    base.write({f"{n}.md": f"quince word{n} " * 200 for n in range(20)})
    base.write({"notes.md": "The password is xyzzq."})
    base.update()
    assert b"yzzq" in base.file.read_bytes()
    base.hidden.add("notes.md")
    base.update()
    assert b"yzzq" not in base.file.read_bytes()
