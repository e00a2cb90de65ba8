"""Finds the models that can stand in for one that a provider no longer serves."""

import re

from hookline.models.catalog import CLAUDE_VERSIONS

_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[.-](\d)\b)?")


def nearest_ids(name: str) -> list[str]:
    """Return the Kiro ids of the other models in the family of `name`, nearest first.

    Newer models come before older ones. `name` may be in any provider's spelling.
    """
    family = next((family for family in CLAUDE_VERSIONS if f"-{family}" in name), None)
    match = _VERSION.search(name)
    if not family or not match:
        return []
    own = float(".".join(match.groups("0")))
    newer = [version for version in CLAUDE_VERSIONS[family] if float(version) > own]
    older = [version for version in CLAUDE_VERSIONS[family] if float(version) < own]
    return [f"claude-{family}-{version}" for version in (*newer, *reversed(older))]
