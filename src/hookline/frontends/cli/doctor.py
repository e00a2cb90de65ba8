"""Defines `hookline doctor`, which tries the user's set-up and says how to fix it."""

import json
from typing import TYPE_CHECKING, Any

import click

from hookline.frontends.output import print_out

if TYPE_CHECKING:
    from hookline.conversation.doctor.results import Result


@click.command()
@click.option(
    "--model", metavar="PROVIDER:NAME", help="Instead of the model that a chat would use."
)
@click.option("--agent", metavar="NAME", help="Check this agent's model.")
@click.option("--trust-workspace", is_flag=True, help="Use a provider that only this folder names.")
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def doctor(style: str, **choices: Any) -> int:
    """Try the model with three short requests, and the sandbox, and say how to fix what fails.

    No tool runs, and nothing from this folder is sent. Exits with 1 if a check fails.
    """

    import msgspec

    from hookline.conversation.doctor.checks import run_checks
    from hookline.conversation.doctor.results import Setup
    from hookline.frontends.headless import Headless
    from hookline.frontends.signals import exit_code_of
    from hookline.workspace.options import Options
    from hookline.workspace.workspace import Workspace

    async def run() -> int:
        results = []
        async for result in run_checks(Setup(Workspace(), Options(**choices), Headless())):
            results.append(result)
            if style == "text":
                print_out(_as_text(result))
        if style == "json":
            print_out(json.dumps(msgspec.to_builtins(results), indent=2))
        return int(any(result.status == "failed" for result in results))

    return exit_code_of(run())


def _as_text(result: "Result") -> str:
    start = f"{result.status:<9}{result.check:<11}"
    text = f"{result.message}\nFix: {result.fix}" if result.fix else result.message
    return start + text.replace("\n", "\n" + " " * len(start))
