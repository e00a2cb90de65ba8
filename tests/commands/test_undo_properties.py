"""Interleaves the agent, the user, undo and redo, and compares the disk with a simple model.

In the model, a file is a tuple of fields, or None. On disk, fixed lines keep the fields apart.
"""

import random
import shlex
import shutil
import subprocess
from itertools import count

import pytest

from tests.support.script import bash, call

NAMES = ("a.txt", "b c.txt", "src/d.py", "src/deep/e.py")
FIELDS = 3


def text_of(fields):
    return "".join(f"field {n} = {value}\nafter {n}\n" for n, value in enumerate(fields))


def taken_back(now, before, after):
    if now == after:
        return before
    if None in (now, before, after):
        return now
    fields = list(zip(now, before, after, strict=True))
    if any(len(set(field)) == 3 for field in fields):
        return now
    return tuple(b if n == a else n for n, b, a in fields)


class World:
    def __init__(self, project, seed):
        self.project, self.rng, self.values = project, random.Random(seed), count()
        self.files = dict.fromkeys(NAMES)
        self.turns = {}
        """The files before and after each turn that is in effect, by its number."""
        self.undos = []
        self.story = []

    def act(self, _):
        self.check()
        action = self.rng.choice([self.agent, self.user, self.undo, self.redo, self.agent])
        self.story.append(action.__name__)
        return action()

    def check(self, _=None):
        found = (path for path in self.project.root.rglob("*") if ".git" not in path.parts)
        disk = {str(p.relative_to(self.project.root)): p.read_text() for p in found if p.is_file()}
        assert disk == {name: text_of(f) for name, f in self.files.items() if f}, self.story

    def change(self):
        """Change one file in the model, and return its name and its text."""
        name = self.rng.choice(NAMES)
        fields = list(self.files[name] or [next(self.values)] * FIELDS)
        fields[self.rng.randrange(FIELDS)] = next(self.values)
        is_deleted = self.files[name] and self.rng.random() < 0.2
        self.files[name] = None if is_deleted else tuple(fields)
        return name, None if is_deleted else text_of(fields)

    def user(self):
        name, text = self.change()
        if text:
            self.project.write(name, text)
        else:
            self.project.path(name).unlink()

    def agent(self):
        before = self.files.copy()
        for _ in range(self.rng.randint(1, 3)):
            name, text = self.change()
            if self.rng.random() < 0.5:
                write = f"mkdir -p src/deep; printf %s {shlex.quote(text or '')} > '{name}'"
                self.project.model.script(bash(write if text else f"rm '{name}'"))
            else:
                tool = call("fs_write", path=name, text=text) if text else None
                read = call("read_file", path=name)
                self.project.model.script(read, tool or call("delete_file", path=name))
        self.project.model.script("Done.")
        if before != self.files:
            self.turns[len(self.story)] = before, self.files.copy()
        return f"turn {len(self.story)}"

    def undo(self):
        if self.turns:
            number, before = max(self.turns), self.files
            turn = self.turns.pop(number)
            self.take_back(*turn)
            self.undos.append((number, turn, before, self.files.copy()))
        return "/undo"

    def redo(self):
        if self.undos:
            number, self.turns[number], before, after = self.undos.pop()
            self.take_back(before, after)
        return "/redo"

    def take_back(self, before, after):
        self.files = {n: taken_back(self.files[n], before[n], after[n]) for n in NAMES}


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("is_repository", [False, True])
def test_the_disk_follows_the_model(project, request, is_repository):
    project.configure({"chat.enableCheckpoint": True})
    for seed in range(request.config.getoption("seeds")):
        project.root = project.root.with_name(f"project-{seed}")
        project.root.mkdir()
        world = World(project, f"{seed} {is_repository}")
        for _ in range(4):
            world.user()
        if is_repository:
            subprocess.run("git init -q && git add .", shell=True, cwd=project.root, check=True)
        for resume in (False, True, True):
            prompts = [world.act] * 20
            project.converse(*prompts, world.check, trust_all_tools=True, resume=resume)
