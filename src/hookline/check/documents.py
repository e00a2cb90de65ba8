"""Checks that the files and folders that a steering document refers to exist."""

import os

from hookline.core.diagnostics import Findings
from hookline.core.files import absolute_path, short_path
from hookline.kiro.documents import Document
from hookline.kiro.homes import Homes
from hookline.kiro.references import reference_base, references_in


def check_references(document: Document, homes: Homes, findings: Findings) -> None:
    base = reference_base(document, homes)
    for reference, place in references_in(document).items():
        if not os.path.exists(absolute_path(reference.path, base)):
            message = f"'{reference.path}' does not exist, so the reference brings in nothing."
            start = "the workspace" if base == homes.root else short_path(base)
            fix = f"Correct the path, which starts from {start}."
            findings.warning("missing-reference", place, message, fix)
