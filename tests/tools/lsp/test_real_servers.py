"""Each server must give answers that are true of the files as they are now.

ty is always installed. The others are tried if they are on the PATH.
"""

import shutil
import subprocess
from typing import NamedTuple

import pytest

from hookline.kiro.settings.lsp_defaults import DEFAULT_SERVERS
from hookline.tools.lsp.protocol import ServerError, TextIndex, path_of
from tests.support.language_servers import TY, error_rows, with_servers

SERVERS = {"ty": TY} | {server.name: server for server in DEFAULT_SERVERS}


class Sample(NamedTuple):
    """A library that defines `total`, and a program that calls it on its third row."""

    library: str
    program: str
    files: dict


PYTHON = Sample(
    "cart.py",
    "shop.py",
    {
        "cart.py": "def total() -> int:\n    return 1\n",
        "shop.py": 'import cart\n\nprint("🛒🛒", cart.total())\n',
    },
)
SAMPLES = {
    "ty": PYTHON,
    "pyright": PYTHON,
    "typescript-language-server": Sample(
        "cart.ts",
        "shop.ts",
        {
            "tsconfig.json": "{}",
            "cart.ts": "export function total(): number { return 1; }\n",
            "shop.ts": 'import * as cart from "./cart";\n\nconsole.log("🛒🛒", cart.total());\n',
        },
    ),
    "gopls": Sample(
        "cart.go",
        "shop.go",
        {
            "go.mod": "module shop\n\ngo 1.20\n",
            "cart.go": "package main\n\nfunc total() int { return 1 }\n",
            "shop.go": 'package main\n\nfunc main() { println("🛒🛒", total()) }\n',
        },
    ),
    "clangd": Sample(
        "cart.h",
        "shop.cpp",
        {
            "cart.h": "inline int total() { return 1; }\n",
            "shop.cpp": '#include "cart.h"\n\nint main() { return sizeof("🛒🛒") + total(); }\n',
        },
    ),
    "rust-analyzer": Sample(
        "src/cart.rs",
        "src/main.rs",
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/cart.rs": "pub fn total() -> i32 { 1 }\n",
            "src/main.rs": 'mod cart;\n\nfn main() { let _ = ("🛒🛒", cart::total()); }\n',
        },
    ),
}


def installed(name):
    server = SERVERS[name]
    if not shutil.which(server.command):
        pytest.skip(f"{server.command} is not installed")
    # rustup leaves a stub of this name even if the server is not installed.
    if name == "rust-analyzer" and subprocess.run([name, "-V"], capture_output=True).returncode:
        pytest.skip(f"{name} is not installed")
    return server


def lay_out(project, name):
    """Write a server's sample, and return the server, the library and the program."""
    server, sample = installed(name), SAMPLES[name]
    for file, text in sample.files.items():
        project.write(file, text)
    return server, project.path(sample.library), project.path(sample.program)


def swap(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("name", SAMPLES)
def test_diagnostics_follow_every_change(project, name):
    server, library, program = lay_out(project, name)

    async def scenario(servers):
        assert await error_rows(servers, program) == []
        swap(program, "🛒🛒", "🛒")
        assert await error_rows(servers, program) == [], "a clean file stays clean"
        clean = program.read_text()
        swap(program, "total", "totl")
        assert await error_rows(servers, program) == [3]
        assert await error_rows(servers, program) == [3], "nothing has changed"
        assert await error_rows(servers, program, texts={program: clean}) == [], "the earlier text"
        assert await error_rows(servers, program) == [3], "the disk again"
        swap(library, "total", "totl")
        assert await error_rows(servers, program) == [], "a file that is not open has changed"
        assert await error_rows(servers, library) == []
        swap(library, "totl", "total")
        assert await error_rows(servers, program) == [3], "another open file has changed"

    assert with_servers(project, [server], scenario).notices == []


@pytest.mark.parametrize("name", SAMPLES)
def test_the_first_look_up_is_complete_and_counts_in_utf_16(project, name):
    server, library, program = lay_out(project, name)
    text = program.read_text()
    index = TextIndex(text)
    position = index.position_of(text.index("total"))

    async def scenario(servers):
        params = {"position": position, "context": {"includeDeclaration": True}}
        ask = servers.for_file(program).request
        [target] = await ask("textDocument/definition", program, params)
        assert path_of(target.get("targetUri") or target["uri"]) == library
        found = await ask("textDocument/references", program, params)
        [use] = [each for each in found if path_of(each["uri"]) == program]
        column = text.splitlines()[2].index("total")
        assert use["range"]["start"] == {"line": 2, "character": column + 2}

    with_servers(project, [server], scenario)


@pytest.mark.parametrize(
    ("name", "folder", "file", "package", "imports"),
    [
        ("ty", ".venv/lib/python3.11/site-packages", "__init__.py", "", "import basket"),
        ("pyright", ".venv/lib/python3.11/site-packages", "__init__.py", "", "import basket"),
        (
            "typescript-language-server",
            "node_modules",
            "index.d.ts",
            "export const size: number;",
            'export { size } from "basket";',
        ),
    ],
)
def test_a_package_that_is_installed_meanwhile_is_found(
    project, name, folder, file, package, imports
):
    server, _, program = lay_out(project, name)
    project.write(".git/HEAD")
    project.write(".gitignore", ".venv\nnode_modules\n")
    project.write(".venv/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.0\n")
    project.write("pyrightconfig.json", {"venvPath": ".", "venv": ".venv"})
    project.path(folder).mkdir(parents=True)
    program.write_text(imports)

    async def scenario(servers):
        assert await error_rows(servers, program) == [1]
        project.write(f"{folder}/basket/{file}", package)
        assert await error_rows(servers, program) == []

    with_servers(project, [server], scenario)


def test_rust_analyzer_with_a_broken_cargo_is_not_believed(project):
    server, _, program = lay_out(project, "rust-analyzer")
    project.write("~/bin/cargo", "#!/bin/sh\nexit 1\n").chmod(0o755)
    project.environ["CARGO"] = str(project.path("~/bin/cargo"))
    swap(program, "total", "totl")

    async def scenario(servers):
        with pytest.raises(ServerError, match="could not be loaded"):
            await error_rows(servers, program)

    with_servers(project, [server], scenario)
