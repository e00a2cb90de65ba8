"""Reports the language servers that the workspace has files for, and that this machine lacks.

Kiro writes all its default servers into `lsp.json`, so those that no file needs are not reported.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.kiro.settings.lsp import LanguageServer, needed_servers, preferred
from hookline.kiro.settings.lsp_defaults import install_hint


def check_language_servers(
    servers: Sequence[LanguageServer], root: Path, environ: Mapping[str, str], findings: Findings
) -> None:
    for server in needed_servers(preferred(servers, root, environ), root):
        if not server.program(root, environ):
            message = f"'{server.command}' is not installed here, so {server.language} has no "
            message += "language server."
            findings.note("missing-program", server.place, message, install_hint(server))
