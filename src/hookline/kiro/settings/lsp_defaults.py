"""Lists the language servers that Kiro sets up by default, and how to install them."""

import json
from collections.abc import Container

from hookline.kiro.settings.lsp import LanguageEntry, LanguageServer

DEFAULT_SERVERS = (
    LanguageServer(
        language="typescript",
        name="typescript-language-server",
        command="typescript-language-server",
        args=("--stdio",),
        file_extensions=("ts", "js", "tsx", "jsx"),
        project_patterns=("package.json", "tsconfig.json"),
        exclude_patterns=("**/node_modules/**", "**/dist/**"),
        initialization_options={"preferences": {"disableSuggestions": False}},
    ),
    LanguageServer(
        language="python",
        name="pyright",
        command="pyright-langserver",
        args=("--stdio",),
        file_extensions=("py",),
        project_patterns=("pyproject.toml", "setup.py", "requirements.txt", "pyrightconfig.json"),
        exclude_patterns=("**/__pycache__/**", "**/venv/**", "**/.venv/**", "**/.pytest_cache/**"),
    ),
    LanguageServer(
        language="rust",
        name="rust-analyzer",
        command="rust-analyzer",
        file_extensions=("rs",),
        project_patterns=("Cargo.toml",),
        exclude_patterns=("**/target/**",),
        initialization_options={
            "cargo": {"buildScripts": {"enable": True}},
            "diagnostics": {"enable": True, "enableExperimental": True},
            "workspace": {"symbol": {"search": {"scope": "workspace"}}},
        },
    ),
    LanguageServer(
        language="go",
        name="gopls",
        command="gopls",
        file_extensions=("go",),
        project_patterns=("go.mod", "go.sum"),
        exclude_patterns=("**/vendor/**",),
        initialization_options={"usePlaceholders": True, "completeUnimported": True},
    ),
    LanguageServer(
        language="cpp",
        name="clangd",
        command="clangd",
        args=("--background-index",),
        file_extensions=("cpp", "cc", "cxx", "c", "h", "hpp", "hxx"),
        project_patterns=("CMakeLists.txt", "compile_commands.json", "Makefile"),
        exclude_patterns=("**/build/**", "**/cmake-build-**/**"),
    ),
    LanguageServer(
        language="java",
        name="jdtls",
        command="jdtls",
        file_extensions=("java",),
        project_patterns=("pom.xml", "build.gradle", "build.gradle.kts", ".project"),
        exclude_patterns=("**/target/**", "**/build/**", "**/.gradle/**"),
        initialization_options={
            "settings": {
                "java": {
                    "compile": {"nullAnalysis": {"mode": "automatic"}},
                    "configuration": {"annotationProcessing": {"enabled": True}},
                }
            }
        },
    ),
    LanguageServer(
        language="ruby",
        name="solargraph",
        command="solargraph",
        args=("stdio",),
        file_extensions=("rb",),
        project_patterns=("Gemfile", "Rakefile"),
        exclude_patterns=("**/vendor/**", "**/tmp/**"),
    ),
    LanguageServer(
        language="kotlin",
        name="kotlin-language-server",
        command="kotlin-language-server",
        file_extensions=("kt", "kts"),
        project_patterns=("settings.gradle.kts", "build.gradle.kts"),
        exclude_patterns=("**/build/**", "**/.gradle/**"),
    ),
)

_INSTALL_COMMANDS = {
    "typescript-language-server": "npm install -g typescript-language-server typescript@5",
    "tsc": "npm install -g typescript",
    "pyright-langserver": "npm install -g pyright",
    "basedpyright-langserver": "pip install basedpyright",
    "pylsp": "pip install python-lsp-server",
    "ruff": "pip install ruff",
    "ty": "pip install ty",
    "rust-analyzer": "rustup component add rust-analyzer",
    "gopls": "go install golang.org/x/tools/gopls@latest",
    "clangd": "apt install clangd` or `brew install llvm",
    "jdtls": "brew install jdtls",
    "solargraph": "gem install solargraph",
    "kotlin-language-server": "brew install kotlin-language-server",
}


def default_file(without: Container[str] = ()) -> bytes:
    """Return the `lsp.json` that `/code init` writes, without the given languages.

    As in Kiro, it has the default servers whether or not the workspace needs them.
    """
    keys = [key for key in LanguageEntry.__struct_fields__ if key != "file_patterns"]
    languages = {
        server.language: {key: getattr(server, key) for key in keys}
        for server in DEFAULT_SERVERS
        if server.language not in without
    }
    return json.dumps({"languages": languages}, indent=2).encode() + b"\n"


def install_hint(server: LanguageServer) -> str:
    """Return a sentence that says how to get the server's program."""
    if command := _INSTALL_COMMANDS.get(server.command):
        return f"Install it with `{command}`."
    if " " in server.command and not server.args:
        return "In lsp.json, give 'command' the program alone, and put the rest in 'args'."
    return "Install it, or correct its 'command' in lsp.json."
