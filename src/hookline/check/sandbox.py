"""Warns when a `sandbox.json` asks for a sandbox, which Hookline does not provide."""

import os

from hookline.core.diagnostics import ConfigError, Findings, Place
from hookline.kiro.homes import Homes
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source


def check_sandbox(homes: Homes, findings: Findings) -> None:
    for _, folder in homes.folders("settings"):
        if not os.path.lexists(path := folder / "sandbox.json"):
            continue
        try:
            members = parse_json(read_source(path), path, Findings()).members
            enabled = next((v for key, v in members.items() if key.lower() == "enabled"), None)
            if not enabled or str(enabled.value).lower() == "false":
                continue
            place, asks = enabled.place, "This asks for a sandbox"
        except ConfigError:
            place, asks = Place(path), "This cannot be read, and may ask for a sandbox"
        message = f"{asks}, but Hookline has none: commands run with all of your access."
        fix = "Run Hookline in a container if you need one."
        findings.warning("no-sandbox", place, message, fix, is_loss=True)
