"""What lasts as long as the process: jobs, MCP servers, hooks, the sandbox and model clients."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from typing import TYPE_CHECKING

from hookline.agent.calls.processes import ServerLauncher, ToolProcesses
from hookline.core.errors import HooklineError
from hookline.core.events import Emit, Notice
from hookline.core.file_states import FileStates
from hookline.core.frontend import Frontend
from hookline.core.journal import Journal
from hookline.core.money import price_advice
from hookline.hooks.runner import HookRunner
from hookline.models.client import ModelClient
from hookline.models.key_command import KeyCommand
from hookline.models.model import Model
from hookline.policy.policy import Policy
from hookline.tools.mcp.pool import ServerPool
from hookline.tools.shell.jobs import Jobs
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from hookline.kiro.settings.lsp import LanguageServer
    from hookline.sandbox.sandbox import Sandbox
    from hookline.tools.knowledge.embeddings.embedder import Embedder
    from hookline.tools.knowledge.indexer import Indexer
    from hookline.tools.lsp.pool import LanguageServerPool, LanguageServers


class Services:
    """The owner of every process and connection that agents use. `cleanup` ends them all.

    Agents are rebuilt and sessions come and go, but these stay.
    """

    def __init__(
        self, workspace: Workspace, options: Options, frontend: Frontend, cleanup: AsyncExitStack
    ) -> None:
        homes, settings, secrets = workspace.homes, workspace.settings, workspace.secrets
        for notice in Journal(homes.recovery).recover():
            frontend.show(Notice(notice))
        self.ripgrep = shutil.which("rg", path=workspace.environ.get("PATH"))
        self.models = ModelClients(
            workspace, frontend.show, needs_price=options.max_cost is not None
        )
        self.jobs = Jobs(frontend.show, are_kept=options.keep_jobs)
        self._workspace = workspace
        self._frontend = frontend
        self._cleanup = cleanup
        self._file_states: FileStates | None = None
        self._turns = 0
        self._sandbox: Sandbox | None = None
        self._language_pool: LanguageServerPool | None = None
        self._indexer: Indexer | None = None
        self.processes = ToolProcesses(secrets, lambda: self.sandbox)
        is_watched = frontend.can_ask and not options.require_mcp_startup
        milliseconds = settings.mcp_init_timeout if is_watched else settings.mcp_headless_timeout
        self.servers = ServerPool(
            homes, workspace.environ, secrets, milliseconds / 1000, frontend.show, frontend
        )
        self.hook_runner = HookRunner(homes.root, secrets)
        # They close in reverse order. Jobs go before processes, which would end those to be kept.
        cleanup.push_async_callback(self._close_sandbox)
        for service in (self.models, self.processes, self.jobs, self.servers, self.hook_runner):
            cleanup.push_async_callback(service.close)
        cleanup.push_async_callback(self.stop_language_servers)

    @property
    def sandbox(self) -> "Sandbox":
        """The sandbox, which is imported and made only if something asks for it."""
        if not self._sandbox:
            from hookline.sandbox.network.questions import HostQuestions
            from hookline.sandbox.sandbox import Sandbox

            workspace = self._workspace
            questions = HostQuestions(self._frontend, lambda: self._turns > 0)
            self._sandbox = Sandbox(
                workspace.homes, workspace.environ, self._frontend.show, questions
            )
        return self._sandbox

    @property
    def language_pool(self) -> "LanguageServerPool":
        """The language servers, whose client is imported and made only if something asks for it."""
        if not self._language_pool:
            from hookline.tools.lsp.pool import LanguageServerPool

            workspace = self._workspace
            self._language_pool = LanguageServerPool(
                workspace.homes.root, workspace.secrets, self.file_states, self._frontend.show
            )
        return self._language_pool

    def language_servers(
        self, definitions: Sequence["LanguageServer"], policy: Policy
    ) -> "LanguageServers":
        """Return an agent's way to the servers in `definitions`, which must have been trusted."""
        from hookline.tools.lsp.pool import LanguageServers

        launcher = ServerLauncher(self.processes, policy)
        return LanguageServers(self.language_pool, definitions, launcher)

    async def stop_language_servers(self) -> None:
        """End the language servers. Each starts again at its next use."""
        if self._language_pool:
            await self._language_pool.close()

    @property
    def indexer(self) -> "Indexer":
        """The knowledge bases' indexer, which is imported and made only if an agent has a base."""
        if not self._indexer:
            from hookline.tools.knowledge.indexer import Indexer

            self._indexer = Indexer(self._new_embedder)
            self._cleanup.push_async_callback(self._indexer.close)
        return self._indexer

    def _new_embedder(self) -> "Embedder":
        from hookline.tools.knowledge.embeddings.embedder import Embedder

        homes, environ = self._workspace.homes, self._workspace.secrets.child_environ
        model_folder = self._workspace.settings.embedding_model
        return Embedder(homes.hookline, model_folder, environ, self._frontend.show)

    def file_states(self) -> FileStates:
        """Return what is known of the workspace's files. None is watched until this is called."""
        if not self._file_states:
            self._file_states = FileStates(self._workspace.homes.root)
            self._cleanup.callback(self._file_states.close)
        return self._file_states

    @contextmanager
    def working(self) -> Iterator[None]:
        """Let the sandbox ask about new hosts in this block, while the user expects questions."""
        self._turns += 1
        try:
            yield
        finally:
            self._turns -= 1
            if self._sandbox and not self._turns:
                self._sandbox.network.questions.withdraw()

    async def _close_sandbox(self) -> None:
        if self._sandbox:
            await self._sandbox.close()


class ModelClients:
    """One client for each model in use. An embedded model's server runs while its client does."""

    def __init__(self, workspace: Workspace, emit: Emit, *, needs_price: bool = False) -> None:
        """With `needs_price`, a model whose price is unknown is refused."""
        self._needs_price = needs_price
        self._workspace = workspace
        self._emit = emit
        self._open: dict[str, tuple[ModelClient, AsyncExitStack]] = {}

    async def connect(self, model: Model) -> ModelClient:
        """Return the client for `model`, starting it if need be. Raises `HooklineError`."""
        if self._needs_price and not model.rates:
            for finding in self._workspace.settings_findings:  # One may be about a mistyped price.
                self._emit(Notice(str(finding)))
            raise HooklineError(
                f"--max-cost cannot be kept, since the price of {model} is unknown. "
                f"{price_advice(str(model))}"
            )
        if str(model) not in self._open:
            workspace = self._workspace
            async with AsyncExitStack() as stack:
                stack.enter_context(workspace.secrets.hiding(model.key_env, model.secrets))
                running = model
                if model.provider == "local":
                    from hookline.models.local.launcher import serving

                    home, environ = workspace.homes.hookline, workspace.secrets.child_environ
                    server = serving(model, home, environ, self._emit)
                    running = await stack.enter_async_context(server)
                client = ModelClient(running, workspace.settings, self._key_command(model))
                stack.push_async_callback(client.close)
                await client.fetch_key()  # It must be masked before a hook can print it.
                await client.learn_window(self._emit, may_load=False)
                self._open[str(model)] = client, stack.pop_all()
        return self._open[str(model)][0]

    def _key_command(self, model: Model) -> KeyCommand | None:
        if not model.key_command:
            return None
        workspace = self._workspace
        return KeyCommand(model, workspace.homes.user, workspace.environ, workspace.secrets)

    async def close(self, keeping: ModelClient | None = None) -> None:
        """Close every client but `keeping`, which frees the memory of an embedded model."""
        for name, (client, resources) in list(self._open.items()):
            if client is not keeping:
                del self._open[name]
                await resources.aclose()
