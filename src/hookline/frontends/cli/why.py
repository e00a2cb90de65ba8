"""Defines `hookline why`, which explains a permission decision."""

import json
from typing import TYPE_CHECKING, Any

import click

from hookline.core.text import one_line
from hookline.frontends.cli.chat import tool_names
from hookline.frontends.output import print_out

if TYPE_CHECKING:
    from hookline.core.diagnostics import Diagnostic
    from hookline.workspace.hooks import Hook
    from hookline.workspace.permissions import Reason
    from hookline.workspace.workspace import Workspace

_NO_START = "Until then, a run with --sandbox or --autonomous does not start."


@click.command()
@click.argument("capability")
@click.argument("resource")
@click.option("--agent", metavar="NAME", help="Instead of the default agent.")
@click.option("-a", "--trust-all-tools", is_flag=True, help="Decide as a run with this flag would.")
@click.option("--trust-tools", multiple=True, metavar="A,B", help="The same.")
@click.option("--sandbox", is_flag=True, help="The same.")
@click.option("--autonomous", is_flag=True, help="The same.")
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def why(
    capability: str,
    resource: str,
    trust_tools: tuple[str, ...],
    style: str,
    **choices: Any,
) -> None:
    """Say whether a call would run, and which rule decides.

    For example: hookline why shell 'git push origin main'
    """
    import msgspec

    from hookline.workspace import permissions
    from hookline.workspace.options import Options
    from hookline.workspace.workspace import Workspace

    workspace, options = Workspace(), Options(trust_tools=tool_names(trust_tools), **choices)
    decision = permissions.why(workspace, capability, resource, options)
    guards = permissions.guards_for(workspace, capability, resource, options)
    if decision.effect != "ask":
        guards = [guard for guard in guards if guard.trigger != "PermissionRequest"]
    is_command = any(reason.capability == "shell" for reason in decision.reasons)
    sandbox = permissions.sandbox_for(workspace, options) if is_command else None
    if sandbox and (problem := _why_no_sandbox(workspace)):
        problem += f"\n{_NO_START}" if options.autonomous or options.sandbox else ""
        sandbox = msgspec.structs.replace(sandbox, enabled=False, autonomous=False, problem=problem)
    if style == "json":
        reasons = list(map(_as_json, decision.reasons))
        left_out = list(map(_left_out_as_json, decision.left_out))
        answer = {"effect": decision.effect, "reasons": reasons, "left_out": left_out}
        more = {
            "sandbox": msgspec.to_builtins(sandbox),
            "guards": list(map(_guard_as_json, guards)),
        }
        print_out(json.dumps(answer | more, indent=2))
        return
    print_out(decision.effect)
    for line in dict.fromkeys(f"  {reason.effect:<5}  {reason}" for reason in decision.reasons):
        print_out(line)
    for guard in guards:
        action = f"`{one_line(guard.command, 80)}`" if guard.command else f"'{guard.name}'"
        print_out(f"  guard  The hook {action} at {guard.place} sees this call, and may block it")
    for finding in decision.left_out:
        print_out(f"  left out  {finding}")
    if sandbox:
        print_out(f"\n{sandbox}")


def _why_no_sandbox(workspace: "Workspace") -> str | None:
    import asyncio

    from hookline.conversation.doctor.sandbox import sandbox_problem
    from hookline.frontends.headless import Headless

    return asyncio.run(sandbox_problem(workspace, Headless()))


def _guard_as_json(guard: "Hook") -> dict[str, object]:
    return {
        "name": guard.name,
        "trigger": guard.trigger,
        "command": guard.command,
        "file": str(guard.place.file),
        "line": guard.place.line,
    }


def _left_out_as_json(finding: "Diagnostic") -> dict[str, object]:
    return {
        "code": finding.code,
        "file": str(finding.place.file),
        "line": finding.place.line,
        "message": finding.message,
        "fix": finding.fix,
    }


def _as_json(reason: "Reason") -> dict[str, object]:
    return {
        "resource": reason.resource,
        "effect": reason.effect,
        "pattern": reason.pattern,
        "scope": reason.scope,
        "file": reason.place and str(reason.place.file),
        "line": reason.place and reason.place.line,
        "capability": reason.capability,
        "explanation": str(reason),
    }
