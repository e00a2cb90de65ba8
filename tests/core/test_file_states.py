import mmap
import os
import random
import shutil
from contextlib import closing, suppress
from threading import Event

import pytest

from hookline.core.file_states import FileStates, states_of, states_to_compare
from hookline.core.walk import walk_files


def files_of(states, *, checks_every_file):
    return states_to_compare({}, states.scan(Event(), checks_every_file=checks_every_file))[1]


def change_something(root, rng):
    def any_path():
        return root.joinpath(*rng.choices("abc", k=rng.randint(1, 3)))

    path, kind = any_path(), rng.randrange(9)
    with suppress(OSError):
        if kind < 3:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write("x")
        elif kind == 3:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        elif kind == 4:
            path.rename(any_path())
        elif kind == 5:
            os.utime(path, ns=(0, rng.randrange(10**18)))
        elif kind == 6:
            path.with_name(".gitignore").write_text(rng.choice(["", "a", "b/", "*\n!c", "/c"]))
        elif kind == 7:
            (root / ".git/info/exclude").write_text(rng.choice(["", "", "b"]))
        else:
            path.symlink_to(root.parent / "absent/file")


@pytest.mark.parametrize("most_watches", [0, 3, 1000])
@pytest.mark.parametrize("seed", range(4))
def test_a_look_always_equals_a_fresh_walk(tmp_path, seed, most_watches):
    rng = random.Random(seed)
    (tmp_path / ".git/info").mkdir(parents=True)
    with closing(FileStates(tmp_path)) as states:
        states._watcher._most_watches = min(most_watches, states._watcher._most_watches)
        for _ in range(150):
            for _ in range(rng.randint(0, 4)):
                change_something(tmp_path, rng)
            if rng.random() < 0.1:
                (cancelled := Event()).set()
                states.scan(cancelled, checks_every_file=False)
            found = files_of(states, checks_every_file=rng.random() < 0.3)
            assert found == states_of(walk_files(tmp_path))


def test_a_full_look_sees_writes_that_the_kernel_does_not_report(tmp_path):
    paths = [tmp_path / "root" / name / "file" for name in ("linked", "mapped")]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text("old")
        os.utime(path, (0, 0))
    with closing(FileStates(tmp_path / "root")) as states, paths[1].open("r+b") as file:
        before = files_of(states, checks_every_file=False)
        os.link(paths[0], tmp_path / "outside")
        (tmp_path / "outside").write_text("new")
        with mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:] = b"new"
            mapped.flush()
        after = files_of(states, checks_every_file=True)
        assert after == states_of(map(str, paths))
        assert after[str(paths[0])] != before[str(paths[0])]
        (tmp_path / "outside").write_text("newer")
        assert files_of(states, checks_every_file=False) == states_of(map(str, paths))
