"""A tool starts processes and changes files only through its call's context."""

import ast
import re
from pathlib import Path

import pytest

import hookline.tools

TOOLS = Path(hookline.tools.__file__).parent
# These are services of the conversation, which do not belong to any one call. Their files are
# Hookline's own, and not the user's.
SERVICES = [
    "mcp/*.py",
    "lsp/process.py",
    "knowledge/database.py",
    "knowledge/store.py",
    "knowledge/embeddings/cache.py",
    "knowledge/embeddings/embedder.py",
]
MODULES = [path for path in sorted(TOOLS.rglob("*.py")) if not any(map(path.match, SERVICES))]

FORBIDDEN_IMPORTS = {
    "subprocess",
    "multiprocessing",
    "pty",
    "tempfile",
    "write_atomically",
    "FileWriter",
}
FORBIDDEN_CALLS = re.compile(
    r"""Child\.start | (.*\.)?(create_)?subprocess_(exec|shell)
    | os\.(system|popen|fork\w*|exec\w+|(posix_)?spawn\w*|open|remove\w*|replace|\w*link|makedirs)
    | shutil\.(copy\w*|move|rmtree)
    | .*\.(write_text|write_bytes|write_atomically|unlink|rename|mkdir|rmdir|touch|chmod|truncate)
    | .*\.(symlink_to|hardlink_to)""",
    re.VERBOSE,
)


def side_effects(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = {getattr(node, "module", None), *(alias.name for alias in node.names)}
            yield from names & FORBIDDEN_IMPORTS
        elif isinstance(node, ast.Call):
            name = ast.unparse(node.func)
            is_forbidden = FORBIDDEN_CALLS.fullmatch(name) and name != "os.readlink"
            has_a_write_mode = re.search(r"'[rbt]*[wax+][bt+]*'", ast.unparse(node))
            if is_forbidden or (name.endswith("open") and has_a_write_mode):
                yield name


def test_no_tool_has_a_side_effect_of_its_own():
    assert len(MODULES) > 20
    found = [(path.name, name) for path in MODULES for name in side_effects(path.read_text())]
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "from subprocess import run",
        "asyncio.create_subprocess_exec('ls')",
        "Child.start(argv)",
        "path.write_text('')",
        "open(path, 'ab')",
        "path.open(mode='r+')",
        "os.remove(path)",
    ],
)
def test_the_check_notices_a_side_effect(source):
    assert list(side_effects(source))
