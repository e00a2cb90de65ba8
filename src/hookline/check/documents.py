"""References in steering that lead nowhere."""

import os

from hookline.core.diagnostics import Findings, Place
from hookline.core.files import absolute_path, short_path
from hookline.kiro.documents import Document
from hookline.kiro.homes import Homes
from hookline.kiro.references import REFERENCE, reference_base


def check_references(document: Document, homes: Homes, findings: Findings) -> None:
    base = reference_base(document, homes)
    for number, line in enumerate(document.body.split("\n"), document.place.line):
        for match in REFERENCE.finditer(line):
            is_example = line.count("`", 0, match.start()) % 2 or "<" in match["path"]
            if not is_example and not os.path.exists(absolute_path(match["path"], base)):
                message = f"'{match['path']}' does not exist, so the reference brings in nothing."
                start = "the workspace" if base == homes.root else short_path(base)
                fix = f"Correct the path, which starts from {start}."
                findings.warning("missing-reference", Place(document.path, number), message, fix)
