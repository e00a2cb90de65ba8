"""Lists the built-in tools that do not depend on the agent that has them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from hookline.core.buffers import Buffers
from hookline.core.tool import AnyTool
from hookline.tools.code.tool import Code
from hookline.tools.files.edit import AppendFile, DeleteFile, ReplaceText, WriteFile
from hookline.tools.files.listing import ListDirectory
from hookline.tools.files.read import ReadFile
from hookline.tools.files.seen import SeenFiles
from hookline.tools.search.candidates import Candidates
from hookline.tools.search.tools import FileSearch, GrepSearch
from hookline.tools.shell.job_tool import ShellJob
from hookline.tools.shell.jobs import Jobs
from hookline.tools.shell.tools import ExecuteBash
from hookline.tools.web.fetch import WebFetch

if TYPE_CHECKING:
    from hookline.tools.lsp.pool import LanguageServers


def builtin_tools(
    jobs: Jobs,
    ripgrep: str | None,
    seen: SeenFiles,
    is_sandboxed: Callable[[], bool],
    *,
    may_rewrite: bool,
    buffers: Buffers | None = None,
    language_servers: "LanguageServers | None" = None,
    with_aws: bool = True,
) -> Iterator[AnyTool]:
    candidates = Candidates(ripgrep)
    shell = ExecuteBash(jobs, is_sandboxed)
    yield from (ReadFile(seen, buffers), ListDirectory())
    yield from (FileSearch(candidates), GrepSearch(candidates))
    yield from (WriteFile(), AppendFile(), ReplaceText(), DeleteFile())
    yield from (shell, ShellJob(jobs))
    if with_aws:
        from hookline.tools.shell.aws import UseAws

        yield UseAws(shell)
    yield WebFetch()
    yield Code(candidates, language_servers, may_rewrite=may_rewrite)
