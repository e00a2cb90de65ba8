"""What a headless run imports when it has no configuration and calls no tool."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import hookline
from hookline.core.lazy_pattern import LazyPattern

LISTED = Path(__file__).with_name("plain_start_modules.txt")
SLOW_LIBRARIES = {"difflib", "html", "sqlite3", "tempfile", "urllib.request"}


def modules_of_a_run(project):
    # `-X importtime` would miss what `import_module` loads.
    command = [sys.executable, "-v", "-m", "hookline", "chat", "hi"]
    run = subprocess.run(command, env=project.environ, input="", capture_output=True, text=True)
    return set(re.findall(r"^import '([\w.]+)'", run.stderr, re.MULTILINE))


def test_it_imports_only_the_listed_modules(project, model):
    model.script("ok")
    loaded = modules_of_a_run(project)
    assert model.last
    ours = {name.removeprefix("hookline.") for name in loaded if name.startswith("hookline.")}
    assert "agent.loop" in ours
    unlisted = sorted(ours - set(LISTED.read_text().split()))
    assert not unlisted, f"Import these where they are used, or add them to {LISTED.name}."
    assert loaded & SLOW_LIBRARIES == set()


def test_every_lazy_pattern_compiles():
    source, patterns = Path(hookline.__file__).parent, []
    for path in source.rglob("*.py"):
        if "= LazyPattern(" in path.read_text():
            name = ".".join(path.relative_to(source.parent).with_suffix("").parts)
            values = vars(import_module(name)).values()
            patterns += [value for value in values if isinstance(value, LazyPattern)]
    assert patterns
    for lazy in patterns:
        assert lazy.compiled.pattern == lazy.pattern
