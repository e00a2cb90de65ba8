"""Diagnoses a workspace, or given files, without running anything."""

import os
from collections.abc import Iterable
from pathlib import Path

from hookline.check.files import SUFFIXES, Kind, check_file
from hookline.check.generations import check_generations
from hookline.check.payloads import check_payloads
from hookline.core.diagnostics import Diagnostic, Findings, Place, in_order
from hookline.kiro.discovery import files_under
from hookline.kiro.schemas import json_schema
from hookline.kiro.tasks import read_tasks
from hookline.workspace.workspace import Workspace

__all__ = ["check", "json_schema"]


def check(
    workspace: Workspace, paths: Iterable[Path] = (), kind: Kind | None = None
) -> list[Diagnostic]:
    """Return the findings for `paths`, or for the whole workspace if there are none.

    A folder that holds `.kiro` is checked as a workspace of its own.
    """
    findings = Findings()
    given = [Path(os.path.abspath(path)) for path in paths]
    if not given:
        _check_whole(workspace, findings)
    for path in given:
        if not os.path.lexists(path):
            findings.error(
                "unreadable-file", Place(path), "There is no such file.", "Check the path."
            )
        elif not os.path.isdir(path):
            check_file(path, workspace.homes, findings, kind)
        elif path.name == ".kiro" or (path / ".kiro").is_dir():
            root = path.parent if path.name == ".kiro" else path
            _check_whole(Workspace(root, workspace.environ), findings)
        else:
            for file in files_under(path, SUFFIXES, findings):
                check_file(file, workspace.homes, findings, kind)
    return in_order(findings)


def _check_whole(workspace: Workspace, findings: Findings) -> None:
    findings += workspace.findings
    for agent in workspace.folder.agents.values():  # Too slow to do at every start.
        check_generations(agent, findings)
        check_payloads(agent.hooks, workspace.homes.root, findings)
    for hooks in workspace.folder.hooks.values():
        check_payloads(hooks, workspace.homes.root, findings)
    for path in files_under(workspace.homes.workspace_kiro / "specs", ("tasks.md",), findings):
        with findings.catching():
            read_tasks(path, findings)
