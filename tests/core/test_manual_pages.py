"""A message that names a page of the manual names a file that its reader can open."""

import re
import runpy
import shutil
from pathlib import Path

from hookline.core import manual
from tests.support.hooks import hook, install
from tests.support.script import Failure


def test_each_message_gives_the_full_path_of_its_page(project, model):
    without_cases = project.run("test").stderr
    model.script(Failure(400, {"error": {"message": "no"}}))
    rejected = project.chat("go").stderr
    project.write("notes.txt")
    install(project, hook("Zzzz", "true"), name=".kiro/hooks/a.json")
    findings = project.run("check", "notes.txt", ".kiro/hooks/a.json").stdout
    pages = list(map(Path, re.findall(r"(?<= )/.*?\.md", without_cases + rejected + findings)))
    assert sorted(page.stem for page in pages) == ["check", "hooks", "hooks", "models"]
    assert all(page.is_file() for page in pages)


def test_an_installed_package_uses_its_own_copy(tmp_path):
    for folder in ("core", "docs"):
        (tmp_path / "hookline" / folder).mkdir(parents=True)
    installed = runpy.run_path(shutil.copy(manual.__file__, str(tmp_path / "hookline/core")))
    assert installed["manual_page"]("hooks") == tmp_path / "hookline/docs/hooks.md"
