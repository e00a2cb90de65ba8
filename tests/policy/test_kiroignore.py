import os

from hookline.policy.kiroignore import KiroIgnore
from hookline.workspace.workspace import Workspace


def test_only_a_path_that_a_line_may_match_is_looked_up_on_disk(project, monkeypatch):
    project.write(".kiroignore", "out/\n*.pem\n")
    project.write("a/out")
    project.path("out").mkdir()
    ignore = KiroIgnore(Workspace(project.root, project.environ).homes)
    paths = [str(project.path(name)) for name in ("a/b.md", "a/out", "out")]
    looked_up, isdir = [], os.path.isdir
    monkeypatch.setattr(os.path, "isdir", lambda path: looked_up.append(path) or isdir(path))
    assert [ignore.line_for(path) for path in paths] == [None, None, "out/"]
    assert paths[0] not in looked_up
