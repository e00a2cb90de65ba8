"""The 2.x tool that runs one operation of the `aws` program."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path
from hookline.core.text import Json
from hookline.core.tool import (
    Access,
    Arguments,
    Capability,
    RunContext,
    Tool,
    ToolContext,
    ToolOutput,
)
from hookline.tools.shell.tools import BashArguments, ExecuteBash

Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][\w.-]*\Z")]

_TIMEOUT_SECONDS = 120
_A_FILE = re.compile(r"fileb?://([^,\]}\"]+)")
_S3_TRANSFERS = ("cp", "mv", "sync")
_NAMES_OUTPUT = re.compile(r"--(out[\w-]*file|[\w-]+-outfile|kubeconfig)")
# With these, an allowed operation could send the user's credentials anywhere, or print them.
_FORBIDDEN = ("endpoint-url", "debug", "no-verify-ssl", "ca-bundle")


class AwsArguments(Arguments, frozen=True):
    service_name: Name
    operation_name: Name
    parameters: Json = field(default_factory=dict)
    positional_args: tuple[str, ...] = ()
    region: Name | None = None
    profile_name: Name | None = None
    label: str | None = None


class UseAws(Tool[AwsArguments]):
    """Runs one `aws` operation, which is judged by its service and by the files that it names."""

    name = "use_aws"
    description = "Run one AWS CLI operation. parameters holds its options, without the dashes."
    arguments = AwsArguments

    def __init__(self, shell: ExecuteBash) -> None:
        self._shell = shell

    def title(self, args: AwsArguments) -> str:
        return f"Run {shlex.join(_argv(args))}"

    def touches(self, args: AwsArguments, context: ToolContext) -> list[Access]:
        _, service, operation, *rest = _argv(args)
        accesses = [Access("aws", f"{service} {operation}")]
        if service == "s3api":  # Two names for one service, and a deny of either means it.
            accesses.append(Access("aws", f"s3 {operation}", needs_allow=False))
        return [*accesses, *_files(args, rest, context.root)]

    async def run(self, args: AwsArguments, context: RunContext) -> ToolOutput:
        # It has a timeout, since an agent with this tool may have no `shell_job`.
        command = BashArguments(shlex.join(_argv(args)), timeout=_TIMEOUT_SECONDS)
        return await self._shell.run(command, context)


def _files(args: AwsArguments, words: list[str], root: Path) -> Iterator[Access]:
    """Yield the accesses to local files. An option that names an existing path counts as a read."""

    def access(capability: Capability, name: str) -> Access:
        return Access(capability, str(absolute_path(name, root)), is_deep=True)

    is_s3, operation = args.service_name.lower() == "s3", _dashed(args.operation_name)
    if not is_s3 or operation in _S3_TRANSFERS:
        for position, name in enumerate(args.positional_args, 1):
            is_last = position == len(args.positional_args)
            if not name.startswith("s3://"):
                yield access("fs_read", name)
                if is_last or operation == "mv":
                    yield access("fs_write", name)
    for word in words:
        yield from (access("fs_read", name) for name in _A_FILE.findall(word))
        option, _, value = word.partition("=")
        if _NAMES_OUTPUT.fullmatch(option):
            yield access("fs_write", value)
        elif value and os.path.lexists(absolute_path(value, root)):
            yield access("fs_read", value)


def _argv(args: AwsArguments) -> list[str]:
    if any(word.startswith("-") for word in args.positional_args):
        raise ToolError("Give options in parameters.")
    argv = ["aws", _dashed(args.service_name), _dashed(args.operation_name), *args.positional_args]
    given = {"region": args.region, "profile": args.profile_name} | args.parameters
    for key, value in given.items():
        name = _dashed(key.lstrip("-"))
        if not re.fullmatch("[a-z0-9-]+", name) or any(
            each.startswith(name) for each in _FORBIDDEN
        ):
            raise ToolError(f"The option '{key}' cannot be used here.")
        if value is True or value == "":
            argv.append(f"--{name}")
        elif value is not None and value is not False:
            argv.append(f"--{name}={value if isinstance(value, str) else json.dumps(value)}")
    if "\0" in "".join(argv):
        raise ToolError("An argument cannot hold a NUL character.")
    return argv


def _dashed(name: str) -> str:
    return re.sub("(?<=[a-z0-9])(?=[A-Z])|_", "-", name).lower()
