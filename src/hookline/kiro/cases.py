"""Reads a team's test cases for its hooks and rules, which `hookline test` runs."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from msgspec import field

from hookline.core.diagnostics import ConfigError, Findings, config_error, errors_in
from hookline.kiro.syntax.nodes import Node, read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import Shape, Sourced
from hookline.kiro.syntax.yaml_reader import parse_yaml


class Case(Shape, kw_only=True):
    """One tool call and the outcome that the team expects for it."""

    closed: ClassVar[bool] = True  # A misspelt `message` would make a case pass unchecked.

    name: str | None = None
    agent: Sourced | None = None
    tool: Sourced
    input: dict[str, Any] = field(default_factory=dict)
    expect: Literal["allowed", "asked", "denied", "blocked"]
    message: str | None = None


class CaseFile(Shape, kw_only=True):
    """A file of test cases, with the agent to use for those that name none."""

    closed: ClassVar[bool] = True

    agent: Sourced | None = None
    cases: tuple[Case, ...]


def read_cases(path: Path) -> CaseFile:
    """Read a YAML file of test cases. Raises `ConfigError` if it has errors or no cases."""
    findings = Findings()
    document = parse_yaml(read_source(path), path, findings)
    if isinstance(document.value, list):
        document = Node({"cases": document}, document.place)
    found = read_shape(CaseFile, document, findings, restricts=True)
    if errors := errors_in(findings):
        raise ConfigError(*errors)
    if not found or not found.cases:
        raise config_error(
            "missing-key", document.place, "There are no cases.", "Add one to 'cases'."
        )
    return found
