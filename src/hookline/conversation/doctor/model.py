"""Checks the model that a chat in this folder would use, with three short requests."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from copy import copy

from msgspec.structs import replace

from hookline.conversation.doctor.results import Result, Setup
from hookline.conversation.doctor.trial import Trial
from hookline.conversation.models import is_workspaces_choice, model_for_agent
from hookline.conversation.services import ModelClients
from hookline.conversation.state import SessionState
from hookline.core.errors import HooklineError
from hookline.models.effort_defaults import default_effort
from hookline.models.failures import ModelError
from hookline.models.model import Model
from hookline.models.providers import MissingKeyError
from hookline.workspace.grants import Grant, is_workspaces_agent
from hookline.workspace.trust import FolderTrust

_LINES = ("model", "address", "key", "streaming", "tools", "window", "caching")
_LINE_OF_FAILURE = {"unreachable": "address", "auth": "key", "quota": "key", "not_found": "model"}


async def check_model(setup: Setup) -> AsyncIterator[Result]:
    """Yield one result for each of the model's lines. Those that a failure prevents are skipped."""
    remaining = list(_LINES)
    async for result in _results(setup):
        remaining.remove(result.check)
        yield result
    for line in remaining:
        yield Result(line, "skipped", "Not checked, because of the failure above.")


async def _results(setup: Setup) -> AsyncIterator[Result]:
    workspace, emit = copy(setup.workspace), setup.frontend.show
    # A retry would only delay the failure that the user wants to see.
    workspace.settings = replace(workspace.settings, max_retries=0)
    async with AsyncExitStack() as cleanup:
        clients = ModelClients(workspace, emit)
        cleanup.push_async_callback(clients.close)
        try:
            model = await _trusted_model(setup)
            client = await clients.connect(model)
        except HooklineError as error:
            is_key = isinstance(error, MissingKeyError)
            yield _failed("key" if is_key else _line_of(error, "model"), error)
            return
        trial = Trial(client, default_effort(workspace.settings, model), emit)

        try:
            streaming = await trial.streaming()
        except HooklineError as error:
            line = _line_of(error, "streaming")
            if line != "model":
                yield Result("model", "ok", f"{model} is chosen.")
            if line in ("key", "streaming") and isinstance(error, ModelError) and error.status:
                yield _address(client.model)
            yield _failed(line, error)
            return
        yield Result("model", "ok", f"{model} is chosen, and it answers.")
        yield _address(client.model)
        yield _key(client.model)
        yield streaming
        try:
            yield await trial.tools()
        except HooklineError as error:
            yield _failed("tools", error)
        yield trial.window()
        if caching := trial.caching():
            yield caching


async def _trusted_model(setup: Setup) -> Model:
    """Return the model of a chat with these flags, unless only an untrusted folder names it."""
    workspace, options = setup.workspace, setup.options
    workspace.require_settings()
    choice = SessionState.at_start(options).model
    if options.model and workspace.models.names_provider(options.model):
        return workspace.models.choose(options.model)[0]  # Even a broken agent does not matter.
    agent = workspace.agent(options.agent)
    model = model_for_agent(workspace, choice, agent, None, setup.frontend.show)
    is_users = not is_workspaces_agent(agent, workspace, options)
    if is_workspaces_choice(workspace, choice, model, agent.file.model, is_users):
        trust = FolderTrust(workspace, options, setup.frontend)
        await trust.require(lambda: [Grant(f"use the model {model}")])
    return model


def _line_of(error: HooklineError, default: str) -> str:
    """Return the line of the report that `error` belongs to."""
    if not isinstance(error, ModelError):
        return default
    if error.kind == "not_found" and error.status is None:  # Something else answers there.
        return "address"
    return _LINE_OF_FAILURE.get(error.kind, default)


def _failed(line: str, error: HooklineError) -> Result:
    """Turn an error into a result. Other errors than a request's have the fix in their message."""
    if isinstance(error, ModelError):
        return Result(line, "failed", error.problem, error.fix or None)
    return Result(line, "failed", str(error))


def _address(model: Model) -> Result:
    where = "Bedrock" if model.api == "bedrock" else model.address
    return Result("address", "ok", f"{where} can be reached.")


def _key(model: Model) -> Result:
    if model.key_command:
        return Result("key", "ok", "The key from apiKeyCommand is accepted.")
    if model.key and model.key_env:
        return Result("key", "ok", f"The key in {model.key_env} is accepted.")
    return Result("key", "ok", "The requests are accepted, with no key from a variable.")
