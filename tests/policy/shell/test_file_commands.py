import random
import shutil
import subprocess

import pytest

from tests.support.script import bash

FILES = ("a", "src/b", "t/settings/permissions.yaml", "plain/c", "p/.kiro/agents/x.json", "~/notes")


@pytest.fixture
def presets(project):
    for name in (*FILES, ".kiro/agents/README", "secrets/key"):
        project.write(name, name)
    project.path("out").symlink_to(project.home)
    project.path("src/away").symlink_to(project.home)
    project.rules(("deny", "fs_read", "key"), policies=["dev-shell", "edit-workspace"])
    return project


def test_ordinary_file_commands_run_unasked(presets):
    lines = (
        *("cp a b", "cp -r plain/. .", "cp -av plain new", "cp a{,.bak}", "cp plain/* src/"),
        *(
            "mv a src",
            "mv -t src a",
            "mkdir -p x/y && touch x/y/z",
            "cp a .kiro/",
            "cp a /dev/null",
        ),
        *("git checkout main", "git checkout -b x origin/x", "git checkout other -- src/b"),
        *("git restore --staged .", "git restore src", "git stash", "git stash pop"),
        *("git stash push -m 'a b' -- a", "touch -d yesterday a", "mkdir -m 700 d"),
    )
    assert [line for line in lines if presets.judge()(line) != "allow"] == []


def test_a_presets_file_commands_stay_in_the_workspace(presets):
    lines = (
        *(
            "cp ~/notes n",
            "mv ~/notes ~/old",
            "cp a ..",
            "cp -t.. a",
            "cp --target=.. a",
            "mv out x/",
        ),
        *("cp a out/a", "touch ~/x", "mkdir ../x", "touch -r ~/notes a", "cp a $to", "cp -s a b"),
        *("cp -r secrets open", "mv secrets open", "cp -r src s && touch s/away/x", "cp --new a b"),
        *(
            "git checkout -- ../x",
            "git restore .",
            "git stash -u",
            "git checkout other -- '*.json'",
        ),
        *("git restore --pathspec-from-file=a", "git checkout other -- :/", "cd .. && touch x"),
    )
    assert [line for line in lines if presets.judge()(line) == "allow"] == []


def test_a_protection_holds_for_the_folder_around_it_even_under_trust(presets):
    denied = (
        *("cp -r t/. ~/.kiro", "cp -rT t .kiro", "cp -r t/* .kiro", "cp -r t/settings .kiro/"),
        *("cp --target-directory=.kiro/settings a", "cp -vt .kiro/settings a", "mv --t .kiro t/*"),
        *("cp -r t/. ~", "mv t src/.kiro", "rsync -a t/ .kiro", "ln -s t/settings .kiro/settings"),
        *("git checkout other -- .kiro", "git checkout other .kiro", "git restore -sother .kiro"),
        *("git -C .kiro restore --source other .", "git stash push .kiro", "mkdir .kiro/settings"),
        *("git checkout other -- '.kiro/*'", "install -t .kiro/settings a"),
        *("tar -xf a -C ~/.kiro", "tar xzf a --directory=.kiro", "unzip a -d .kiro/settings"),
        *("chmod -R 000 ~/.kiro", "git clean -fx .kiro"),
    )
    spared = ("tar -xf a -C .", "tar -cf a -C .kiro .", "chmod -R u+w .", "git clean -n .kiro")
    effect = presets.judge(trust_all_tools=True)
    assert [line for line in spared if effect(line) != "allow"] == []
    assert [line for line in denied if effect(line) != "deny"] == []
    assert {effect("cp -r p/. ."), effect("git checkout other -- ."), effect("mv .kiro k")} == {
        "ask"
    }


def test_a_line_with_too_many_files_is_in_doubt_for_a_deny_on_paths(presets):
    line = "cat " + " ".join(f"f{number}" for number in range(2001)) + " secrets/key"
    assert (presets.judge()(line), presets.judge(trust_all_tools=True)(line)) == ("ask", "deny")


def test_no_allowed_copy_or_move_changes_what_is_protected_or_outside(presets, tmp_path):
    def guarded():
        tops = (presets.home, *(presets.path(f".kiro/{name}") for name in ("settings", "agents")))
        return {path: path.is_file() and path.read_bytes() for t in tops for path in t.rglob("*")}

    effect, rng, before, ran = presets.judge(), random.Random(0), guarded(), 0
    sources = ["a", "t", "t/.", "t/*", "p/.", "p/.kiro", "plain", "plain/.", "src", "t/settings"]
    targets = [".", ".kiro", ".kiro/", "new", "out", "src/away", "new/away", "src", "~", "plain"]
    shapes = ["{} {}", "-T {} {}", "-t {1} {0}", "{0} --target={1}", "-- {} {}"]
    saved = shutil.copytree(presets.root, tmp_path / "saved", symlinks=True)
    for _ in range(150):
        line = "; ".join(
            f"{rng.choice(['cp -r', 'cp -a', 'mv'])} "
            + rng.choice(shapes).format(rng.choice(sources), rng.choice(targets))
            for _ in range(rng.randrange(1, 3))
        )
        if effect(line) == "allow":
            ran += 1
            environ = {"HOME": str(presets.home), "PATH": "/usr/bin:/bin"}
            subprocess.run(["bash", "-c", line], cwd=presets.root, env=environ, capture_output=True)
            assert guarded() == before, line
            shutil.rmtree(presets.root)
            shutil.copytree(saved, presets.root, symlinks=True)
    assert ran > 15


def test_a_real_run_copies_within_the_workspace_and_keeps_the_users_rules(presets, model):
    rules = presets.read("~/.kiro/settings/permissions.yaml")
    model.script(*map(bash, ("cp a b", "cp ~/notes n", "cp -r t/. ~/.kiro")), "Ok.")
    presets.chat("go")
    assert presets.read("b") == "a"
    assert not presets.path("n").exists()
    assert presets.read("~/.kiro/settings/permissions.yaml") == rules
