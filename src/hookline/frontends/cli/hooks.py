"""Defines `hookline hooks` and `hookline test`."""

import json
from pathlib import Path
from typing import Any

import click

from hookline.core.text import plural
from hookline.frontends.output import print_out

_agent = click.option("--agent", metavar="NAME", help="Instead of the default agent.")
_engine = click.option(
    "--agent-engine", "engine", type=click.Choice(["v1", "v2", "v3"]), help="Force one dialect."
)


@click.group(invoke_without_command=True)
@click.pass_context
def hooks(context: click.Context) -> None:
    """Show the hooks."""
    if not context.invoked_subcommand:
        context.invoke(list_hooks)


@hooks.command("list")
@_agent
@_engine
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def list_hooks(agent: str | None, engine: Any, style: str) -> None:
    """List each hook with its source, its dialect and the tools that it matches."""
    import msgspec

    from hookline.commands.hooks import hook_list
    from hookline.frontends.output import print_err
    from hookline.workspace.hooks import summaries
    from hookline.workspace.workspace import Workspace

    workspace = Workspace().for_engine(engine)
    chosen = workspace.agent(agent)
    setting, root = workspace.settings.hook_tool_names, workspace.homes.root
    listed = summaries(workspace.folder.hooks_of(chosen), chosen, engine, setting, root)
    for error in workspace.hook_errors:
        print_err(f"error: {error}")
    if style == "text":
        print_out(hook_list(listed))
        return
    fields = msgspec.to_builtins(listed, enc_hook=str)
    print_out(json.dumps([hook | hook.pop("place") for hook in fields], indent=2))


@click.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=Path)
@_agent
@_engine
@click.option("--trust-workspace", is_flag=True, help="Let this folder's hooks run.")
def test(paths: tuple[Path, ...], **choices: Any) -> int:
    """Try your cases, from .kiro/tests/, on the hooks and rules. No tool runs."""

    from hookline.conversation.cases import run_cases
    from hookline.frontends.headless import Headless
    from hookline.frontends.signals import exit_code_of
    from hookline.workspace.options import Options
    from hookline.workspace.workspace import Workspace

    async def run() -> int:
        passed = failed = 0
        async for result in run_cases(Workspace(), paths, Options(**choices), Headless()):
            if result.difference:
                print_out(f"FAIL  {result.name} ({result.place})\n      {result.difference}")
                failed += 1
            else:
                print_out(f"ok    {result.name}")
                passed += 1
        print_out(f"{plural(passed, 'case')} passed, {failed:,} failed.")
        return int(bool(failed))

    return exit_code_of(run())
