"""An index that follows changes must agree with one that lists everything afresh."""

import os
import random
import shutil
from contextlib import closing, suppress
from threading import Event

import pytest

from hookline.policy.file_rules import file_rules
from hookline.policy.session import SessionTrust
from hookline.sandbox.index import BoundaryIndex
from hookline.workspace.permissions import policy_for
from hookline.workspace.workspace import Workspace

FOLDERS = ("a", "b", "vault", ".git", ".vscode", "hooks")
FILES = (".env", "key", "config", "mcp.json", "plain", ".kiroignore")


@pytest.fixture
def new_index(project):
    project.rules(("deny", "fs_read", ".env", "a/vault"), ("deny", "fs_write", "b/*/key"))
    workspace = Workspace(project.root, project.environ)
    policy = policy_for(workspace, workspace.agent(None), SessionTrust(), trusted=True)
    return lambda: closing(BoundaryIndex(workspace.homes, file_rules(policy), ()))


def change(root, chance):
    def folder():
        return root.joinpath(*chance.choices(FOLDERS, k=chance.randint(1, 3)))

    existing = chance.choice(sorted(root.rglob("*")) or [root / "a"])
    with suppress(OSError):
        match chance.randrange(4):
            case 0:
                existing.rename(root / chance.choice(FOLDERS))
            case 1:
                shutil.rmtree(existing) if existing.is_dir() else existing.unlink()
            case _:
                os.makedirs(parent := folder(), exist_ok=True)
                (parent / chance.choice(FILES)).write_text(chance.choice(("plain", "b/", "key\n")))


@pytest.mark.parametrize("most_watches", [0, 5, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_it_follows_any_changes(project, new_index, seed, most_watches):
    chance = random.Random(seed)
    with new_index() as index:
        index._watcher._most_watches = min(most_watches, index._watcher._most_watches)
        for _ in range(30):
            for _ in range(chance.randint(1, 6)):
                change(project.root, chance)
            with new_index() as fresh:
                assert index.boundaries() == fresh.boundaries()


def test_a_cancelled_look_is_finished_by_the_next(project, new_index):
    secret = project.write("a/b/.env")
    cancellation = Event()
    cancellation.set()
    with new_index() as index:
        assert index.boundaries(cancellation)[str(project.root)].mode == "hidden"
        assert index.boundaries()[str(secret)].mode == "hidden"
        assert index.boundaries()[str(project.root)].mode == "writable"
