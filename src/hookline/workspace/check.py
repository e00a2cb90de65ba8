"""Diagnoses a workspace, or given files, without running anything."""

import os
from collections.abc import Iterable
from pathlib import Path

from hookline.check.codes import CODES, check_codes, without_codes
from hookline.check.files import Kind, check_file, check_folder, workspace_of
from hookline.check.generations import check_generations
from hookline.check.payloads import check_payloads
from hookline.check.thorough import check_names_and_programs
from hookline.core.diagnostics import Diagnostic, Findings, Place, in_order
from hookline.kiro.discovery import files_under
from hookline.kiro.schemas import json_schema
from hookline.kiro.tasks import read_tasks
from hookline.workspace.workspace import Workspace

__all__ = ["CODES", "check", "json_schema", "without_codes"]


def check(
    workspace: Workspace, paths: Iterable[Path] = (), kind: Kind | None = None
) -> list[Diagnostic]:
    """Return the findings for `paths`, or for the whole workspace if there are none.

    A folder that holds `.kiro` is checked as a workspace of its own. The warnings and notes that
    the setting `check.ignore` names are left out.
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
            other, own = Workspace(root, workspace.environ), Findings()
            _check_whole(other, own)
            findings += without_codes(own, other.settings.ignored_codes)
        else:
            check_folder(path, workspace.homes, findings, kind)
    findings += _unknown_names(workspace, given)
    return in_order(without_codes(findings, workspace.settings.ignored_codes))


def _unknown_names(workspace: Workspace, paths: list[Path]) -> list[Diagnostic]:
    """Return the findings about `paths` that only the rest of their workspace can show."""
    found = Findings()
    for root in filter(None, {workspace_of(path, workspace.homes) for path in paths}):
        owner = Workspace(root, workspace.environ)
        own = Findings(each for each in owner.findings if each.code == "unknown-server")
        check_names_and_programs(owner.folder, owner.loaded_settings, owner.environ, own)
        found += without_codes(own, owner.settings.ignored_codes)
    return [each for each in found if any(map(each.place.file.is_relative_to, paths))]


def _check_whole(workspace: Workspace, findings: Findings) -> None:
    findings += workspace.findings
    check_codes(workspace.settings.ignored_codes, findings)
    check_names_and_programs(
        workspace.folder, workspace.loaded_settings, workspace.environ, findings
    )
    for agent in workspace.folder.agents.values():  # Too slow to do at every start.
        check_generations(agent, findings)
        check_payloads(agent.hooks, workspace.homes.root, findings)
    for hooks in workspace.folder.hooks.values():
        check_payloads(hooks, workspace.homes.root, findings)
    for path in files_under(workspace.homes.workspace_kiro / "specs", ("tasks.md",), findings):
        with findings.catching():
            read_tasks(path, findings)
