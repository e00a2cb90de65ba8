"""A conversation's model: choosing it, starting it if it is embedded, and changing it."""

from contextlib import AsyncExitStack

from hookline.core.errors import HooklineError
from hookline.core.events import Emit, Notice
from hookline.models.choice import Model, NoModelError
from hookline.models.client import ModelClient
from hookline.models.local.launcher import serving
from hookline.workspace.workspace import Workspace


class ModelLink:
    client: ModelClient

    def __init__(self, workspace: Workspace, emit: Emit) -> None:
        self._workspace = workspace
        self._emit = emit
        self._chosen: Model | None = None
        self._resources = AsyncExitStack()

    def choose(self, flag: str | None, of_agent: str | None) -> Model:
        """Raises `HooklineError`. Starts nothing."""
        workspace = self._workspace
        if self._chosen and not of_agent:  # As in Kiro, a swap keeps the model.
            return self._chosen
        wishes = (flag, of_agent, workspace.loaded_settings.workspace_model)
        try:
            model, notice = workspace.models.choose(*wishes)
        except NoModelError:
            for finding in workspace.settings_findings:
                self._emit(Notice(str(finding)))
            if flag:
                self._emit(Notice(f"'{flag}' names no provider; write PROVIDER:NAME."))
            raise
        if notice:
            self._emit(Notice(notice))
        return model

    def named(self, wish: str) -> Model:
        """A bare id stays with the provider in use."""
        model, notice = self._workspace.models.choose(wish, str(self._chosen or ""))
        if notice:
            raise HooklineError(
                f"'{wish}' is not a model of {model.provider}. Write PROVIDER:NAME."
            )
        return model

    async def connect(self, model: Model) -> None:
        """If this fails, the earlier model is still there."""
        if model == self._chosen:
            return
        workspace = self._workspace
        async with AsyncExitStack() as stack:
            running = model
            if model.provider == "local":
                home, environ = workspace.homes.hookline, workspace.secrets.child_environ
                running = await stack.enter_async_context(serving(model, home, environ, self._emit))
            client = ModelClient(running, workspace.settings)
            stack.push_async_callback(client.close)
            await self.close()
            self.client = client
            self._chosen = model
            self._resources = stack.pop_all()

    async def close(self) -> None:
        await self._resources.aclose()
